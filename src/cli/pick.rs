//! Naming a candidate of a run on the command line.

use std::path::Path;
use std::str::FromStr;

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::history::Standings;
use crate::history::queries::Archive;
use crate::store::{Candidate, CandidateId, Code, Run};

#[derive(Debug, Clone, Copy)]
pub enum Pick {
    Winner,
    /// The seed that the winner is measured against.
    Baseline,
    Numbered(CandidateId),
}

impl FromStr for Pick {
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

#[derive(clap::Args)]
pub struct InRun {
    /// The run [default: the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

impl InRun {
    pub fn open(&self) -> Result<(Run, Archive)> {
        let run = Run::find(self.run.as_deref())?;
        // A run of a later format is refused by name, not misread.
        run.manifest()?;
        let archive = Archive::open(&run.history_path())?;
        Ok((run, archive))
    }
}

impl Pick {
    /// In a live run, the winner is the one so far.
    pub fn resolve(self, run: &Run, archive: &Archive) -> Result<CandidateId> {
        if let Self::Numbered(id) = self {
            return Ok(id);
        }
        let manifest = run.manifest()?;
        let standings = Standings::recall(run, &manifest, archive.history())?;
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
pub fn candidate(name: Option<&str>, run: Option<&str>) -> Result<(Run, Candidate)> {
    let is_run = |name| run.is_none() && Run::find(Some(name)).is_ok();
    let (run, pick) = match name {
        None => (run, Pick::Winner),
        Some(name) if is_run(name) => (Some(name), Pick::Winner),
        Some(name) => match (name.rsplit_once(':'), name.parse()) {
            (Some((run, pick)), _) => {
                (Some(run), pick.parse().map_err(|how| Error::Input(format!("`{pick}`: {how}")))?)
            }
            (None, Ok(pick)) => (run, pick),
            (None, Err(_)) => (Some(name), Pick::Winner),
        },
    };
    let (run, archive) = InRun { run: run.map(str::to_owned) }.open()?;
    let candidate = archive.get(pick.resolve(&run, &archive)?)?.clone();
    match run.harness_path(&candidate).exists() {
        true => Ok((run, candidate)),
        false => {
            Err(Error::Input(format!("{} has no code yet; name another", candidate.candidate_id)))
        }
    }
}

/// Whether `name` is meant as a run or one of its candidates, and not as a path.
pub fn is_of_run(name: &str) -> bool {
    let run = name.rsplit_once(':').map_or(name, |(run, _)| run);
    let path = Path::new(name);
    (!path.exists() || path.join("run.json").exists())
        && (name.parse::<Pick>().is_ok() || Run::find(Some(run)).is_ok())
}

/// The code that `name` stands for: a path, a seed's folder name, or a run's candidate.
pub fn harness(name: &str, domain: &Domain) -> Result<Code> {
    let seed = domain.config.seeds.iter().find(|seed| seed.ends_with(name));
    match seed.filter(|_| !Path::new(name).exists()) {
        Some(seed) => domain.read_harness(&domain.folder.join(seed), &format!("the seed {name}")),
        None if is_of_run(name) => candidate(Some(name), None).and_then(|(run, it)| run.code(&it)),
        None => domain.read_harness(Path::new(name), "the harness"),
    }
}
