//! The test. It runs in a process of its own, where no agent exists.

use super::{Cast, Host, Rig, gates, rig};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::history::{History, Standings, summarise};
use crate::store::{CandidateId, Run, Split, Stage, Stopped, Summary, looks};

/// Scores the final frontier and the seeds on the test tasks, as far as the
/// budget goes, and brings `summary.json` up to date.
pub async fn test(run: &Run, no_docker: bool, host: &Host) -> Result<Summary> {
    let _lock = run.lock().await?;
    let (manifest, history) = (run.manifest()?, History::load(run)?);
    let standings = Standings::load(run, &manifest, &history)?;
    let Some((winner, baseline)) = standings.winner().zip(standings.baseline()) else {
        return Err(Error::Input(format!(
            "run `{0}` has no winner to test yet; go on with `metaharness optimize --resume {0}`",
            run.name()
        )));
    };
    if manifest.tasks.get(&Split::Test).is_none_or(|&size| size == 0) {
        return Err(Error::Input(format!("run `{}` is of a single problem, which has no test", run.name())));
    }

    // The claim needs the first two, so they get the money first.
    let seeds = history.seeds().map(|seed| seed.candidate_id);
    let mut untested: Vec<CandidateId> = Vec::new();
    for id in [baseline, winner].into_iter().chain(standings.frontier()).chain(seeds) {
        let is_tested = standings.all.iter().any(|it| it.candidate_id == id && it.test.is_some());
        if !is_tested && !untested.contains(&id) {
            untested.push(id);
        }
    }
    let tested = async {
        let domain = Domain::load(&manifest.domain)?;
        let fixed = Cast::fixed(&domain.config, &manifest.settings.models, &host.env).await?;
        rig::refuse_changes(run, &manifest, &domain, fixed.as_ref())?;
        looks::record(manifest.test_hash(), &format!("run {}: {winner} against {baseline}", manifest.id))?;
        if untested.is_empty() {
            return Ok(());
        }
        let no_docker = no_docker || manifest.settings.no_docker;
        let rig = Rig::open(domain, fixed, no_docker, &manifest.id, host).await?;
        let bench = rig.bench_for(run, &manifest, host)?;
        let mut result = Ok(());
        for &id in &untested {
            result = gates::evaluate(&bench, run, history.get(id)?, Stage::Test).await.map(drop);
            if let Err(Error::Spent(cap)) = result {
                host.events.warn(format!("the {cap} ran out before the test of {id} was complete"));
            }
            if result.is_err() {
                break;
            }
        }
        bench.sandbox.sweep().await.and(result).or_else(|error| match error {
            Error::Spent(_) => Ok(()),
            other => Err(other),
        })
    };
    let tested = tested.await;
    // A run that was killed has no summary, and it was the operator who ended it.
    let (stopped, reason) = run.summary()?.map_or((Stopped::Operator, None), |it| (it.stopped, it.reason));
    let summary = summarise(run, stopped, reason).and_then(|it| run.save_summary(&it).map(|()| it));
    tested.and(summary)
}
