//! What the names that a user gives stand for: a domain, a run, a candidate or a harness.

use std::str::FromStr;

use super::session::NamedHarness;
use crate::config::DOMAIN_FILE;
use crate::domain::{Domain, app, locate};
use crate::error::{Error, Result};
use crate::history::HistoryFolder;
use crate::results::Standings;
use crate::runtime::{AppContext, Project};
use crate::store::{FileTree, Git, Run};
use crate::types::{Candidate, CandidateId, DomainSource};

#[derive(Debug, Clone, Copy)]
pub enum CandidateName {
    Winner,
    /// The seed that the winner is measured against.
    Baseline,
    Numbered(CandidateId),
}

impl FromStr for CandidateName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "winner" => Ok(Self::Winner),
            "baseline" => Ok(Self::Baseline),
            _ => text
                .parse()
                .map(Self::Numbered)
                .map_err(|_| "write candidate-4, 4, `winner` or `baseline`; name a run with --run"),
        }
    }
}

/// What `--domain` means; without it, the file in the project, or else the demonstration.
pub fn locate_domain(context: &AppContext, flag: Option<&str>) -> Result<DomainSource> {
    let source = locate(&context.project, flag)?;
    if let (None, DomainSource::Bundled(name)) = (flag, &source) {
        context.events.notice(format!(
            "There is no {DOMAIN_FILE} here, so this is a demonstration, on the bundled `{name}` domain. \
             For a job of your own, run `metaharness init FILE`."
        ));
    }
    Ok(source)
}

/// The run of this name, or else the latest, with its history.
pub fn open_run(project: &Project, name: Option<&str>) -> Result<(Run, HistoryFolder)> {
    let run = Run::find(project, name)?;
    // A run of a later format is refused by name, not misread.
    run.manifest()?;
    let history = HistoryFolder::open(&run.history_path())?;
    Ok((run, history))
}

/// The same, and one of its candidates.
pub fn open_candidate(
    project: &Project,
    run: Option<&str>,
    name: CandidateName,
) -> Result<(Run, HistoryFolder, Candidate)> {
    let (run, history) = open_run(project, run)?;
    let candidate = history.get(name.resolve(&run, &history)?)?.clone();
    Ok((run, history, candidate))
}

impl CandidateName {
    /// In a live run, the winner is the one so far.
    pub fn resolve(self, run: &Run, history: &HistoryFolder) -> Result<CandidateId> {
        if let Self::Numbered(id) = self {
            return Ok(id);
        }
        let manifest = run.manifest()?;
        let standings = Standings::recall(run, &manifest, history.history())?;
        let found = if let Self::Winner = self { standings.winner() } else { standings.baseline() };
        found.ok_or_else(|| {
            Error::Input(format!(
                "run `{}` has no seed scored in full, so no winner yet; name a candidate, such as 0",
                run.name()
            ))
        })
    }
}

/// What `RUN`, `RUN:CANDIDATE` or `CANDIDATE` stands for: by default the winner, of the latest run.
pub fn find_candidate(
    project: &Project,
    name: Option<&str>,
    run: Option<&str>,
) -> Result<(Run, Candidate)> {
    let is_run = |name| run.is_none() && Run::find(project, Some(name)).is_ok();
    let (run, pick) = match name {
        None => (run, CandidateName::Winner),
        Some(name) if is_run(name) => (Some(name), CandidateName::Winner),
        Some(name) => match (name.rsplit_once(':'), name.parse()) {
            (Some((run, pick)), _) => {
                (Some(run), pick.parse().map_err(|how| Error::Input(format!("`{pick}`: {how}")))?)
            }
            (None, Ok(pick)) => (run, pick),
            (None, Err(_)) => (Some(name), CandidateName::Winner),
        },
    };
    let (run, _, candidate) = open_candidate(project, run, pick)?;
    match run.harness_path(&candidate).exists() {
        true => Ok((run, candidate)),
        false => {
            Err(Error::Input(format!("{} has no code yet; name another", candidate.candidate_id)))
        }
    }
}

/// Whether `name` is meant as a run or one of its candidates, and not as a path.
pub fn is_of_run(project: &Project, name: &str) -> bool {
    let run = name.rsplit_once(':').map_or(name, |(run, _)| run);
    let path = project.path(name);
    (!path.exists() || path.join("run.json").exists())
        && (name.parse::<CandidateName>().is_ok() || Run::find(project, Some(run)).is_ok())
}

/// With no names, the app or the first seed.
pub(super) fn find_harnesses(
    project: &Project,
    names: &[String],
    domain: &Domain,
) -> Result<Vec<NamedHarness>> {
    let find = |name: &String| Ok((name.clone(), find_harness(project, name, domain)?));
    let found = match names {
        [] => Vec::from_iter(domain.seeds()?.into_iter().take(1)),
        _ => names.iter().map(find).collect::<Result<_>>()?,
    };
    Ok(found.into_iter().map(|(name, code)| NamedHarness::new(name, code)).collect())
}

/// The code that `name` stands for: the app, a path, a seed's folder name, a run's candidate, or a git
/// revision, which `git:` may lead.
fn find_harness(project: &Project, name: &str, domain: &Domain) -> Result<FileTree> {
    if name == app::SEED_NAME
        && let Some(app) = domain.app_files()?
    {
        return Ok(app.files.clone());
    }
    let (is_path, marked) = (project.path(name).exists(), name.strip_prefix("git:"));
    let commit = || Git::at(&domain.app_folder().ok()?).commit_named(marked.unwrap_or(name));
    match domain.config.seeds.iter().find(|seed| seed.ends_with(name)).filter(|_| !is_path) {
        Some(seed) => domain.read_harness(&domain.folder.join(seed), &format!("the seed {name}")),
        None if is_of_run(project, name) => find_candidate(project, Some(name), None)
            .and_then(|(run, candidate)| run.code(&candidate)),
        None if is_path => domain.read_harness(&project.path(name), "the harness"),
        None => match commit() {
            Some(commit) => domain.read_revision(&commit, &format!("the seed at {name}")),
            None => Err(Error::Input(format!(
                "cannot find the harness at {name}: it is no path, seed, run or git revision here"
            ))),
        },
    }
}
