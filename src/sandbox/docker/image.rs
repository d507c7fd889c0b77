//! Gets the image onto the daemon: found, pulled, built, or for `host`, made.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use bollard::errors::Error as ApiError;
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions};
use futures::{Stream, TryStreamExt};
use tar::{EntryType, Header};
use tokio::time::timeout;

use super::daemon::DockerDaemon;
use super::spec::ImageBuild;
use crate::error::{Error, ErrorContext, Result};
use crate::hash;
use crate::sandbox::capture::OutputCapture;
use crate::sandbox::settings::Notice;
use crate::sandbox::system;
use crate::sandbox::tree::ContainerFiles;

/// The name of an empty image that borrows the host's `/usr`.
pub const HOST_IMAGE: &str = "host";

/// What the daemon calls it. The tag must change whenever [`skeleton`] does.
const HOST_REFERENCE: &str = "metaharness-host:1";

pub const DEFAULT_IMAGE: &str = "python:3.12-slim";

/// A pull may take any time, but not in silence.
const STALL_DEADLINE: Duration = Duration::from_secs(120);

const MAX_BUILD_LOG_LEN: usize = 2_000;

#[derive(Clone)]
pub struct DockerImage {
    pub name: String,
    pub id: String,
    /// The registry's digest, which means the same on any machine, or the id.
    pub digest: String,
    pub env: BTreeMap<String, String>,
    pub workdir: Option<PathBuf>,
}

impl DockerImage {
    pub async fn resolve(
        daemon: &DockerDaemon,
        name: Option<&str>,
        notice: Notice<'_>,
    ) -> Result<Self> {
        if name == Some(HOST_IMAGE) {
            return Self::host(daemon).await;
        }
        match Self::fetch(daemon, name.unwrap_or(DEFAULT_IMAGE), notice).await {
            Ok(image) => Ok(image),
            Err(cause) if name.is_none() && can_lend_system(daemon) => {
                notice(format!(
                    "{cause}; using the image \"host\" (this machine's /usr, read-only)"
                ));
                Self::host(daemon).await
            }
            Err(cause) => Err(Error::Input(format!(
                "{cause}. Fetch it with `docker pull`, build it, or set sandbox.image to another"
            ))),
        }
    }

