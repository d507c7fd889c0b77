//! `test`: the held-out test. `optimize` runs it in a process of its own, where no agent exists.

use super::report::refresh_report;
use crate::config::Settings;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::{EvalJob, EvaluatorBuilder};
use crate::history::History;
use crate::results::{RunStatus, Standings, summarise};
use crate::runtime::AppContext;
use crate::search::{CandidateRunner, RunRecord, refuse_changes};
use crate::store::{Run, looks};
use crate::types::{
    Budget, Candidate, RunOptions, SCORING_REVISION, Split, Stage, StopReason, Summary,
};

/// Scores the final frontier and the seeds on the test tasks, as far as the
/// budget goes, and brings `summary.json` up to date.
pub async fn test(
    context: &AppContext,
    run: &Run,
    no_docker: bool,
    control: bool,
) -> Result<Summary> {
    let tested = test_locked(context, run, no_docker, control).await;
    refresh_report(run, &context.events);
    tested
}

async fn test_locked(
    context: &AppContext,
    run: &Run,
    no_docker: bool,
    control: bool,
) -> Result<Summary> {
    let lock = run.lock().await?;
    run.recover()?.into_iter().for_each(|note| context.events.warn(note));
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

    let mut domain = Domain::for_run(&context.project, &manifest.domain, &manifest)?;
    // The run's ledger has its own cap.
    let no_docker = no_docker || manifest.options.no_docker;
    let options = RunOptions { no_docker, budget: Budget::None, ..manifest.options.clone() };
    let settings = Settings::for_scoring(&domain.config, options, &context.env).await?;
    domain.weigh_dollars_if_prices_differ(&settings.models);
    refuse_changes(run, &manifest, &domain, &settings.models)?;

    // The claim needs the first two, so they get the money first.
    let seeds = history.seeds().map(|seed| seed.candidate_id);
    let mut untested = Vec::new();
    for id in [baseline, winner].into_iter().chain(standings.frontier()).chain(seeds) {
        let is_tested = standings
            .all
            .iter()
            .any(|standing| standing.candidate_id == id && standing.test.is_some());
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
    looks::record(&context.project, manifest.test_hash(), &look)?;
    let (record, mut tested) = (&RunRecord::open(run.clone(), manifest, lock, context)?, Ok(()));
    let has_control = (control || record.manifest.options.control) && winner != baseline;
    if !untested.is_empty() || has_control {
        let builder =
            EvaluatorBuilder::open(domain, &settings, [].into_iter(), &record.manifest.id, context);
        let evaluator = &record.evaluator(builder.await?)?;
        let runner = CandidateRunner { record, evaluator };
        let score_all = async {
            let is_tested = score(runner, &untested).await?;
            if has_control && is_tested {
                super::control::score(runner, history.get(winner)?, history.get(baseline)?).await?;
            }
            if is_tested && record.is_race() && winner != baseline {
                run_examples(runner, history.get(winner)?, history.get(baseline)?).await?;
            }
            Ok(())
        };
        tested = context.control.guard(score_all).await;
        let _ = evaluator.sweep().await;
    }

    // A run that was killed never said why it stopped: the operator ended it.
    let RunStatus { stopped, reason, .. } = RunStatus::of(run)?;
    let summary = match &tested {
        Err(Error::Fault(fault)) => summarise(run, StopReason::Fault, Some(fault.clone())),
        _ => summarise(run, stopped.unwrap_or(StopReason::Operator), reason),
    };
    tested.and(summary.and_then(|summary| run.save_summary(&summary).map(|()| summary)))
}

/// After a race, the winner and the baseline may have no search task in common for the report to show.
async fn run_examples(
    runner: CandidateRunner<'_>,
    winner: &Candidate,
    baseline: &Candidate,
) -> Result<()> {
    const EXAMPLES: usize = 10;
    let CandidateRunner { record, evaluator } = runner;
    let (ours, theirs) =
        (record.results(winner, Split::Search)?, record.results(baseline, Split::Search)?);
    let mut tasks = evaluator.domain.tasks.shuffled(Split::Search);
    tasks.retain(|task| theirs.has(&task.id) && !ours.has(&task.id));
    tasks.truncate(EXAMPLES.saturating_sub(ours.pairs(&theirs).count()));
    if tasks.is_empty() || evaluator.domain.has_environments() {
        return Ok(());
    }
    let job = EvalJob {
        subject: winner.candidate_id.to_string(),
        code: &record.run.code(winner)?,
        stage: Stage::Test,
        split: Split::Search,
        tasks: &tasks,
        folder: record.run.examples_folder(winner),
        scoring: Some(runner.seed_evidence(Split::Search)?),
    };
    match evaluator.evaluate(job).await {
        Err(Error::Spent(_)) => Ok(()),
        other => other.map(drop),
    }
}

/// Says whether the budget covered them all.
async fn score(runner: CandidateRunner<'_>, candidates: &[&Candidate]) -> Result<bool> {
    for candidate in candidates {
        match runner.score(candidate, Stage::Test).await {
            Err(spent @ Error::Spent(_)) => {
                runner.record.meter.events.warn(format!(
                    "{} is not tested in full, because {spent}; resume with a higher one to finish",
                    candidate.candidate_id
                ));
                return Ok(false);
            }
            other => drop(other?),
        }
    }
    Ok(true)
}
