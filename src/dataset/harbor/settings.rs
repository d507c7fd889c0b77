//! `task.toml`. The format is another tool's, so keys that change no result are passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;

use super::compose::ComposeFile;
use super::folder::{MAX_TASK_SIZE, McpServer, PhaseNetwork, TaskFolder, TaskPhase, VerifierMode};
use super::variables::{default_of, with_defaults};
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::{ContainerFiles, ContainerSpec, HealthCheck, ImageBuild};

pub const SETTINGS: &str = "task.toml";

/// Harbor's default for the build and for the tests.
const TEN_MINUTES: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskToml {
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
    allowed_hosts: Vec<String>,
    allow_internet: Option<bool>,
    docker_image: Option<String>,
    workdir: Option<PathBuf>,
    cpus: Option<f64>,
    memory_mb: Option<u64>,
    memory: Option<String>,
    skills_dir: Option<String>,
    mcp_servers: Vec<McpServer>,
    healthcheck: Option<HealthCheckToml>,
    environment_mode: Option<VerifierMode>,
    /// The verifier's own.
    environment: Option<Box<Self>>,
    /// Our own key: a Dockerfile in `environment/` is one of the files to work on.
    files_only: bool,
    #[serde(flatten)]
    others: toml::Table,
}

#[derive(Deserialize)]
struct HealthCheckToml {
    command: String,
    interval_sec: Option<f64>,
    timeout_sec: Option<f64>,
    start_period_sec: Option<f64>,
    retries: Option<u32>,
}

impl TaskToml {
    /// `path` is the task's folder.
    pub fn into_folder(self, path: PathBuf) -> Result<TaskFolder> {
        let Self { metadata, agent, verifier, environment, solution, artifacts, .. } = &self;
        let (near, tests) = (path.join("environment"), path.join("tests"));
        let compose = if environment.files_only { None } else { ComposeFile::within(&near)? };
        let mut lacking = Vec::from_iter(self.unsupported(&path).map(str::to_owned));
        lacking.extend(compose.iter().flat_map(ComposeFile::unsupported));
        let of_services = compose.iter().flat_map(ComposeFile::shell_variables);
        let unset = BTreeSet::from_iter(self.shell_variables().chain(of_services));
        if !unset.is_empty() {
            let names = Vec::from_iter(unset).join(", ");
            lacking.push(format!(
                "a variable that is taken from your shell, and has no default ({names})"
            ));
        }
        if !lacking.is_empty() {
            return Err(Error::Input(format!("unsupported: {}", lacking.join("; "))));
        }
        let main = environment.container(&near)?;
        let (container_spec, services) = match compose {
            Some(compose) => compose.containers(main, environment.build_timeout()?)?,
            None => (main, Vec::new()),
        };
        let own = verifier.environment.as_deref();
        let is_separate =
            own.is_some() || verifier.environment_mode == Some(VerifierMode::Separate);
        let verifier_spec = own.unwrap_or(&TaskTomlSection::default()).container(&tests)?;
        let has_image = verifier_spec.image.is_some() || verifier_spec.build.is_some();
        let mut tests = verifier.phase(own.unwrap_or(environment))?;
        tests.timeout.get_or_insert(TEN_MINUTES);
        tests.variables.extend(verifier_spec.variables.clone());
        let files = ContainerFiles::read(&path, Path::new("/"), MAX_TASK_SIZE);
        let said = |key| metadata.get(key).and_then(toml::Value::as_str).map(str::to_owned);
        let source = |artifact: &toml::Value| {
            artifact.get("source").unwrap_or(artifact).as_str().map(PathBuf::from)
        };
        Ok(TaskFolder {
            hash: files.or_input("cannot read it")?.hash(),
            kind: said("category"),
            group: said("split_group"),
            container_spec,
            has_own_files_only: environment.files_only,
            services,
            verifier_spec: (is_separate && has_image).then_some(verifier_spec),
            verifier_mode: is_separate
                .then_some(VerifierMode::Separate)
                .or(verifier.environment_mode),
            artifacts: artifacts.iter().filter_map(source).collect(),
            skills: environment.skills_dir.clone(),
            mcp_servers: environment.mcp_servers.clone(),
            work: agent.phase(environment)?,
            tests,
            solution_variables: with_defaults(solution.env.clone()),
            path,
        })
    }

    fn sections(&self) -> impl Iterator<Item = &TaskTomlSection> {
        let Self { agent, verifier, environment, solution, .. } = self;
        [agent, verifier, environment, solution].into_iter().chain(verifier.environment.as_deref())
    }

