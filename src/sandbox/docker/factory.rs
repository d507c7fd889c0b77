//! Starts the containers of tasks: writable, with a root of few powers.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bollard::models::{
    ContainerCreateBody, EndpointSettings, HealthConfig, HostConfig, Mount, NetworkingConfig,
};
use bytesize::ByteSize;
use tokio::sync::Mutex;

use super::DockerBackend;
use super::container::Container;
use super::daemon::DockerDaemon;
use super::environment::{INTERNET, NO_NETWORK, WorkContainer};
use super::ignore::DockerIgnore;
use super::image::{DockerImage, HOST_IMAGE};
use super::network::{self, ContainerNetworks, PrivateNetwork};
use super::spec::{ContainerSpec, ImageBuild, ImageSources};
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::settings::{Notice, SandboxSettings};
use crate::sandbox::system;
use crate::sandbox::tree::ContainerFiles;
use crate::sandbox::workload::Workload;

/// Enough to install packages and to change user; none reaches outside the container.
const CAPABILITIES: [&str; 8] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"];

/// As the first process, bash reaps orphans and cannot be killed from inside. It ends when we do.
const IDLE: [&str; 3] = ["bash", "-c", "while read -r _; do :; done"];

/// Docker asks the host's name server for a name that it does not know, which would carry the name
/// out. This one is on the container's own loopback, where nothing answers.
const NO_NAME_SERVER: &str = "127.0.0.53";

const MAX_CONTEXT_SIZE: ByteSize = ByteSize::gb(1);
const MAX_LENT_SIZE: ByteSize = ByteSize::gb(2);

/// Starts tasks' containers. It needs Docker, whatever the harnesses' sandbox is.
pub struct WorkContainerFactory {
    docker: DockerBackend,
    images: Mutex<HashMap<ImageSources, Arc<DockerImage>>>,
}

impl WorkContainerFactory {
    pub async fn open(settings: &SandboxSettings, owner: &str) -> Result<Self> {
        let daemon = DockerDaemon::connect(&settings.env).await.map_err(|cause| {
            Error::Input(format!("tasks with an environment need Docker, but {cause}"))
        })?;
        let docker = DockerBackend::open(daemon, settings, owner, &drop).await?;
        Ok(Self { docker, images: Mutex::default() })
    }

    pub async fn sweep(&self, owner: &str) -> Result<()> {
        self.docker.sweep(owner).await?;
        network::sweep(self.docker.daemon.api(), super::owner_filter(owner)).await
    }

    pub async fn network(&self) -> Result<PrivateNetwork> {
        PrivateNetwork::create(self.docker.daemon.api(), self.docker.labels()).await
    }

    /// Returns once the container is healthy.
    pub async fn start(
        &self,
        spec: &ContainerSpec,
        networks: ContainerNetworks<'_>,
        notice: Notice<'_>,
    ) -> Result<WorkContainer> {
        let image = self.image(spec, notice).await?;
        let usual = if spec.service.is_some() { "/" } else { "/app" };
        let workdir = spec.workdir.clone().or(image.workdir.clone()).unwrap_or(usual.into());
        let config = self.configure(spec, &image, &workdir, networks);
        let container = Container::create(self.docker.daemon.api(), config).await?;
        let needs_second = networks.private.is_some() && networks.has_internet;
        let container = WorkContainer::launch(container, workdir, needs_second).await?;
        if let Some((folder, place)) = spec.lent.as_ref().filter(|_| !self.can_mount()) {
            let files = ContainerFiles::read(folder, place, MAX_LENT_SIZE);
            let put = container.put(&files.or_cannot("read", folder)?).await;
            put.or_cannot("copy", folder)?;
        }
        container.when_healthy().await
    }

    /// A remote daemon has none of our files.
    fn can_mount(&self) -> bool {
        self.docker.daemon.is_local()
    }

