//! Tasks that are folders, in Harbor's format: `instruction.md`, `task.toml`,
//! `environment/`, `tests/` and `solution/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;

use super::tasks::Task;
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::{ContainerFiles, ContainerSpec};
use crate::store::files;
use crate::text;

pub const MAX_TASK_SIZE: ByteSize = ByteSize::gb(1);

const INSTRUCTION: &str = "instruction.md";
const SETTINGS: &str = "task.toml";

/// Harbor's default for the build and for the tests.
const TEN_MINUTES: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq)]
pub struct TaskFolder {
    pub path: PathBuf,
    pub(super) hash: String,
    /// `metadata.category`.
    pub kind: Option<String>,
    pub container_spec: ContainerSpec,
    /// What the tests need of the work, beside its working folder.
    pub artifacts: Vec<PathBuf>,
    pub work: TaskPhase,
    pub tests: TaskPhase,
    pub solution_variables: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
pub struct TaskPhase {
    pub timeout: Option<Duration>,
    pub user: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub forbids_network: bool,
}

/// What we read of `task.toml`. The format is another tool's, so other keys are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskToml {
    metadata: toml::Table,
    agent: TaskTomlSection,
    verifier: TaskTomlSection,
    environment: TaskTomlSection,
    solution: TaskTomlSection,
    steps: Vec<toml::Value>,
    artifacts: Vec<toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskTomlSection {
    timeout_sec: Option<f64>,
    build_timeout_sec: Option<f64>,
    user: Option<toml::Value>,
    env: BTreeMap<String, String>,
    network_mode: Option<String>,
    allow_internet: Option<bool>,
    docker_image: Option<String>,
    workdir: Option<PathBuf>,
    cpus: Option<f64>,
    memory_mb: Option<u64>,
    memory: Option<String>,
    /// Our own key: a Dockerfile in `environment/` is one of the files to work on.
    files_only: bool,
    #[serde(flatten)]
    others: toml::Table,
}

/// The task that `folder` is, or else those in it. Every one that cannot be run is named.
pub fn read(folder: &Path) -> Result<Vec<Task>> {
    let is_task =
        |path: &PathBuf| [INSTRUCTION, SETTINGS].iter().any(|marker| path.join(marker).exists());
    let mut folders = vec![folder.to_owned()];
    if !is_task(&folders[0]) {
        folders = files::list(folder)?.into_iter().filter(is_task).collect();
    }
    let (mut tasks, mut refusals) = (Vec::new(), String::new());
    for folder in folders {
        match read_one(&folder) {
            Ok(task) => tasks.push(task),
            Err(cause) => refusals += &format!("\n  {}: {cause}", folder.display()),
        }
    }
    match (refusals.is_empty(), tasks.is_empty()) {
        (true, false) => Ok(tasks),
        (true, true) => Err(Error::Input(format!(
            "{} holds no task; each is a folder with {INSTRUCTION} and {SETTINGS}",
            folder.display()
        ))),
        (false, _) => Err(Error::Input(format!(
            "these tasks cannot be run; mend them or move them away:{refusals}"
        ))),
    }
}

fn read_one(folder: &Path) -> Result<Task> {
    let path = folder.canonicalize().or_input("cannot find it")?;
    let read = |name| text::read(&path.join(name)).or_input(format_args!("cannot read {name}"));
    let written: TaskToml = toml::from_str(&read(SETTINGS)?).or_input(SETTINGS)?;
    let lacking = written.unsupported(&path);
    if !lacking.is_empty() {
        return Err(Error::Input(format!("unsupported: {}", lacking.join("; "))));
    }
    let instruction = without_canary(&read(INSTRUCTION)?);
    if instruction.is_empty() {
        return Err(Error::Input(format!("{INSTRUCTION} is empty")));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let environment = Some(Arc::new(written.into_folder(path)?));
    Ok(Task { environment, ..Task::bare(name, instruction.into()) })
}

/// Benchmarks open with comments that mark them for filters of training data.
fn without_canary(instruction: &str) -> String {
    let is_mark = |line: &&str| {
        let line = line.trim().to_lowercase();
        line.is_empty() || line.starts_with(['#', '<']) && line.contains("canary")
    };
    Vec::from_iter(instruction.lines().skip_while(is_mark)).join("\n").trim_end().to_owned()
}

impl TaskToml {
    fn unsupported(&self, folder: &Path) -> Vec<&'static str> {
        let Self { agent, verifier, environment, solution, .. } = self;
        let sections = [agent, verifier, environment, solution];
        let has = |name: &str| folder.join(name).exists();
        let is_compose = ["yaml", "yml"]
            .iter()
            .any(|ending| has(&format!("environment/docker-compose.{ending}")));
        let os = environment.others.get("os").and_then(toml::Value::as_str);
        let features = [
            (is_compose && !environment.files_only, "several containers (docker-compose)"),
            (!self.steps.is_empty(), "several steps"),
            (os.is_some_and(|os| !os.eq_ignore_ascii_case("linux")), "an os other than Linux"),
            (environment.sets("gpus") || environment.sets("tpu"), "GPUs and TPUs"),
            (environment.sets("mcp_servers"), "MCP servers"),
            (environment.sets("skills_dir"), "skills"),
            (environment.sets("healthcheck"), "a health check"),
            (has("trajectory.json"), "an earlier trajectory"),
            (
                has("tests/Dockerfile") || verifier.sets("environment") || verifier.sets("collect"),
                "a verifier with an image or collectors of its own",
            ),
            (
                sections.iter().any(|section| section.network_mode.as_deref() == Some("allowlist")),
                "a list of allowed hosts",
            ),
            (
                sections
                    .iter()
                    .flat_map(|section| section.env.values())
                    .any(|value| default_of(value).is_none()),
                "a variable that is taken from your shell, and has no default",
            ),
        ];
        features.into_iter().filter_map(|(is_used, name)| is_used.then_some(name)).collect()
    }

    fn into_folder(self, path: PathBuf) -> Result<TaskFolder> {
        let Self { metadata, agent, verifier, environment, solution, artifacts, .. } = self;
        let files = ContainerFiles::read(&path, Path::new("/"), MAX_TASK_SIZE)
            .or_input("cannot read it")?;
        let context = Some(path.join("environment"))
            .filter(|path| !environment.files_only && path.join("Dockerfile").exists());
        // Harbor's "2G" is binary.
        let sized = environment.memory.as_ref().map(|size| format!("{size}iB").parse::<ByteSize>());
        let sized = sized.transpose().map_err(|_| {
            Error::Input(format!("{SETTINGS}: write `memory` as \"2G\", or use `memory_mb`"))
        })?;
        let source = |artifact: &toml::Value| {
            artifact.get("source").unwrap_or(artifact).as_str().map(PathBuf::from)
        };
        let mut tests = verifier.into_phase(&environment)?;
        tests.timeout.get_or_insert(TEN_MINUTES);
        Ok(TaskFolder {
            hash: files.hash(),
            kind: metadata.get("category").and_then(toml::Value::as_str).map(str::to_owned),
            artifacts: artifacts.iter().filter_map(source).collect(),
            work: agent.into_phase(&environment)?,
            tests,
            solution_variables: with_defaults(solution.env),
            container_spec: ContainerSpec {
                build_timeout: seconds(environment.build_timeout_sec)?.unwrap_or(TEN_MINUTES),
                memory: environment
                    .memory_mb
                    .map(ByteSize::mib)
                    .or(sized)
                    .map(|size| size.as_u64()),
                image: environment.docker_image,
                context,
                workdir: environment.workdir,
                variables: with_defaults(environment.env),
                cpus: environment.cpus,
            },
            path,
        })
    }
}

impl TaskTomlSection {
    /// Templates spell out defaults, such as `gpus = 0` and `mcp_servers = []`.
    fn sets(&self, key: &str) -> bool {
        self.others.get(key).is_some_and(|value| {
            value.as_integer() != Some(0) && value.as_array().is_none_or(|list| !list.is_empty())
        })
    }

