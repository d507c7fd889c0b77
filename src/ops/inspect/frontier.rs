//! `frontier`: the verified candidates that no other beats on every objective.

use serde::Serialize;

use crate::error::Result;
use crate::history::History;
use crate::results::Standings;
use crate::runtime::Project;
use crate::store::Run;
use crate::types::{Objectives, Standing};

#[derive(Serialize)]
pub struct FrontierMember {
    #[serde(flatten)]
    pub standing: Standing,
    pub winner: bool,
    pub proposal: String,
}

pub struct Frontier {
    pub run: String,
    pub objectives: Objectives,
    /// Best first.
    pub members: Vec<FrontierMember>,
    /// Every candidate of the run.
    pub all: Vec<Standing>,
}

pub fn frontier(project: &Project, run: Option<&str>) -> Result<Frontier> {
    let run = Run::find(project, run)?;
    let (manifest, history) = (run.manifest()?, History::load(&run)?);
    let standings = Standings::recall(&run, &manifest, &history)?;
    let winner = standings.winner();
    let member = |id| {
        let standing = standings.all.iter().find(|standing| standing.candidate_id == id)?.clone();
        Some(FrontierMember {
            standing,
            winner: winner == Some(id),
            proposal: history.get(id).ok()?.proposal.clone(),
        })
    };
    let members = standings.frontier().into_iter().filter_map(member).collect();
    Ok(Frontier {
        run: run.name().to_owned(),
        members,
        all: standings.all,
        objectives: manifest.objectives,
    })
}
