//! Builds `summary.json` from a run's files, so that any process gives the same one.

use std::collections::BTreeMap;

use super::caveats;
use super::claim::Significance;
use super::standings::Standings;
use crate::error::Result;
use crate::history::History;
use crate::model::Ledger;
use crate::store::{Run, StoredCode, looks};
use crate::types::{
    Candidate, CandidateId, Gain, MACRO_F1, Manifest, MarginClaim, SUMMARY_VERSION, Split,
    StopReason, Summary, TaskResults, VotingControl, sentences,
};

pub fn summarise(run: &Run, stopped: StopReason, reason: Option<String>) -> Result<Summary> {
    let (manifest, history) = (run.manifest()?, History::load(run)?);
    let standings = Standings::load(run, &manifest, &history)?;
    standings.refuse_incomplete(run)?;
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
    let (winners, baselines) = (tested(winner)?, tested(baseline)?);
    // A run that was copied here has left the count of its looks behind.
    let earlier_looks = run.summary().ok().flatten().map_or(0, |earlier| earlier.test_looks);
    let unmet = standings.unmet();
    let pair = winners.as_ref().zip(baselines.as_ref());
    let folder = |winner: &Candidate| match manifest.app.is_some() && winner.hash == manifest.app {
        true => run.history_path().join(StoredCode::APP),
        false => run.harness_path(winner),
    };
    let mut summary = Summary {
        version: SUMMARY_VERSION,
        run: run.name().to_owned(),
        stopped,
        reason,
        winner,
        winner_path: winner.map(|id| history.get(id).map(folder)).transpose()?,
        baseline,
        frontier: standings.frontier(),
        gain: pair.and_then(|(ours, theirs)| gain(ours, theirs, winner == baseline, &manifest)),
        margin: pair
            .filter(|_| winner != baseline)
            .and_then(|(ours, theirs)| MarginClaim::of(ours, theirs, &manifest)),
        control: control(run, winner, winners.as_ref())?,
        measures: winners.as_ref().map(TaskResults::measures).unwrap_or_default(),
        caveats: Vec::new(),
        candidates: standings.all,
        test_tasks: manifest.size(Split::Test),
        test_looks: looks::count(run.project(), manifest.test_hash())?.max(earlier_looks),
        spent: Ledger::read(&run.ledger_path())?,
        operator: run.orders()?,
    };
    let found = unmet.into_iter().chain(winners.as_ref().and_then(caveats::of_majority));
    summary.caveats = sentences(caveats::of_run(&summary, &manifest, found, run.visits()?));
    Ok(summary)
}

/// `None` unless this winner's control has run every test task.
fn control(
    run: &Run,
    winner: Option<CandidateId>,
    winners: Option<&TaskResults>,
) -> Result<Option<VotingControl>> {
    let plan = run.control()?.filter(|plan| Some(plan.winner) == winner);
    let Some((plan, winners)) = plan.zip(winners) else { return Ok(None) };
    let results = run.control_folder(&plan).results()?;
    let test = results.metrics().filter(|metrics| metrics.tasks == winners.tasks().len());
    Ok(test.zip(winners.difference(&results, "score")).map(|(test, lead)| VotingControl {
        votes: plan.votes,
        test,
        lead,
        beaten: Significance::of(&lead) == Significance::Better,
    }))
}

fn gain(
    winner: &TaskResults,
    baseline: &TaskResults,
    is_same: bool,
    manifest: &Manifest,
) -> Option<Gain> {
    let lead = winner.paired_diff(baseline, |task| Some(task.score))?;
    // A harness ties with itself for certain.
    let difference = |name: &str| match is_same && name == "score" {
        true => Some(lead.into()),
        false => winner.difference(baseline, name),
    };
    let names = manifest.objectives.keys().map(String::as_str).chain([MACRO_F1]);
    let objectives: BTreeMap<_, _> =
        names.filter_map(|name| Some((name.to_owned(), difference(name)?))).collect();
    let score = difference("score")?;
    Some(Gain {
        score,
        shown: Significance::of(&score) == Significance::Better,
        objectives,
        tasks: winner.tasks().len(),
        groups: lead.groups,
    })
}