    /// The names of the variables and headers whose values would come from the user's shell.
    fn shell_variables(&self) -> impl Iterator<Item = String> {
        let variables = self.sections().flat_map(|section| &section.env);
        let headers = self.environment.mcp_servers.iter().flat_map(|server| &server.headers);
        variables
            .filter(|(_, value)| default_of(value).is_none())
            .chain(headers.filter(|(_, value)| value.contains("${")))
            .map(|(name, _)| name.clone())
    }

    fn unsupported(&self, folder: &Path) -> impl Iterator<Item = &'static str> {
        let Self { verifier, environment, .. } = self;
        let os = environment.others.get("os").and_then(toml::Value::as_str);
        let of_service = |artifact: &toml::Value| {
            artifact.get("service").is_some_and(|it| it.as_str() != Some("main"))
        };
        let features = [
            (!self.steps.is_empty(), "several steps"),
            (os.is_some_and(|os| !os.eq_ignore_ascii_case("linux")), "an os other than Linux"),
            (self.sections().any(|it| it.sets("gpus") || it.sets("tpu")), "GPUs and TPUs"),
            (folder.join("trajectory.json").exists(), "an earlier trajectory"),
            (verifier.sets("collect"), "a verifier's collectors"),
            (self.artifacts.iter().any(of_service), "an artifact from a service"),
            (
                folder.join("tests/docker-compose.yaml").exists(),
                "a verifier with services of its own",
            ),
        ];
        features.into_iter().filter_map(|(is_used, name)| is_used.then_some(name))
    }
}

impl TaskTomlSection {
    /// Templates spell out defaults, such as `gpus = 0` and `collect = []`.
    fn sets(&self, key: &str) -> bool {
        self.others.get(key).is_some_and(|value| {
            value.as_integer() != Some(0) && value.as_array().is_none_or(|list| !list.is_empty())
        })
    }

    fn build_timeout(&self) -> Result<Duration> {
        Ok(seconds(self.build_timeout_sec)?.unwrap_or(TEN_MINUTES))
    }

    /// It is built from `folder`, if that has a Dockerfile.
    fn container(&self, folder: &Path) -> Result<ContainerSpec> {
        let build = ImageBuild {
            context: folder.to_owned(),
            dockerfile: "Dockerfile".to_owned(),
            timeout: self.build_timeout()?,
        };
        // Harbor's "2G" is binary.
        let sized = self.memory.as_ref().map(|size| format!("{size}iB").parse::<ByteSize>());
        let sized = sized.transpose().map_err(|_| {
            Error::Input(format!("{SETTINGS}: write `memory` as \"2G\", or use `memory_mb`"))
        })?;
        Ok(ContainerSpec {
            image: self.docker_image.clone(),
            build: Some(build).filter(|_| !self.files_only && folder.join("Dockerfile").exists()),
            workdir: self.workdir.clone(),
            variables: with_defaults(self.env.clone()),
            cpus: self.cpus,
            memory: self.memory_mb.map(ByteSize::mib).or(sized).map(|size| size.as_u64()),
            health_check: self.healthcheck.as_ref().map(HealthCheckToml::check).transpose()?,
            ..ContainerSpec::default()
        })
    }

    fn phase(&self, environment: &Self) -> Result<TaskPhase> {
        let rules = if self.network_mode.is_some() { self } else { environment };
        let name = |user: &toml::Value| user.as_str().map_or(user.to_string(), str::to_owned);
        Ok(TaskPhase {
            network: match rules.network_mode.as_deref() {
                Some("public") => PhaseNetwork::Open,
                Some("allowlist") => PhaseNetwork::Only(rules.allowed_hosts.clone()),
                None if rules.allow_internet != Some(false) => PhaseNetwork::Open,
                _ => PhaseNetwork::Closed,
            },
            timeout: seconds(self.timeout_sec)?,
            user: self.user.as_ref().map(name),
            variables: with_defaults(self.env.clone()),
        })
    }
}

impl HealthCheckToml {
    /// With Harbor's defaults.
    fn check(&self) -> Result<HealthCheck> {
        let or =
            |written, usual| seconds(written).map(|it| it.unwrap_or(Duration::from_secs(usual)));
        Ok(HealthCheck {
            test: ["CMD", "bash", "-c", &self.command].map(String::from).into(),
            interval: or(self.interval_sec, 5)?,
            timeout: or(self.timeout_sec, 30)?,
            start_period: or(self.start_period_sec, 0)?,
            retries: self.retries.unwrap_or(3),
        })
    }
}

fn seconds(written: Option<f64>) -> Result<Option<Duration>> {
    written.map(Duration::try_from_secs_f64).transpose().or_input("task.toml has a bad timeout")
}
