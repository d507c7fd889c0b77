//! A task's `docker-compose.yaml`. Its service `main` is the container in which the work is done.
//!
//! Only the keys below are obeyed. Any other, such as `volumes` or `privileged`, could open the host
//! to a task or change its result, and is refused by name.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::variables::interpolate;
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::{ContainerSpec, HealthCheck, ImageBuild, ServiceProcess};
use crate::text;

pub const MAIN_SERVICE: &str = "main";
const NAMES: [&str; 2] = ["docker-compose.yaml", "docker-compose.yml"];

/// Services reach each other's ports in any case, and none is published on the host.
const WITHOUT_EFFECT: [&str; 6] =
    ["expose", "ports", "restart", "tty", "stdin_open", "pull_policy"];

/// Docker's default interval and timeout.
const HALF_A_MINUTE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub struct ComposeFile {
    #[serde(default)]
    services: BTreeMap<String, ComposeService>,
    #[serde(skip)]
    folder: PathBuf,
    /// The variables that it takes from the shell.
    #[serde(skip)]
    unset: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ComposeService {
    image: Option<String>,
    build: Option<ComposeBuild>,
    entrypoint: Option<ComposeWords>,
    command: Option<ComposeWords>,
    user: Option<Value>,
    working_dir: Option<PathBuf>,
    environment: ListOrMap,
    depends_on: ListOrMap,
    healthcheck: Option<ComposeHealthCheck>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`build` may have only `context` and `dockerfile`"
)]
enum ComposeBuild {
    Context(PathBuf),
    Both { context: Option<PathBuf>, dockerfile: Option<String> },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, or a list of its words")]
enum ComposeWords {
    Line(String),
    List(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list or a map")]
enum ListOrMap {
    List(Vec<String>),
    Map(BTreeMap<String, Value>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ComposeHealthCheck {
    test: Option<ComposeWords>,
    disable: bool,
    #[serde(with = "humantime_serde")]
    interval: Option<Duration>,
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
    #[serde(with = "humantime_serde")]
    start_period: Option<Duration>,
    retries: Option<u32>,
}

impl ComposeFile {
    pub fn within(folder: &Path) -> Result<Option<Self>> {
        let Some(name) = NAMES.into_iter().find(|name| folder.join(name).exists()) else {
            return Ok(None);
        };
        let source = text::read(&folder.join(name)).or_input(format_args!("cannot read {name}"))?;
        let (mut written, mut unset) =
            (serde_saphyr::from_str(&source).or_input(name)?, Vec::new());
        fill_in(&mut written, &mut unset);
        let file = Self::deserialize(written).or_input(name)?;
        Ok(Some(Self { folder: folder.to_owned(), unset, ..file }))
    }

    pub fn unsupported(&self) -> Vec<String> {
        let mut lacking = Vec::new();
        for (name, service) in &self.services {
            let keys = service.others.keys().filter(|key| !WITHOUT_EFFECT.contains(&key.as_str()));
            lacking.extend(keys.map(|key| format!("`{key}` of the service {name}")));
            for (other, how) in service.depends_on.entries() {
                if other == MAIN_SERVICE || how["condition"] == "service_completed_successfully" {
                    lacking.push(format!("the service {name} waiting for {other} to start or end"));
                }
            }
        }
        if self.services.get(MAIN_SERVICE).is_some_and(ComposeService::has_own_process) {
            lacking.push("a command or a user for the service main".to_owned());
        }
        lacking
    }

    /// The names of the variables that would come from the user's shell.
    pub fn shell_variables(&self) -> impl Iterator<Item = String> {
        let variables = self.services.values().flat_map(|service| service.environment.entries());
        let passed_on = variables.filter(|(_, value)| value.is_null()).map(|(name, _)| name);
        self.unset.iter().cloned().chain(passed_on)
    }

    /// `main` as this file amends it, and the other services, each after those that it depends on.
    pub fn containers(
        mut self,
        main: ContainerSpec,
        build_timeout: Duration,
    ) -> Result<(ContainerSpec, Vec<(String, ContainerSpec)>)> {
        let amended = self.services.remove(MAIN_SERVICE).unwrap_or_default();
        let main = amended.amend(main, &self.folder, build_timeout)?;
        let mut ordered: Vec<(String, ContainerSpec)> = Vec::new();
        while !self.services.is_empty() {
            let has_started = |name: &String| ordered.iter().any(|(other, _)| other == name);
            let can_start = |_: &String, service: &mut ComposeService| {
                service.depends_on.entries().keys().all(has_started)
            };
            let Some((name, service)) = self.services.extract_if(.., can_start).next() else {
                return Err(Error::Input(format!(
                    "these services depend on each other, or on one that is missing: {}",
                    text::name_some(&Vec::from_iter(self.services.keys()), "service")
                )));
            };
            let bare = ContainerSpec { service: Some(service.process()?), ..Default::default() };
            ordered.push((name, service.amend(bare, &self.folder, build_timeout)?));
        }
        Ok((main, ordered))
    }
}

impl ComposeService {
    /// Harbor's own command for `main` only keeps it running.
    fn has_own_process(&self) -> bool {
        let is_idle = |words: &ComposeWords| {
            let line = words.words().unwrap_or_default().join(" ");
            line.ends_with("sleep infinity") && !line.contains([';', '&'])
                || line == "tail -f /dev/null"
        };
        self.entrypoint.is_some() || self.user.is_some() || !self.command.iter().all(is_idle)
    }

    fn process(&self) -> Result<ServiceProcess> {
        Ok(ServiceProcess {
            entrypoint: self.entrypoint.as_ref().map(ComposeWords::words).transpose()?,
            command: self.command.as_ref().map(ComposeWords::words).transpose()?,
            user: self.user.as_ref().map(|user| text::of_value(user).into_owned()),
        })
    }

    fn amend(
        self,
        mut spec: ContainerSpec,
        folder: &Path,
        timeout: Duration,
    ) -> Result<ContainerSpec> {
        if self.image.is_some() || self.build.is_some() {
            spec.build = self.build.map(|build| build.within(folder, timeout)).transpose()?;
            // Beside a `build`, it only names the result.
            spec.image = self.image.filter(|_| spec.build.is_none());
        }
        let variables = self.environment.entries().into_iter();
        spec.variables.extend(variables.map(|(name, value)| (name, text::of_value(&value).into())));
        spec.workdir = spec.workdir.or(self.working_dir);
        spec.health_check = spec.health_check.or(self.healthcheck.map(HealthCheck::from));
        Ok(spec)
    }
}

impl ComposeBuild {
    /// A context outside `folder` could hold the tests, the solution or the user's own files.
    fn within(self, folder: &Path, timeout: Duration) -> Result<ImageBuild> {
        let (context, dockerfile) = match self {
            Self::Context(context) => (context, None),
            Self::Both { context, dockerfile } => (context.unwrap_or_default(), dockerfile),
        };
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let real =
            folder.join(&context).canonicalize().ok().filter(|real| real.starts_with(folder));
        match real.filter(|_| context.components().all(is_plain)) {
            Some(context) => Ok(ImageBuild {
                context,
                dockerfile: dockerfile.unwrap_or("Dockerfile".into()),
                timeout,
            }),
            None => Err(Error::Input(format!(
                "a service is built from {}, which is no folder within environment/",
                context.display()
            ))),
        }
    }
}

impl ComposeWords {
    fn words(&self) -> Result<Vec<String>> {
        match self {
            Self::List(words) => Ok(words.clone()),
            Self::Line(line) => shlex::split(line)
                .ok_or_else(|| Error::Input(format!("a quote is left open in `{line}`"))),
        }
    }
}

impl Default for ListOrMap {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl ListOrMap {
    /// A list's item is `NAME=VALUE`, or a name whose value is null.
    fn entries(&self) -> BTreeMap<String, Value> {
        let entry = |item: &String| match item.split_once('=') {
            Some((name, value)) => (name.to_owned(), value.into()),
            None => (item.clone(), Value::Null),
        };
        match self {
            Self::List(items) => items.iter().map(entry).collect(),
            Self::Map(entries) => entries.clone(),
        }
    }
}

impl From<ComposeHealthCheck> for HealthCheck {
    fn from(check: ComposeHealthCheck) -> Self {
        Self {
            test: match check.test {
                _ if check.disable => vec!["NONE".to_owned()],
                Some(ComposeWords::Line(line)) => vec!["CMD-SHELL".to_owned(), line],
                Some(ComposeWords::List(words)) => words,
                // The image's own.
                None => Vec::new(),
            },
            interval: check.interval.unwrap_or(HALF_A_MINUTE),
            timeout: check.timeout.unwrap_or(HALF_A_MINUTE),
            start_period: check.start_period.unwrap_or_default(),
            retries: check.retries.unwrap_or(3),
        }
    }
}

/// Fills in each variable's default, and notes those that have none.
fn fill_in(value: &mut Value, unset: &mut Vec<String>) {
    match value {
        Value::String(text) => match interpolate(text) {
            Ok(filled) => *text = filled,
            Err(name) => unset.push(name),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, unset)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, unset)),
        _ => {}
    }
}
