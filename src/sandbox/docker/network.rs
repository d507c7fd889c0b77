//! A network that joins one task's containers to each other, and to nothing else.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use bollard::errors::Error as ApiError;
use bollard::models::{Ipam, IpamConfig, NetworkCreateRequest};
use bollard::query_parameters::ListNetworksOptions;
use tokio::runtime;

use super::container::{NOT_FOUND, status_of};
use crate::error::{ErrorContext, Result};

/// Docker's own pools hold about 30 networks. These 2,048 come from the range that is set aside for
/// benchmarks, 198.18.0.0/15, which no service uses.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
const SUBNETS: u32 = 2048;
const PREFIX_LEN: u32 = 26;

/// A subnet may be taken, and a network's containers may still be going.
const ATTEMPTS: usize = 20;
const BETWEEN_REMOVALS: Duration = Duration::from_millis(500);

/// Without this, the host has an address on the network, and its servers can be reached there.
const NO_HOST_ADDRESS: &str = "com.docker.network.bridge.inhibit_ipv4";

pub struct PrivateNetwork {
    api: bollard::Docker,
    pub(super) name: String,
}

/// What a container is joined to.
#[derive(Clone, Copy, Default)]
pub struct ContainerNetworks<'a> {
    /// With the name by which the others there find it.
    pub private: Option<(&'a PrivateNetwork, &'a str)>,
    pub has_internet: bool,
}

impl PrivateNetwork {
    pub(super) async fn create(
        api: &bollard::Docker,
        labels: HashMap<String, String>,
    ) -> Result<Self> {
        let name = format!("metaharness-{:016x}", fastrand::u64(..));
        let create = || {
            let start = FIRST_ADDRESS.to_bits() + (fastrand::u32(..SUBNETS) << (32 - PREFIX_LEN));
            let subnet = Some(format!("{}/{PREFIX_LEN}", Ipv4Addr::from_bits(start)));
            let config = Some(vec![IpamConfig { subnet, ..Default::default() }]);
            api.create_network(NetworkCreateRequest {
                name: name.clone(),
                driver: Some("bridge".into()),
                internal: Some(true),
                ipam: Some(Ipam { config, ..Default::default() }),
                options: Some([(NO_HOST_ADDRESS.into(), "true".into())].into()),
                labels: Some(labels.clone()),
                ..Default::default()
            })
        };
        let mut created = create().await;
        for _ in 1..ATTEMPTS {
            if created.as_ref().is_err_and(|cause| cause.to_string().contains("overlap")) {
                created = create().await;
            }
        }
        created.or_fault("Docker cannot create a network for a task's services")?;
        Ok(Self { api: api.clone(), name })
    }
}

impl Drop for PrivateNetwork {
    fn drop(&mut self) {
        if let Ok(runtime) = runtime::Handle::try_current() {
            // If the runtime ends before this does, the sweep does its work.
            let (api, name) = (self.api.clone(), self.name.clone());
            runtime.spawn(async move { remove(&api, &name).await });
        }
    }
}

/// Removes the networks that have this label, once their containers are gone.
pub(super) async fn sweep(api: &bollard::Docker, label: String) -> Result<()> {
    let options = ListNetworksOptions { filters: Some([("label".into(), vec![label])].into()) };
    let listed =
        api.list_networks(Some(options)).await.or_fault("cannot list this run's networks")?;
    for id in listed.iter().filter_map(|network| network.id.as_deref()) {
        remove(api, id).await.or_fault(format_args!("cannot remove network {id}"))?;
    }
    Ok(())
}

async fn remove(api: &bollard::Docker, name: &str) -> Result<(), ApiError> {
    let remove = async || match api.remove_network(name).await {
        Err(error) if status_of(&error) == Some(NOT_FOUND) => Ok(()),
        result => result,
    };
    for _ in 1..ATTEMPTS {
        if remove().await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(BETWEEN_REMOVALS).await;
    }
    remove().await
}
