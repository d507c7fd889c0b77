//! Finds a model's files: in a local folder, in the Hugging Face cache, or on
//! the hub.
//!
//! The cache has the layout that the Python tools use, so that neither they nor
//! we download what the other already has:
//!
//! ```text
//! models--{owner}--{name}/refs/main                   holds {commit}
//! models--{owner}--{name}/snapshots/{commit}/{file}   links to the blob
//! models--{owner}--{name}/blobs/{etag}
//! ```
//!
//! Every entry appears whole or not at all, so concurrent runs need no lock.
//!
//! It is not `hf-hub`, because a download here must be checked against its hash, end after a silence,
//! and take its settings from the caller and not from the process.

#[cfg(test)]
mod tests;

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::{DownloadProgress, KNOWN_GOOD};
use crate::error::{Error, ErrorContext, Result, with_causes};
use crate::runtime::{Env, Project};

const CONNECT_DEADLINE: Duration = Duration::from_secs(20);
/// The deadline is on silence and not on the whole, which a slow line needs.
const DEFAULT_SILENCE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

type Progress<'a> = &'a (dyn Fn(DownloadProgress) + Send + Sync);

/// Where a model's files come from.
pub enum ModelSource {
    Folder(PathBuf),
    Hub(HubRepository),
}

impl ModelSource {
    /// A folder that exists wins over a repository of the same name.
    pub fn locate(name: &str, project: &Project, env: &Env) -> Result<ModelSource> {
        if project.path(name).is_dir() {
            return Ok(ModelSource::Folder(project.path(name)));
        }
        HubRepository::new(name, |variable| env.shell(variable)).map(ModelSource::Hub)
    }

    /// The path of one of the model's files, downloaded first if need be.
    pub async fn file(&self, file: &str, progress: Progress<'_>) -> Result<PathBuf> {
        match self {
            ModelSource::Hub(repository) => repository.file(file, progress).await,
            ModelSource::Folder(folder) if folder.join(file).is_file() => Ok(folder.join(file)),
            ModelSource::Folder(folder) => Err(Error::Input(format!(
                "{} has no {file}. Give the folder of a Llama chat model whose weights are one \
                 safetensors file, or a hub repository such as {KNOWN_GOOD}",
                folder.display()
            ))),
        }
    }
}

/// A repository on the hub, and its folder in the cache.
pub struct HubRepository {
    name: String,
    folder: PathBuf,
    endpoint: String,
    token: Option<String>,
    is_offline: bool,
    silence: Duration,
}