    /// Each is found, pulled or built once.
    async fn image(&self, spec: &ContainerSpec, notice: Notice<'_>) -> Result<Arc<DockerImage>> {
        let (daemon, sources) = (&self.docker.daemon, spec.image_sources());
        let mut known = self.images.lock().await;
        if let Some(image) = known.get(&sources) {
            return Ok(Arc::clone(image));
        }
        let named = match &spec.image {
            Some(name) => Some(DockerImage::resolve(daemon, Some(name), notice).await),
            None => None,
        };
        let image = match (named, &spec.build) {
            (Some(Ok(image)), _) => image,
            (_, Some(build)) => {
                DockerImage::build(daemon, &context_of(build)?, build, notice).await?
            }
            (Some(Err(cause)), None) => return Err(cause),
            (None, None) => self.docker.image.clone(),
        };
        Ok(Arc::clone(known.entry(sources).or_insert(Arc::new(image))))
    }

    fn configure(
        &self,
        spec: &ContainerSpec,
        image: &DockerImage,
        workdir: &Path,
        networks: ContainerNetworks<'_>,
    ) -> ContainerCreateBody {
        let bare = [("PATH", system::PATH), ("HOME", system::TEMP), ("LANG", "C.UTF-8")];
        let bare = bare.into_iter().filter(|_| image.name == HOST_IMAGE);
        let own = spec.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let variables = BTreeMap::from_iter(bare.chain(own)).into_iter();
        let endpoint = networks.private.map(|(network, alias)| {
            let aliases = Some(vec![alias.to_owned()]);
            [(network.name.clone(), EndpointSettings { aliases, ..Default::default() })].into()
        });
        let attached = self.docker.attached(image);
        let health_check = spec.health_check.as_ref().map(HealthConfig::from);
        let common = ContainerCreateBody {
            env: Some(variables.map(|(name, value)| format!("{name}={value}")).collect()),
            working_dir: Some(workdir.display().to_string()),
            networking_config: Some(NetworkingConfig { endpoints_config: endpoint }),
            host_config: Some(self.host_config(spec, image, networks)),
            ..attached.clone()
        };
        match spec.service.clone() {
            Some(service) => ContainerCreateBody {
                entrypoint: service.entrypoint,
                cmd: service.command,
                user: service.user,
                healthcheck: health_check,
                ..common
            },
            None => ContainerCreateBody {
                // The image's entry point stays, as it may start what the task needs.
                cmd: Some(IDLE.map(String::from).into()),
                // Commands' output differs less between runs, so more calls come from the cache.
                hostname: Some("task".into()),
                healthcheck: health_check.or(attached.healthcheck),
                ..common
            },
        }
    }

    fn host_config(
        &self,
        spec: &ContainerSpec,
        image: &DockerImage,
        ContainerNetworks { private, has_internet }: ContainerNetworks<'_>,
    ) -> HostConfig {
        let work = Workload::Harness(&[]);
        let hardened = self.docker.hardening(work);
        let memory = spec.memory.and_then(|bytes| bytes.try_into().ok()).or(hardened.memory);
        let lend = |(folder, place): &(PathBuf, PathBuf)| Mount {
            target: Some(place.display().to_string()),
            ..super::read_only(folder.display().to_string())
        };
        let mut mounts = super::read_only_mounts(image, work);
        mounts.extend(spec.lent.iter().filter(|_| self.can_mount()).map(lend));
        let alone = if has_internet { INTERNET } else { NO_NETWORK };
        HostConfig {
            network_mode: Some(private.map_or(alone, |(network, _)| &network.name).into()),
            dns: (private.is_some() && !has_internet).then(|| vec![NO_NAME_SERVER.into()]),
            readonly_rootfs: Some(false),
            tmpfs: None,
            cap_add: Some(CAPABILITIES.map(String::from).into()),
            memory,
            memory_swap: memory,
            nano_cpus: self.docker.quota(spec.cpus.unwrap_or(self.docker.limits.cpus)),
            mounts: Some(mounts),
            ..hardened
        }
    }
}

fn context_of(ImageBuild { context, dockerfile, .. }: &ImageBuild) -> Result<ContainerFiles> {
    let ignored = DockerIgnore::of(context)?;
    let is_sent = |path: &Path| ignored.keeps(path) || path == Path::new(dockerfile);
    ContainerFiles::read_chosen(context, Path::new("/"), MAX_CONTEXT_SIZE, is_sent)
        .or_input(format_args!("cannot read {}", context.display()))
}
