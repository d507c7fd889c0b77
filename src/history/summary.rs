//! Builds `summary.json` from a run's files, so that any process gives the same one.

use std::collections::BTreeMap;

use super::{History, Standings};
use crate::error::Result;
use crate::model::Ledger;
use crate::store::{
    CandidateId, Difference, FORMAT_VERSION, Gain, Manifest, Results, Run, Split, Stopped, Summary,
    looks,
};

pub fn summarise(run: &Run, stopped: Stopped, reason: Option<String>) -> Result<Summary> {
    let (manifest, history) = (run.manifest()?, History::load(run)?);
    let standings = Standings::load(run, &manifest, &history)?;
    let (winner, baseline) = (standings.winner(), standings.baseline());
    let tested = |id: Option<CandidateId>| {
        let finished = standings
            .all
            .iter()
            .find(|standing| Some(standing.candidate_id) == id && standing.test.is_some());
        finished
            .map(|standing| {
                run.results_folder(history.get(standing.candidate_id)?, Split::Test).results()
            })
            .transpose()
    };
    Ok(Summary {
        version: FORMAT_VERSION,
        run: run.name().to_owned(),
        stopped,
        reason,
        winner,
        winner_path: winner
            .map(|id| history.get(id).map(|winner| run.harness_path(winner)))
            .transpose()?,
        baseline,
        frontier: standings.frontier(),
        gain: tested(winner)?
            .zip(tested(baseline)?)
            .and_then(|(winner, baseline)| gain(&winner, &baseline, &manifest)),
        candidates: standings.all,
        test_tasks: manifest.size(Split::Test),
        test_looks: looks::count(manifest.test_hash())?,
        spent: Ledger::read(&run.ledger_path())?,
        caveats: manifest.caveats.clone(),
        operator: run.orders()?,
    })
}

fn gain(winner: &Results, baseline: &Results, manifest: &Manifest) -> Option<Gain> {
    let lead = |name: &str| winner.lead_over(baseline, |task| task.figure(name));
    let objectives: BTreeMap<_, _> = manifest
        .objectives
        .keys()
        .filter_map(|name| Some((name.clone(), Difference::from(lead(name)?))))
        .collect();
    let score = lead("score")?;
    Some(Gain {
        score: score.into(),
        shown: score.interval().is_some_and(|(low, _)| low > 0.0),
        objectives,
        tasks: winner.tasks().len(),
        groups: score.groups,
    })
}
