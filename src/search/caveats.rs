//! The caveats that come of how a run is set up. Its manifest keeps them for its summary.

use std::path::PathBuf;

use super::Rig;
use super::propose::Equipment;
use crate::domain::{Domain, Method, Network};
use crate::sandbox::Kind;
use crate::store::{Code, DomainSource, Manifest, Split};
use crate::text;

const UNPROTECTED: &str = "The held-out set was not protected";

pub fn of(rig: &Rig, equipment: &Equipment) -> Vec<String> {
    let tasks = &rig.domain.tasks;
    let holds_tasks = |folders: Vec<PathBuf>| {
        tasks.secret_files().iter().any(|file| folders.iter().any(|it| file.starts_with(it)))
    };
    let is_outside = matches!(equipment, Equipment::Command(..));
    let is_bundled = matches!(rig.domain.source, DomainSource::Bundled(_));
    let jail = equipment.jail();
    let exposures = [
        (rig.sandbox.description().kind == Kind::None, "harnesses ran with no sandbox"),
        (
            rig.sandbox.description().has_network,
            "the cluster enforces no NetworkPolicy on the harnesses' Pods",
        ),
        (
            holds_tasks(rig.sandbox.readable())
                || jail.is_some_and(|it| holds_tasks(it.readable())),
            "the task files are in a system folder, which sandboxed code can read",
        ),
        (
            is_outside && jail.is_some_and(|jail| !jail.is_enforced()),
            "no jail could be set up here for the proposer's command",
        ),
        (matches!(equipment, Equipment::Person), "a manual proposer can read any file"),
        (is_outside && is_bundled, "the proposer's command can read this binary's bundled tasks"),
        (
            is_bundled
                && std::env::current_exe().is_ok_and(|binary| {
                    rig.sandbox.readable().iter().any(|it| binary.starts_with(it))
                }),
            "this binary and its bundled tasks are in a system folder, which sandboxed code can read",
        ),
        (
            rig.domain.config.environment.network > Network::None,
            "code in the tasks' containers had the network, where public solutions can be found",
        ),
    ];
    let exposures = exposures.into_iter().filter(|(applies, _)| *applies);
    let mut caveats: Vec<_> = exposures.map(|(_, why)| format!("{UNPROTECTED}: {why}.")).collect();

    if matches!(rig.domain.evaluator.method, Method::Reported) {
        caveats.push(
            "The score was not protected: the harness reports it, and a candidate could tamper with that. \
             Read the winner's diff before you trust it."
                .to_owned(),
        );
    }
    caveats.extend(overlaps(&rig.domain));
    caveats
}

/// A run keeps to its own copies of the seeds.
pub fn of_edited_seeds(manifest: &Manifest, domain: &Domain) -> Option<String> {
    let hashes =
        domain.seeds().map(|seeds| Vec::from_iter(seeds.iter().map(|(_, code)| code.hash())));
    (manifest.settings.from.is_none() && hashes.as_ref() != Ok(&manifest.seeds)).then(|| {
        "A seed has changed since this run began. The run goes on from its own copy, and measures its \
         gain against that; start a new run to use the edit."
            .to_owned()
    })
}

/// Too few to be refused, or else allowed by the user.
pub fn of_answers_held<'a>(
    domain: &'a Domain,
    harnesses: impl Iterator<Item = (&'a str, &'a Code)>,
) -> Vec<String> {
    let seeds = harnesses.map(|(name, code)| (format!("The harness {name} holds"), code));
    let describe = |(subject, files): (String, _)| match domain.answers_in(files) {
        Ok((0, _)) => None,
        Ok((count, name)) => Some(format!(
            "{subject} {} and the answers, in {name}, so held-out scores may be too high.",
            text::count(count, "held-out task")
        )),
        Err(name) => {
            Some(format!("{subject} {name}, which could not be searched for held-out answers."))
        }
    };
    seeds
        .chain([("The resources hold".to_owned(), &domain.resources)])
        .filter_map(describe)
        .collect()
}

pub fn overlaps(domain: &Domain) -> Vec<String> {
    let (tasks, mut caveats) = (&domain.tasks, Vec::new());
    // A single problem is its own validation, by design.
    for split in
        [Split::Validation, Split::Test].into_iter().filter(|_| domain.config.tasks.is_some())
    {
        let earlier: Vec<_> = Split::ALL.into_iter().filter(|&other| other < split).collect();
        if let shared @ 1.. = tasks.overlap(split, &earlier) {
            caveats.push(format!(
                "The {split} split shares {} with an earlier split, so its scores may be too high.",
                text::count(shared, "input")
            ));
        }
    }
    caveats
}