impl HubRepository {
    fn new(name: &str, environment: impl Fn(&str) -> Option<String>) -> Result<HubRepository> {
        if name.split('/').count() > 2 || !name.split('/').all(is_plain) {
            return Err(Error::Input(format!(
                "{name:?} is neither a folder nor the name of a hub repository, such as {KNOWN_GOOD}"
            )));
        }
        let setting = |variable| environment(variable).filter(|value| !value.is_empty());
        let under = |variable, path| setting(variable).map(|root| Path::new(&root).join(path));
        let home = setting("HF_HOME")
            .map(PathBuf::from)
            .or_else(|| under("XDG_CACHE_HOME", "huggingface"))
            .or_else(|| under("HOME", ".cache/huggingface"));
        let in_home = |variable, name| {
            setting(variable).map(PathBuf::from).or_else(|| Some(home.as_ref()?.join(name)))
        };
        let cache = in_home("HF_HUB_CACHE", "hub").ok_or_else(|| {
            Error::Input("there is no home to keep models in; set HF_HOME".into())
        })?;
        // `hf auth login` leaves it there.
        let login = || fs::read_to_string(in_home("HF_TOKEN_PATH", "token")?).ok();
        let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        Ok(HubRepository {
            name: name.to_owned(),
            folder: cache.join(format!("models--{}", name.replace('/', "--"))),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: setting("HF_TOKEN").or_else(login).map(|token| token.trim().to_owned()),
            is_offline: setting("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
            silence: setting("HF_HUB_DOWNLOAD_TIMEOUT")
                .and_then(|seconds| seconds.parse().ok())
                .map_or(DEFAULT_SILENCE, Duration::from_secs),
        })
    }

    async fn file(&self, file: &str, progress: Progress<'_>) -> Result<PathBuf> {
        // The first file pins a commit, so that the others cannot come from a
        // later one.
        let main = self.folder.join("refs/main");
        let pinned = fs::read_to_string(&main).ok();
        let pinned = pinned.as_deref().map(str::trim).filter(|c| is_plain(c));
        let in_snapshot = |commit| self.folder.join("snapshots").join(commit).join(file);
        if let Some(path) = pinned.map(in_snapshot).filter(|path| path.is_file()) {
            return Ok(path);
        }

        if self.is_offline {
            return Err(Error::Input(format!(
                "{file} of {} is not in the cache, and HF_HUB_OFFLINE is set; unset it once",
                self.name
            )));
        }
        let FileVersion { commit, etag } = self.version(pinned.unwrap_or("main"), file).await?;
        let blob = self.folder.join("blobs").join(&etag);
        if !blob.is_file() {
            let response = self.send(Method::GET, &commit, file).await?;
            self.save(response, file, &blob, progress).await?;
        }
        let path = in_snapshot(&commit);
        let blobs = "../".repeat(file.split('/').count() + 1) + "blobs";
        link(&Path::new(&blobs).join(&etag), &path).or_cannot("create", &path)?;
        write_whole(&main, &commit).or_cannot("write", &main)?;
        Ok(path)
    }

    async fn version(&self, revision: &str, file: &str) -> Result<FileVersion> {
        let response = self.send(Method::HEAD, revision, file).await?;
        FileVersion::of(&response).ok_or_else(|| {
            Error::Fault(format!(
                "{} did not say which version of {file} it has. Check that HF_ENDPOINT, if set, \
                 is a Hugging Face hub, and that no proxy answers in its place",
                self.endpoint
            ))
        })
    }

    async fn send(&self, method: Method, revision: &str, file: &str) -> Result<Response> {
        // The hub states a file's version in its redirect to the storage host,
        // and following that would lose it.
        let redirects =
            if method == Method::HEAD { within_the_hub() } else { Policy::limited(MAX_REDIRECTS) };
        let client = Client::builder()
            .user_agent(concat!("metaharness/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_DEADLINE)
            .read_timeout(self.silence)
            .redirect(redirects)
            .build()
            .or_fault("cannot set up a connection to the model hub")?;
        let Self { name, endpoint, .. } = self;
        let url = format!("{endpoint}/{name}/resolve/{revision}/{file}");
        let mut request = client.request(method, url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }

        let response = (request.send().await).map_err(|cause| self.interrupted(file, &cause))?;
        match response.status() {
            // The hub hides which private repositories exist, so a misspelt
            // name can get any of these.
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
                Err(Error::Input(format!(
                    "{endpoint} has no {file} for {name} ({status}). Check the name, and set \
                     HF_TOKEN if the model is private or gated. It must be a Llama chat model \
                     whose weights are one safetensors file, such as {KNOWN_GOOD}"
                )))
            }
            _ => (response.error_for_status()).map_err(|cause| self.interrupted(file, &cause)),
        }
    }

    async fn save(
        &self,
        mut response: Response,
        file: &str,
        blob: &Path,
        progress: Progress<'_>,
    ) -> Result<()> {
        let total = response.content_length();
        let report = |done| {
            let file = file.to_owned();
            progress(DownloadProgress { file, done, total });
        };
        let mut draft = draft_of(blob).or_cannot("create", blob)?;
        let (mut digest, mut done) = (Sha256::new(), 0);
        report(done);
        while let Some(bytes) =
            (response.chunk().await).map_err(|cause| self.interrupted(file, &cause))?
        {
            draft.write_all(&bytes).or_cannot("write", blob)?;
            digest.update(&bytes);
            done += bytes.len() as u64;
            report(done);
        }

        // A large file is named by its SHA-256; a small one by a shorter hash.
        let digest = hex::encode(digest.finalize());
        let named_by_digest = blob.file_name().is_some_and(|n| n.len() == digest.len());
        if named_by_digest && !blob.ends_with(digest) {
            return Err(Error::Fault(format!(
                "{file} of {} arrived damaged; try again",
                self.name
            )));
        }
        let destination = blob.to_owned();
        tokio::task::spawn_blocking(move || publish(draft, &destination))
            .await
            .or_cannot("write", blob)?
            .or_cannot("write", blob)
    }

    fn interrupted(&self, file: &str, cause: &reqwest::Error) -> Error {
        Error::Fault(format!(
            "cannot download {file} of {}: {}. Check the connection and try again, or give the \
             path of a folder that holds the model",
            self.name,
            with_causes(cause)
        ))
    }
}

/// The names under which the cache keeps a file.
struct FileVersion {
    commit: String,
    etag: String,
}

impl FileVersion {
    fn of(response: &Response) -> Option<FileVersion> {
        let header = |name| {
            let value = response.headers().get(name)?.to_str().ok()?;
            let value = value.trim_start_matches("W/").trim_matches('"');
            is_plain(value).then(|| value.to_owned())
        };
        Some(FileVersion {
            commit: header("x-repo-commit")?,
            etag: header("x-linked-etag").or_else(|| header("etag"))?,
        })
    }
}

/// Follows a renamed repository, but not a file to its storage host.
fn within_the_hub() -> Policy {
    Policy::custom(|attempt| match attempt.previous().first() {
        Some(first) if first.origin() == attempt.url().origin() => {
            Policy::limited(MAX_REDIRECTS).redirect(attempt)
        }
        _ => attempt.stop(),
    })
}

/// Whether a name is safe as one part of a path or an address.
fn is_plain(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(allowed)
}

fn create_parent(path: &Path) -> std::io::Result<&Path> {
    let parent = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    Ok(parent)
}

/// A file beside `path`, which is deleted unless it is published.
fn draft_of(path: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .suffix(".incomplete")
        // A cache can be shared between users, so the umask decides.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(create_parent(path)?)
}

/// Syncs first, or a power cut could leave a short file that passes for whole.
fn publish(draft: NamedTempFile, path: &Path) -> std::io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

fn write_whole(path: &Path, text: &str) -> std::io::Result<()> {
    let mut draft = draft_of(path)?;
    draft.write_all(text.as_bytes())?;
    publish(draft, path)
}

fn link(target: &Path, path: &Path) -> std::io::Result<()> {
    create_parent(path)?;
    match symlink(target, path) {
        // Another run has made the same link, or it outlived its blob.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome,
    }
}