    /// From the Dockerfile among `files`, unless the daemon has built the same before.
    pub async fn build(
        daemon: &DockerDaemon,
        files: &ContainerFiles,
        ImageBuild { context: origin, dockerfile, timeout: deadline }: &ImageBuild,
        notice: Notice<'_>,
    ) -> Result<Self> {
        let name = format!("metaharness-task:{}", &hash::of_bytes(files.hash() + dockerfile)[..32]);
        if let Ok(image) = Self::inspect(daemon, &name, &name).await {
            return Ok(image);
        }
        notice(format!("building the image of {}", origin.display()));
        let failed = format!("cannot build {}", origin.join(dockerfile).display());
        let options = BuildImageOptions {
            dockerfile: dockerfile.clone(),
            t: Some(name.clone()),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let context = bollard::body_full(files.pack().or_fault(&failed)?.into());
        let log = OutputCapture::new(0, MAX_BUILD_LOG_LEN);
        let steps = daemon.api().build_image(options, None, Some(context)).try_for_each(|step| {
            log.push(step.stream.unwrap_or_default().as_bytes());
            async { Ok(()) }
        });
        let built = timeout(*deadline, steps)
            .await
            .or_input(&failed)
            .and_then(|finished| finished.or_input(&failed));
        built.map_err(|cause| Error::Input(format!("{cause}\n{}", log.text().trim_end())))?;
        Self::inspect(daemon, &name, &name).await
    }

    async fn fetch(daemon: &DockerDaemon, name: &str, notice: Notice<'_>) -> Result<Self> {
        if let Ok(image) = Self::inspect(daemon, name, name).await {
            return Ok(image);
        }
        notice(format!("pulling the image {name}"));
        let options = CreateImageOptions { from_image: Some(with_tag(name)), ..Default::default() };
        let progress = daemon.api().create_image(Some(options), None, None);
        follow(progress, &format!("cannot pull {name}")).await?;
        Self::inspect(daemon, name, name).await
    }

    async fn host(daemon: &DockerDaemon) -> Result<Self> {
        if !can_lend_system(daemon) {
            return Err(Error::Input(
                "the image \"host\" needs Linux and a daemon on this machine: \
                 set sandbox.image to another"
                    .into(),
            ));
        }
        if let Ok(image) = Self::inspect(daemon, HOST_IMAGE, HOST_REFERENCE).await {
            return Ok(image);
        }
        let failed = "cannot make the image \"host\"";
        let options = CreateImageOptions {
            from_src: Some("-".into()),
            repo: Some(HOST_REFERENCE.into()),
            ..Default::default()
        };
        let root = bollard::body_full(skeleton().or_fault(failed)?.into());
        follow(daemon.api().create_image(Some(options), Some(root), None), failed).await?;
        Self::inspect(daemon, HOST_IMAGE, HOST_REFERENCE).await
    }

    async fn inspect(daemon: &DockerDaemon, name: &str, reference: &str) -> Result<Self> {
        let found = daemon.api().inspect_image(reference).await;
        let found = found.or_input(format_args!("cannot inspect the image {name}"))?;
        let id = found.id.unwrap_or_else(|| reference.into());
        let mut digests = found.repo_digests.iter().flatten();
        let digest = digests.find_map(|full| Some(full.split_once('@')?.1));
        let (env, workdir) =
            found.config.map(|config| (config.env, config.working_dir)).unwrap_or_default();
        let env = env.iter().flatten().filter_map(|pair| pair.split_once('='));
        Ok(Self {
            name: name.into(),
            digest: digest.unwrap_or(&id).into(),
            env: env.map(|(name, value)| (name.into(), value.into())).collect(),
            workdir: workdir.filter(|path| !matches!(path.as_str(), "" | "/")).map(PathBuf::from),
            id,
        })
    }
}

fn can_lend_system(daemon: &DockerDaemon) -> bool {
    cfg!(target_os = "linux") && daemon.is_local()
}

/// Reads a pull or an import to its end, as that is where its errors arrive.
async fn follow<T>(progress: impl Stream<Item = Result<T, ApiError>>, failed: &str) -> Result<()> {
    let mut progress = pin!(progress);
    loop {
        let step = timeout(STALL_DEADLINE, progress.try_next()).await;
        if step.or_input(failed)?.or_input(failed)?.is_none() {
            return Ok(());
        }
    }
}

/// Given no tag, the daemon would pull every tag that there is.
fn with_tag(name: &str) -> String {
    let last = name.rsplit('/').next().unwrap_or(name);
    if last.contains(':') { name.into() } else { format!("{name}:latest") }
}

/// A root with nothing in it but mount points and the usual links into `/usr`.
fn skeleton() -> io::Result<Vec<u8>> {
    let header = |kind, mode| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(0);
        header
    };
    let mut archive = tar::Builder::new(Vec::new());
    for (folder, mode) in [("usr/", 0o755), ("tmp/", 0o1777)] {
        archive.append_data(&mut header(EntryType::Directory, mode), folder, io::empty())?;
    }
    for link in system::LINKS {
        let (name, target) = (link.trim_start_matches('/'), format!("usr{link}"));
        archive.append_link(&mut header(EntryType::Symlink, 0o777), name, target)?;
    }
    archive.into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_mistaken_for_a_tag() {
        assert_eq!(with_tag("example:5000/python"), "example:5000/python:latest");
        assert_eq!(with_tag("python:3.12-slim"), "python:3.12-slim");
        assert_eq!(with_tag("python@sha256:00ff"), "python@sha256:00ff");
    }
}
