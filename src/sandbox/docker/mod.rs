//! The Docker back end: a hardened container for each command.
//!
//! The `daemon` may be remote. The image called `host` is empty, and borrows this machine's system files.

mod container;
mod daemon;
mod environment;
mod factory;
mod ignore;
mod image;
mod network;
mod spec;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType,
    ResourcesUlimits,
};
use bollard::query_parameters::ListContainersOptions;
use nix::unistd::{getgid, getuid};

use self::container::Container;
pub use self::daemon::DockerDaemon;
pub use self::environment::{
    CommandOutput, ContainerCommand, ContainerLost, ProgramStarter, WorkContainer,
};
pub use self::factory::WorkContainerFactory;
#[cfg(feature = "kubernetes")]
pub use self::image::DEFAULT_IMAGE;
use self::image::DockerImage;
pub use self::image::HOST_IMAGE;
pub use self::network::{ContainerNetworks, PrivateNetwork};
pub use self::spec::{ContainerSpec, HealthCheck, ImageBuild, ImageSources, ServiceProcess};
use super::process::SandboxProcess;
use super::settings::{Notice, SandboxLimits, SandboxSettings};
use super::system;
use super::workload::Workload;
use crate::error::{ErrorContext, Result};
use crate::types::{SandboxInfo, SandboxKind};

pub const OWNER_LABEL: &str = "metaharness.owner";

pub const NOBODY: &str = "65534:65534";

/// How long after its timeout a job ends itself, should we not be there to.
const ORPHAN_GRACE: Duration = Duration::from_secs(10);

pub struct DockerBackend {
    daemon: DockerDaemon,
    image: DockerImage,
    owner: String,
    limits: SandboxLimits,
    /// How many the daemon has, if it can ration them.
    cpus: Option<f64>,
}

impl DockerBackend {
    pub async fn open(
        daemon: DockerDaemon,
        settings: &SandboxSettings,
        owner: &str,
        notice: Notice<'_>,
    ) -> Result<Self> {
        let image = DockerImage::resolve(&daemon, settings.image.as_deref(), notice).await?;
        // The daemon drops other limits with a warning, but refuses this one
        // if it has no quotas or fewer CPUs.
        let info = daemon.api().info().await;
        let info = info.or_input("cannot ask Docker about its limits")?;
        let cpus = if info.cpu_cfs_quota == Some(false) {
            notice("this Docker daemon cannot limit CPU use".into());
            None
        } else {
            Some(info.ncpu.map_or(f64::INFINITY, |count| count as f64))
        };
        Ok(Self { daemon, image, owner: owner.into(), limits: settings.limits.clone(), cpus })
    }

    pub fn describe(&self) -> SandboxInfo {
        SandboxInfo {
            kind: SandboxKind::Docker,
            image: Some(self.image.name.clone()),
            digest: Some(self.image.digest.clone()),
            isolation: "container: no network, read-only root, no capabilities".into(),
            has_network: false,
        }
    }

    pub fn borrows_system(&self) -> bool {
        self.image.name == HOST_IMAGE
    }

    pub async fn start(&self, work: Workload<'_>) -> Result<SandboxProcess> {
        Container::start(self.daemon.api(), self.container(work)?, work).await
    }

    pub async fn sweep(&self, owner: &str) -> Result<usize> {
        let options = ListContainersOptions {
            all: true,
            filters: Some(HashMap::from([("label".into(), vec![owner_filter(owner)])])),
            ..Default::default()
        };
        let api = self.daemon.api();
        let listed = api.list_containers(Some(options)).await;
        let listed = listed.or_fault("cannot list this run's containers")?;
        for id in listed.iter().filter_map(|found| found.id.as_deref()) {
            let removed = container::remove(api, id).await;
            removed.or_fault(format_args!("cannot remove container {id}"))?;
        }
        Ok(listed.len())
    }

