//! The caveats that come of how a run is set up. Its manifest keeps them for its summary.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::{ModelRoles, NetworkAccess};
use crate::dataset::TasksConfig;
use crate::domain::Domain;
use crate::sandbox::Sandbox;
use crate::types::{Caveat, HeldOutExposure, Manifest, SandboxKind};

/// `by_proposer` are the ways in which the proposer, if there is one, could reach held-out tasks.
pub fn setup_caveats(
    domain: &Domain,
    models: &ModelRoles,
    sandbox: &Sandbox,
    binary: &Path,
    by_proposer: Vec<HeldOutExposure>,
) -> Vec<Caveat> {
    let readable = sandbox.readable();
    let exposures = [
        (sandbox.description().kind == SandboxKind::None, HeldOutExposure::NoSandbox),
        (sandbox.description().has_network, HeldOutExposure::NoNetworkPolicy),
        (domain.tasks.are_within(&readable), HeldOutExposure::TasksInSystemFolder),
        (
            domain.is_bundled() && readable.iter().any(|folder| binary.starts_with(folder)),
            HeldOutExposure::BinaryInSystemFolder,
        ),
        (
            domain.config.environment.network > NetworkAccess::None,
            HeldOutExposure::ContainerNetwork,
        ),
    ];
    let exposures = exposures.into_iter().filter_map(|(applies, by)| applies.then_some(by));
    let exposures: BTreeSet<_> = exposures.chain(by_proposer).collect();
    let reported = domain.scorer.properties().is_self_reported.then_some(Caveat::SelfReportedScore);
    let is_logged = domain.config.tasks.as_ref().is_some_and(TasksConfig::expects_logged_replies);
    let is_any_paid = models.for_harnesses().any(|spec| spec.is_paid());
    let assumed_free = models.for_harnesses().filter(|spec| is_any_paid && spec.is_assumed_free);
    let assumed_free = BTreeSet::from_iter(assumed_free.map(|spec| spec.name.clone())).into_iter();
    exposures
        .into_iter()
        .map(|by| Caveat::Exposed { by })
        .chain(reported)
        .chain(is_logged.then_some(Caveat::Agreement))
        .chain(assumed_free.map(|model| Caveat::AssumedFree { model }))
        .chain(domain.shared_inputs())
        .collect()
}

/// A run keeps to its own copies of the seeds.
pub fn of_edited_seeds(manifest: &Manifest, domain: &Domain) -> Option<Caveat> {
    let hashes =
        domain.seeds().map(|seeds| Vec::from_iter(seeds.iter().map(|(_, code)| code.hash())));
    (manifest.options.from.is_none() && hashes.as_ref() != Ok(&manifest.seeds))
        .then_some(Caveat::SeedEdited)
}
