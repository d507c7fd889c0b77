//! The caveats that come of how a run is set up. Its manifest keeps them for its summary.

use std::collections::BTreeSet;
use std::path::Path;

use super::propose::Proposer;
use crate::config::Network;
use crate::domain::Domain;
use crate::evaluate::EvaluatorBuilder;
use crate::types::{Caveat, Exposure, Manifest, SandboxKind};

pub fn of_setup(builder: &EvaluatorBuilder, proposer: &dyn Proposer, binary: &Path) -> Vec<Caveat> {
    let EvaluatorBuilder { domain, sandbox, .. } = builder;
    let readable = sandbox.readable();
    let exposures = [
        (sandbox.description().kind == SandboxKind::None, Exposure::NoSandbox),
        (sandbox.description().has_network, Exposure::NoNetworkPolicy),
        (domain.tasks.are_within(&readable), Exposure::TasksInSystemFolder),
        (
            domain.is_bundled() && readable.iter().any(|folder| binary.starts_with(folder)),
            Exposure::BinaryInSystemFolder,
        ),
        (domain.config.environment.network > Network::None, Exposure::ContainerNetwork),
    ];
    let exposures = exposures.into_iter().filter_map(|(applies, by)| applies.then_some(by));
    let exposures: BTreeSet<_> = exposures.chain(proposer.exposures(domain)).collect();
    let reported = domain.scorer.traits().is_self_reported.then_some(Caveat::SelfReportedScore);
    exposures
        .into_iter()
        .map(|by| Caveat::Exposed { by })
        .chain(reported)
        .chain(domain.shared_inputs())
        .collect()
}

/// A run keeps to its own copies of the seeds.
pub fn of_edited_seeds(manifest: &Manifest, domain: &Domain) -> Option<Caveat> {
    let hashes =
        domain.seeds().map(|seeds| Vec::from_iter(seeds.iter().map(|(_, code)| code.hash())));
    (manifest.settings.from.is_none() && hashes.as_ref() != Ok(&manifest.seeds))
        .then_some(Caveat::SeedEdited)
}
