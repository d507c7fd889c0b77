//! The test. It runs in a process of its own, where no agent exists.

use super::{Cast, Host, Rig, gates, rig};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::Bench;
use crate::history::{History, Standings, Status};
use crate::results::summarise;
use crate::store::{Candidate, Run, SCORING_REVISION, Split, Stage, Stopped, Summary, looks};

/// Scores the final frontier and the seeds on the test tasks, as far as the
/// budget goes, and brings `summary.json` up to date.
pub async fn test(run: &Run, no_docker: bool, host: &Host) -> Result<Summary> {
    let _lock = run.lock().await?;
    run.recover()?.into_iter().for_each(|note| host.events.warn(note));
    let (mut manifest, history) = (run.manifest()?, History::load(run)?);
    let standings = Standings::load(run, &manifest, &history)?;
    standings.refuse_incomplete(run)?;
    let Some((winner, baseline)) = standings.winner().zip(standings.baseline()) else {
        return Err(Error::Input(format!(
            "run `{0}` has no winner to test yet; go on with `metaharness optimize --resume {0}`",
            run.name()
        )));
    };
    if manifest.size(Split::Test) == 0 {
        return Err(Error::Input(format!(
            "run `{}` is of a single problem, which has no test",
            run.name()
        )));
    }

    let domain = Domain::for_run(&manifest.domain, &manifest)?;
    let fixed = Cast::fixed(&domain.config, &manifest.settings.models, &host.env).await?;
    rig::refuse_changes(run, &manifest, &domain, fixed.as_ref())?;

    // The claim needs the first two, so they get the money first.
    let seeds = history.seeds().map(|seed| seed.candidate_id);
    let mut untested = Vec::new();
    for id in [baseline, winner].into_iter().chain(standings.frontier()).chain(seeds) {
        let is_tested = standings.all.iter().any(|it| it.candidate_id == id && it.test.is_some());
        if !is_tested && !untested.contains(&history.get(id)?) {
            untested.push(history.get(id)?);
        }
    }
    // Before the look is counted.
    untested.iter().try_for_each(|candidate| run.code(candidate).map(drop))?;
    if manifest.scoring_revision != SCORING_REVISION {
        manifest.scoring_revision = SCORING_REVISION;
        run.save_manifest(&manifest)?;
    }
    let look = format!("run {}: {winner} against {baseline}", manifest.id);
    looks::record(manifest.test_hash(), &look)?;
    let mut tested = Ok(());
    if !untested.is_empty() {
        let no_docker = no_docker || manifest.settings.no_docker;
        let judges = Cast::judges(&domain.config, &manifest.settings.models, &host.env).await?;
        let rig = Rig::open(domain, fixed, no_docker, &manifest.id, host).await?;
        let bench = rig.judged_by(&judges, host).await?.bench_for(run, &manifest, host)?;
        tested = host.brake.guard(score(&bench, run, &untested)).await;
        let _ = bench.sweep().await;
    }

    // A run that was killed never said why it stopped: the operator ended it.
    let Status { stopped, reason, .. } = Status::of(run)?;
    let summary = match &tested {
        Err(Error::Fault(fault)) => summarise(run, Stopped::Fault, Some(fault.clone())),
        _ => summarise(run, stopped.unwrap_or(Stopped::Operator), reason),
    };
    tested.and(summary.and_then(|summary| run.save_summary(&summary).map(|()| summary)))
}

async fn score(bench: &Bench, run: &Run, candidates: &[&Candidate]) -> Result<()> {
    for candidate in candidates {
        match gates::evaluate(bench, run, candidate, Stage::Test).await {
            Err(spent @ Error::Spent(_)) => {
                bench.meter.events.warn(format!(
                    "{} is not tested in full, because {spent}; resume with a higher one to finish",
                    candidate.candidate_id
                ));
                break;
            }
            other => drop(other?),
        }
    }
    Ok(())
}
