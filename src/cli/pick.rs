//! Naming a candidate of a run on the command line.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::history::Standings;
use crate::history::queries::Archive;
use crate::store::{CandidateId, Run};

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
