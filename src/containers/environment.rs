//! What `[environment]` gives every task's container: shared tests, packages and the network.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::config::{EnvironmentConfig, NetworkAccess};
use crate::dataset::{MAX_TASK_SIZE, Task, TaskFolder};
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::ContainerFiles;
use crate::text;

/// Where Harbor's tasks expect these.
pub const TESTS: &str = "/tests";
pub const TEST_SCRIPT: &str = "/tests/test.sh";
pub const REWARDS: &str = "/logs/verifier";

#[derive(Clone)]
pub struct TestEnvironment {
    pub network: NetworkAccess,
    pub requirements: Option<String>,
    keep: Vec<PathBuf>,
    shared: ContainerFiles,
}

impl TestEnvironment {
    pub fn new(config: &EnvironmentConfig, folder: &Path) -> Result<Self> {
        let failed =
            |path: &Path| format!("cannot read {}, which [environment] names", path.display());
        let shared = config.shared_tests.as_ref().map(|name| {
            ContainerFiles::read(&folder.join(name), Path::new(TESTS), MAX_TASK_SIZE)
                .or_input(failed(name))
        });
        let requirements = config.requirements.as_ref();
        let requirements =
            requirements.map(|path| text::read(&folder.join(path)).or_input(failed(path)));
        Ok(Self {
            network: config.network,
            requirements: requirements.transpose()?,
            keep: config.keep.clone(),
            shared: shared.transpose()?.unwrap_or_default(),
        })
    }

    pub fn identity(&self) -> Value {
        json!([self.network, self.requirements, self.keep, self.shared.hash()])
    }

    pub fn refuse_untestable(&self, task: &Task) -> Result<()> {
        let has_script = |folder: &TaskFolder| {
            folder.path.join("tests/test.sh").is_file()
                || self.shared.get(Path::new(TEST_SCRIPT)).is_some()
        };
        match task.environment.as_deref().is_some_and(has_script) {
            true => Ok(()),
            false => {
                Err(Error::Input(format!("the task {} has no tests/test.sh; add it", task.id)))
            }
        }
    }

    /// All that goes into `/tests`.
    pub fn files(&self, task: &TaskFolder) -> Result<ContainerFiles> {
        let mut files = self.shared.clone();
        files.extend(task.files("tests", Path::new(TESTS))?);
        Ok(files)
    }

    /// The paths that go from the work to the tests, none inside another.
    pub fn kept(&self, task: &TaskFolder, workdir: &Path) -> Result<Vec<PathBuf>> {
        let named = self.keep.iter().chain(&task.artifacts).map(|path| workdir.join(path));
        let mut kept: Vec<_> = named.chain([workdir.to_owned()]).collect();
        kept.sort();
        kept.dedup_by(|inner, outer| inner.starts_with(outer));
        let is_unsafe = |path: &&PathBuf| {
            let overlaps =
                |ours: &&str| path.starts_with(ours) || Path::new(ours).starts_with(path);
            [TESTS, REWARDS].iter().any(overlaps)
                || path.components().any(|part| part == Component::ParentDir)
        };
        match kept.iter().find(is_unsafe) {
            None => Ok(kept),
            Some(path) => Err(Error::Input(format!(
                "{}: work in {} could replace the tests; give the task another `workdir`, or keep less",
                task.path.display(),
                path.display()
            ))),
        }
    }
}

impl TaskFolder {
    /// One of its folders, at `place`; nothing if it has none of that name.
    pub fn files(&self, name: &str, place: &Path) -> Result<ContainerFiles> {
        let folder = self.path.join(name);
        match folder.exists() {
            true => ContainerFiles::read(&folder, place, MAX_TASK_SIZE).or_cannot("read", &folder),
            false => Ok(ContainerFiles::default()),
        }
    }
}