    fn container(&self, work: Workload<'_>) -> Result<ContainerCreateBody> {
        let mut command = work.command().to_vec();
        let mut mounts = read_only_mounts(&self.image, work);
        let (user, folder) = match work {
            Workload::Harness(_) => (NOBODY.into(), system::TEMP.into()),
            Workload::Job(job) => {
                // Unlike a harness, a job does not end when its input does.
                let seconds = job.timeout.saturating_add(ORPHAN_GRACE).as_secs();
                let prefix = ["timeout", "-s", "KILL", &seconds.to_string()];
                command.splice(..0, prefix.map(String::from));
                let folder = std::path::absolute(&job.folder).or_cannot("find", &job.folder)?;
                let writable = spellings(&folder);
                mounts.retain(|mount| !writable.iter().any(|at| mount.target.as_ref() == Some(at)));
                mounts.extend(
                    writable
                        .into_iter()
                        .map(|path| Mount { read_only: Some(false), ..read_only(path) }),
                );
                mounts.extend(job.hidden.iter().map(|path| cover(path)));
                (format!("{}:{}", getuid(), getgid()), folder)
            }
        };
        Ok(ContainerCreateBody {
            entrypoint: Some(command),
            env: Some(self.environment(work)),
            user: Some(user),
            working_dir: Some(folder.display().to_string()),
            host_config: Some(HostConfig { mounts: Some(mounts), ..self.hardening(work) }),
            ..self.attached(&self.image)
        })
    }

    /// What every container of ours has.
    fn attached(&self, image: &DockerImage) -> ContainerCreateBody {
        ContainerCreateBody {
            // By id, so that a tag that moves cannot change a run half way.
            image: Some(image.id.clone()),
            labels: Some(self.labels()),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            open_stdin: Some(true),
            // This is what closes the container's input when we go, or die.
            stdin_once: Some(true),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".into()]),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    fn labels(&self) -> HashMap<String, String> {
        HashMap::from([(OWNER_LABEL.into(), self.owner.clone())])
    }

    /// In billionths of a CPU, as the daemon will accept it.
    fn quota(&self, wanted: f64) -> Option<i64> {
        self.cpus.map(|available| (wanted.min(available) * 1e9) as i64)
    }

    /// Of the image's variables only `PATH` is kept. A bare name unsets one.
    fn environment(&self, work: Workload<'_>) -> Vec<String> {
        let path = self.image.env.get("PATH").map_or(system::PATH, |path| path);
        let wanted = work.environment(path, Path::new(system::TEMP));
        let inherited = self.image.env.keys().cloned().chain(["HOSTNAME".into()]);
        let unset = inherited.filter(|name| !wanted.contains_key(name));
        let set = wanted.iter().map(|(name, value)| format!("{name}={value}"));
        set.chain(unset).collect()
    }

    fn hardening(&self, work: Workload<'_>) -> HostConfig {
        let temp = format!("rw,exec,nosuid,nodev,mode=1777,size={}", self.limits.temp);
        let network = if work.has_network() { "host" } else { "none" };
        let confined = HostConfig {
            network_mode: Some(network.into()),
            readonly_rootfs: Some(true),
            tmpfs: Some(HashMap::from([(system::TEMP.into(), temp)])),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            ulimits: Some(vec![ResourcesUlimits {
                name: Some("core".into()),
                soft: Some(0),
                hard: Some(0),
            }]),
            // Otherwise every prompt and reply is copied to the daemon's disk.
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..Default::default()
        };
        if !work.is_limited() {
            return confined;
        }
        let memory = i64::try_from(self.limits.memory).unwrap_or(i64::MAX);
        HostConfig {
            memory: Some(memory),
            // This counts memory and swap together, so it allows no swap.
            memory_swap: Some(memory),
            nano_cpus: self.quota(self.limits.cpus),
            pids_limit: Some(self.limits.processes.into()),
            ..confined
        }
    }
}

fn owner_filter(owner: &str) -> String {
    format!("{OWNER_LABEL}={owner}")
}

fn read_only_mounts(image: &DockerImage, work: Workload<'_>) -> Vec<Mount> {
    let mut paths = BTreeSet::new();
    if image.name == HOST_IMAGE {
        let lent = work.system().into_iter().map(|path| path.display().to_string());
        // The image holds the links itself.
        paths.extend(lent.filter(|path| !system::LINKS.contains(&path.as_str())));
    }
    if let Some(job) = work.job() {
        paths.extend(job.lent().flat_map(|path| spellings(&path)));
    }
    paths.into_iter().map(read_only).collect()
}

/// A path as it was given and as it really is, since a link may name either.
fn spellings(path: &Path) -> BTreeSet<String> {
    let both = path.canonicalize().into_iter().chain([path.to_owned()]);
    both.map(|path| path.display().to_string()).collect()
}

/// An empty file or folder in place of `path`.
fn cover(path: &Path) -> Mount {
    let mount = read_only(path.display().to_string());
    match path.is_dir() {
        true => Mount { typ: Some(MountType::TMPFS), source: None, ..mount },
        false => Mount { source: Some("/dev/null".into()), ..mount },
    }
}

fn read_only(path: String) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(path.clone()),
        target: Some(path),
        read_only: Some(true),
        ..Default::default()
    }
}