    fn into_phase(self, environment: &Self) -> Result<TaskPhase> {
        let mode = self.network_mode.as_ref().or(environment.network_mode.as_ref());
        let name = |user: toml::Value| user.as_str().map_or(user.to_string(), str::to_owned);
        Ok(TaskPhase {
            forbids_network: mode
                .map_or(environment.allow_internet == Some(false), |mode| mode == "no-network"),
            timeout: seconds(self.timeout_sec)?,
            user: self.user.map(name),
            variables: with_defaults(self.env),
        })
    }
}

/// Harbor takes a value of `${NAME:-default}` from the shell. Here nothing of the shell's reaches a
/// task, so it is the default. `None` if there is none.
fn default_of(value: &str) -> Option<&str> {
    match text::regex!(r"(?s)^\$\{[^}:]+(?::-(.*))?\}$").captures(value) {
        Some(template) => template.get(1).map(|default| default.as_str()),
        None => Some(value),
    }
}

fn with_defaults(variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let resolved = |(name, value): (_, String)| Some((name, default_of(&value)?.to_owned()));
    variables.into_iter().filter_map(resolved).collect()
}

fn seconds(written: Option<f64>) -> Result<Option<Duration>> {
    written.map(Duration::try_from_secs_f64).transpose().or_input("task.toml has a bad timeout")
}
