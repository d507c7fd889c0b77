//! What a task's container can reach: its services, its allowed hosts, or the network.
//!
//! A task with services or allowed hosts has a private network. Allowed hosts are reached through a
//! proxy, whose container is the only one there with a way out.

use std::collections::BTreeMap;
use std::time::Duration;

use super::TaskContainers;
use crate::config::NetworkAccess;
use crate::dataset::{MAIN_SERVICE, PhaseNetwork, TaskFolder, TaskPhase};
use crate::error::Result;
use crate::sandbox::{
    ContainerNetworks, ContainerSpec, HealthCheck, PrivateNetwork, ServiceProcess, WorkContainer,
    python_command,
};

/// As `python/metaharness/_runner/egress.py` serves it.
const PROXY_NAME: &str = "allowed-hosts";
const PROXY_PORT: u16 = 3128;

/// They run from before the work until after the tests, which may ask what became of them.
#[derive(Default)]
pub struct RunningServices {
    _containers: Vec<WorkContainer>,
    network: Option<PrivateNetwork>,
}

/// The way out that the work has, or the tests.
pub struct PhaseAccess {
    pub has_internet: bool,
    /// For each command: the task's own, and those that lead to the proxy.
    pub variables: BTreeMap<String, String>,
    proxy: Option<WorkContainer>,
}

impl RunningServices {
    pub fn networks(&self, access: &PhaseAccess) -> ContainerNetworks<'_> {
        self.networks_for(MAIN_SERVICE, access.has_internet)
    }

    fn networks_for<'a>(&'a self, name: &'a str, has_internet: bool) -> ContainerNetworks<'a> {
        ContainerNetworks { private: self.network.as_ref().map(|it| (it, name)), has_internet }
    }
}

impl PhaseAccess {
    pub async fn close(self) {
        if let Some(proxy) = self.proxy {
            proxy.remove().await;
        }
    }
}

impl TaskContainers {
    pub(super) async fn start_services(&self, task: &TaskFolder) -> Result<RunningServices> {
        let reaches = [self.reach_of_work(task), self.reach_of_tests(task)];
        let has_proxy = reaches.iter().any(|reach| matches!(reach, PhaseNetwork::Only(_)));
        if task.services.is_empty() && !has_proxy {
            return Ok(RunningServices::default());
        }
        let network = Some(self.environments.network().await?);
        let (bare, mut containers) =
            (RunningServices { network, _containers: Vec::new() }, Vec::new());
        for (name, spec) in &task.services {
            // A harness could go out through a service, so they have no more than it has.
            let networks = bare.networks_for(name, *self.reach_of_work(task) == PhaseNetwork::Open);
            let what = format!("the service {name} of {}", task.path.display());
            containers.push(self.start(spec, networks, &what).await?);
        }
        Ok(RunningServices { _containers: containers, ..bare })
    }

    pub(super) async fn access_of_work(
        &self,
        task: &TaskFolder,
        services: &RunningServices,
    ) -> Result<PhaseAccess> {
        self.open_access(task, &task.work, self.reach_of_work(task), services).await
    }

    pub(super) async fn access_of_tests(
        &self,
        task: &TaskFolder,
        services: &RunningServices,
    ) -> Result<PhaseAccess> {
        self.open_access(task, &task.tests, self.reach_of_tests(task), services).await
    }

    fn reach_of_work<'a>(&self, task: &'a TaskFolder) -> &'a PhaseNetwork {
        if self.tests.network == NetworkAccess::All {
            &task.work.network
        } else {
            &PhaseNetwork::Closed
        }
    }

    fn reach_of_tests<'a>(&self, task: &'a TaskFolder) -> &'a PhaseNetwork {
        if self.tests.network >= NetworkAccess::Tests {
            &task.tests.network
        } else {
            &PhaseNetwork::Closed
        }
    }

    async fn open_access(
        &self,
        task: &TaskFolder,
        phase: &TaskPhase,
        reach: &PhaseNetwork,
        services: &RunningServices,
    ) -> Result<PhaseAccess> {
        let (mut variables, has_internet) = (phase.variables.clone(), *reach == PhaseNetwork::Open);
        let PhaseNetwork::Only(hosts) = reach else {
            return Ok(PhaseAccess { has_internet, variables, proxy: None });
        };
        let networks = services.networks_for(PROXY_NAME, true);
        let proxy =
            self.start(&proxy_for(hosts), networks, "the proxy to a task's allowed hosts").await?;
        let near = task.services.iter().map(|(name, _)| name.as_str());
        let near = Vec::from_iter(near.chain([MAIN_SERVICE, "localhost", "127.0.0.1"])).join(",");
        let address = format!("http://{PROXY_NAME}:{PROXY_PORT}");
        for (name, value) in
            [("http_proxy", &address), ("https_proxy", &address), ("no_proxy", &near)]
        {
            variables
                .extend([name.to_owned(), name.to_uppercase()].map(|name| (name, value.clone())));
        }
        Ok(PhaseAccess { has_internet, variables, proxy: Some(proxy) })
    }
}

fn proxy_for(hosts: &[String]) -> ContainerSpec {
    let listens = format!("exec 3<> /dev/tcp/127.0.0.1/{PROXY_PORT}");
    ContainerSpec {
        workdir: Some("/tmp".into()),
        variables: [("ALLOWED_HOSTS".to_owned(), hosts.join(" "))].into(),
        service: Some(ServiceProcess {
            entrypoint: Some(python_command("egress")),
            ..ServiceProcess::default()
        }),
        health_check: Some(HealthCheck {
            test: ["CMD", "bash", "-c", &listens].map(String::from).into(),
            interval: Duration::from_secs(1),
            timeout: Duration::from_secs(30),
            start_period: Duration::from_secs(120),
            retries: 1,
        }),
        ..ContainerSpec::default()
    }
}
