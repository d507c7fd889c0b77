//! A harness's Python packages, installed once on the host and carried into its sandboxes.
//!
//! Only wheels are taken, so nothing of a package runs outside the sandbox.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use bytesize::ByteSize;
use tokio::io::AsyncReadExt;
use tokio::sync::{Mutex, OnceCell};

use super::harness::Sandbox;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{AppContext, EventSink, Project};
use crate::store::{FileTree, files};
use crate::{hash, text};

const VERSION: &str = "v1";

/// Prints pip's flags for the sandbox's own Python, which may not be the host's.
pub const TARGET: &str = include_str!("../../docker/target.py");

/// What pip is to install.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Requirements {
    /// In the form of a `requirements.txt`.
    pub wanted: String,
    /// The versions that a lock file fixes, in the same form.
    pub constraints: String,
}

impl Requirements {
    /// Those of a harness's `requirements.txt`.
    pub fn listed_in(harness: &FileTree) -> Option<Self> {
        Some(Self::from(&*harness.text(FileTree::REQUIREMENTS)?))
    }
}

impl From<&str> for Requirements {
    fn from(wanted: &str) -> Self {
        Self { wanted: wanted.to_owned(), constraints: String::new() }
    }
}

pub struct PythonPackages {
    /// They go into the sandbox's temporary space.
    limit: ByteSize,
    project: Project,
    /// Whose pip is used. Our wheel's environment has one, where the system's Python may not.
    python: PathBuf,
    events: EventSink,
    /// By their folder.
    loaded: Mutex<HashMap<PathBuf, Arc<FileTree>>>,
    sandbox_target: OnceCell<String>,
}

impl PythonPackages {
    pub fn new(temp: ByteSize, context: &AppContext) -> Self {
        let beside = context.binary.with_file_name("python3");
        Self {
            python: if beside.exists() { beside } else { "python3".into() },
            limit: ByteSize(temp.as_u64() / 2),
            project: context.project.clone(),
            events: context.events.clone(),
            loaded: Mutex::default(),
            sandbox_target: OnceCell::new(),
        }
    }

    /// The files that meet these requirements in `sandbox`.
    pub async fn of(
        &self,
        wanted: Option<Requirements>,
        sandbox: &Sandbox,
    ) -> Result<Arc<FileTree>> {
        let Some(wanted) = wanted else { return Ok(Arc::default()) };
        self.fitting(&wanted, self.sandbox_target.get_or_try_init(|| target(sandbox)).await?).await
    }

    /// For the Python that printed `target`.
    pub async fn fitting(&self, wanted: &Requirements, target: &str) -> Result<Arc<FileTree>> {
        let mut loaded = self.loaded.lock().await;
        let folder = self.installed(wanted, target).await?;
        if let Some(packages) = loaded.get(&folder) {
            return Ok(Arc::clone(packages));
        }
        let packages = FileTree::read(&folder, self.limit)
            .or_input("raise sandbox.temp, of which the Python packages may take half")?;
        Ok(Arc::clone(loaded.entry(folder).or_insert(Arc::new(packages))))
    }

    /// The same as an absolute folder, to be lent read-only. No one could compile them there.
    pub async fn to_lend(&self, wanted: &Requirements, target: &str) -> Result<PathBuf> {
        let _turn = self.loaded.lock().await;
        let folder = self.installed(wanted, &format!("{target} --compile")).await?;
        folder.canonicalize().or_cannot("find", &folder)
    }

    /// They are installed if no earlier call or run did so.
    async fn installed(&self, wanted: &Requirements, target: &str) -> Result<PathBuf> {
        let name = hash::of_bytes([&wanted.wanted, &wanted.constraints, target].concat());
        let folder = files::state_folder(&self.project)?.join("packages").join(VERSION).join(name);
        if !folder.exists() {
            self.events.notice("Installing the Python packages, once.");
            install(&self.python, wanted, target, &folder).await?;
        }
        Ok(folder)
    }
}

async fn target(sandbox: &Sandbox) -> Result<String> {
    let mut process = sandbox.start(&["python3", "-c", TARGET].map(String::from)).await?;
    let mut flags = String::new();
    let read = process.stdout.read_to_string(&mut flags).await;
    process.handle.finish().await;
    read.map(|_| flags).or_fault("cannot ask the sandbox which Python it has")
}

async fn install(
    python: &Path,
    requirements: &Requirements,
    target: &str,
    folder: &Path,
) -> Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    std::fs::create_dir_all(parent).or_cannot("create", parent)?;
    let draft = tempfile::tempdir_in(parent).or_cannot("write to", parent)?;
    files::write(&draft.path().join(FileTree::REQUIREMENTS), &requirements.wanted)?;
    files::write(&draft.path().join("constraints.txt"), &requirements.constraints)?;
    std::fs::create_dir(draft.path().join("site")).or_cannot("write to", parent)?;
    let pip = tokio::process::Command::new(python)
        .args(["-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"])
        .args(["--disable-pip-version-check", "--target=site", "-r", FileTree::REQUIREMENTS])
        .args(["-c", "constraints.txt"])
        .args(target.split_whitespace())
        .current_dir(draft.path())
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let pip = pip.await.or_input("cannot run pip, which installs a harness's packages")?;
    if !pip.status.success() {
        return Err(Error::Input(format!(
            "pip cannot install the requirements from wheels; fix them, or put the \
             packages in sandbox.image (and for an app, set app.requirements = false):\n{}",
            text::shorten(String::from_utf8_lossy(&pip.stderr).trim(), 2_000)
        )));
    }
    match std::fs::rename(draft.path().join("site"), folder) {
        // Another process has just installed the same.
        Err(_) if folder.exists() => Ok(()),
        other => other.or_cannot("create", folder),
    }
}
