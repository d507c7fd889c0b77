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
const ARTIFACTS: &str = "/logs/artifacts";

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
            folder.verifier_spec.is_some()
                || folder.path.join("tests/test.sh").is_file()
                || self.shared.get(Path::new(TEST_SCRIPT)).is_some()
        };
        match task.environment.as_deref().is_some_and(has_script) {
            true => Ok(()),
            false => {
                Err(Error::Input(format!("the task {} has no tests/test.sh; add it", task.id)))
            }
        }
    }

    /// All that goes into `/tests`, unless their own image holds them, and the folder for the reward.
    pub fn files(&self, task: &TaskFolder) -> Result<ContainerFiles> {
        let mut files = ContainerFiles::default();
        if task.verifier_spec.is_none() {
            files.extend(self.shared.clone());
            files.extend(task.files("tests", Path::new(TESTS))?);
            with_unix_lines(&mut files, TEST_SCRIPT);
        }
        files.add_folder(REWARDS);
        Ok(files)
    }

    /// What the task and the domain name for the tests. Those with their own image get no more.
    pub fn named<'a>(
        &'a self,
        task: &'a TaskFolder,
        workdir: &'a Path,
    ) -> impl Iterator<Item = PathBuf> {
        let usual = task.verifier_spec.iter().map(|_| PathBuf::from(ARTIFACTS));
        self.keep.iter().chain(&task.artifacts).map(|path| workdir.join(path)).chain(usual)
    }

    /// The paths that are taken out of the work, none inside another.
    pub fn kept(&self, task: &TaskFolder, workdir: &Path) -> Result<Vec<PathBuf>> {
        let mut kept: Vec<_> = self.named(task, workdir).chain([workdir.to_owned()]).collect();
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

/// Bash fails obscurely on a script that was checked out on Windows.
pub fn with_unix_lines(files: &mut ContainerFiles, script: &str) {
    let text = String::from_utf8_lossy(files.get(Path::new(script)).unwrap_or_default());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    files.add_file(script, text);
}
