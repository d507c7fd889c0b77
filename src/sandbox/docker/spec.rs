//! What a task asks of a container.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bollard::models::HealthConfig;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ContainerSpec {
    /// Ready made. With neither this nor a `build`, it is the sandbox's own.
    pub image: Option<String>,
    /// For when there is no `image` to be had.
    pub build: Option<ImageBuild>,
    pub workdir: Option<PathBuf>,
    pub variables: BTreeMap<String, String>,
    pub cpus: Option<f64>,
    pub memory: Option<u64>,
    /// `None` for a container that only waits for commands.
    pub service: Option<ServiceProcess>,
    /// The container is ready once this passes.
    pub health_check: Option<HealthCheck>,
    /// A folder of the host's, and where the container can read it.
    pub lent: Option<(PathBuf, PathBuf)>,
}

/// Containers with equal sources have one image.
pub type ImageSources = (Option<String>, Option<ImageBuild>);

impl ContainerSpec {
    pub fn image_sources(&self) -> ImageSources {
        (self.image.clone(), self.build.clone())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ImageBuild {
    pub context: PathBuf,
    /// Within `context`.
    pub dockerfile: String,
    pub timeout: Duration,
}

/// What a container runs by itself. Whatever is `None` is as its image has it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ServiceProcess {
    pub entrypoint: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    pub user: Option<String>,
}

/// As Docker's own.
#[derive(Debug, Clone, PartialEq)]
pub struct HealthCheck {
    /// It begins with `CMD`, `CMD-SHELL` or `NONE`.
    pub test: Vec<String>,
    pub interval: Duration,
    pub timeout: Duration,
    pub start_period: Duration,
    pub retries: u32,
}

impl From<&HealthCheck> for HealthConfig {
    fn from(check: &HealthCheck) -> Self {
        let nanoseconds = |time: Duration| time.as_nanos().try_into().ok();
        Self {
            test: Some(check.test.clone()),
            interval: nanoseconds(check.interval),
            timeout: nanoseconds(check.timeout),
            start_period: nanoseconds(check.start_period),
            retries: Some(check.retries.into()),
            start_interval: None,
        }
    }
}
