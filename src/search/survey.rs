//! Tries a domain out for almost nothing: what is wrong with it, and what a search on it would take.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::proof::{Proven, prove};
use super::reserve::{cost_of_a_proposal, cost_of_a_task};
use super::{Cast, Trial, caveats};
use crate::domain::{Domain, Method, Task};
use crate::error::Result;
use crate::evaluate::Scoring;
use crate::model::Origin;
use crate::results::caveats::incidents;
use crate::scoring::alternatives;
use crate::stats::{interval, mean};
use crate::store::{Figures, Options, Results, Split, Stage};
use crate::text;

const FEW: usize = 5;

/// A seed that gets a few right is tried on this many before it is said to be at the ceiling.
const MORE: usize = 20;
const CEILING: f64 = 0.95;

const WRONG_ANSWER: &str = "zzyzx qwfp";

#[derive(Default, Serialize)]
pub struct Survey {
    pub seeds: Vec<Seed>,
    /// Of tasks with an environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proofs: Vec<Proven>,
    pub problems: Vec<String>,
    /// Whether one of the problems would make a search worthless.
    pub broken: bool,
    pub estimate: Option<Estimate>,
    /// The least gain in a score from 0 to 1 that the test would show four times in five.
    pub smallest_gain: Option<f64>,
}

#[derive(Serialize)]
pub struct Seed {
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// For a search with the default flags, whose candidates cost what the seeds do.
#[derive(Serialize)]
pub struct Estimate {
    pub iterations: usize,
    pub candidates: usize,
    pub task_runs: usize,
    /// `None` where a price is unknown.
    pub dollars: Option<f64>,
    /// Without the agents' own time.
    pub minutes: f64,
}

/// `trial` has the seeds as its entrants.
pub async fn survey(trial: &Trial, cast: &Cast) -> Result<Survey> {
    let domain = &trial.bench.domain;
    let proofs = prove(&trial.bench).await?;
    let mut results = match domain.has_environments() {
        false => trial.score(Split::Search, FEW).await?,
        // One such task may cost as much as a hundred others.
        true if cast.fixed.is_some() && !domain.tasks.of(Split::Search).is_empty() => {
            trial.score(Split::Search, 1).await?
        }
        true => Vec::new(),
    };
    let is_bounded = !matches!(
        domain.evaluator.method,
        Method::Command(_) | Method::Imported(_) | Method::Reported | Method::HiddenTests(_)
    );
    let is_at_ceiling =
        |it: &Results| is_bounded && it.figures().is_some_and(|it| it.score >= CEILING);
    if results.iter().any(is_at_ceiling) {
        results = trial.score(Split::Search, MORE).await?;
    }
    let unproven = proofs.iter().filter_map(|proof| proof.problem.clone());
    let mut survey = Survey {
        problems: of_tasks(domain).into_iter().chain(unproven).collect(),
        broken: proofs.iter().any(Proven::is_unsound),
        proofs,
        ..Survey::default()
    };
    for (entrant, results) in trial.entrants.iter().zip(&results) {
        let (name, Some(figures)) = (entrant.name.clone(), results.figures()) else { continue };
        if let Some(failure) = results.tasks().iter().find_map(|task| task.failure.as_ref()) {
            survey.broken |= figures.failures == figures.tasks;
            survey.problems.push(format!(
                "The seed {name} failed on {} of {} tasks: {failure}",
                figures.failures, figures.tasks
            ));
        }
        if is_at_ceiling(results) {
            survey.problems.push(format!(
                "The seed {name} scores {:.2} on {} tasks, at the ceiling: a search could only make it cheaper. Add harder examples.",
                figures.score, figures.tasks
            ));
        }
        survey.seeds.push(Seed { name, figures });
    }
    survey.problems.extend(trial.answers_held());
    survey.problems.extend(incidents(survey.seeds.iter().map(|seed| &seed.figures)));
    if let Some(problem) = of_evaluator(trial, &results).await? {
        survey.broken |= is_bounded;
        survey.problems.push(problem);
    }
    let groups: HashSet<_> = domain.tasks.of(Split::Test).iter().map(|task| &task.group).collect();
    survey.smallest_gain = interval::smallest_shown(groups.len());
    survey.estimate = estimate(domain, cast, &survey.seeds);
    Ok(survey)
}

fn of_tasks(domain: &Domain) -> Vec<String> {
    let conflicts = &domain.tasks.conflicts;
    let conflict = conflicts.first().map(|first| {
        format!(
            "Conflicting labels: the rows give more than one expected answer for {}, such as `{}`.",
            text::count(conflicts.len(), "input"),
            text::headline(&text::of_value(first), 60)
        )
    });
    caveats::overlaps(domain).into_iter().chain(conflict).chain(unseen_labels(domain)).collect()
}

fn unseen_labels(domain: &Domain) -> Option<String> {
    let labels =
        |split| domain.tasks.of(split).iter().flat_map(|task| domain.evaluator.labels(task));
    let known: HashSet<_> = labels(Split::Train).collect();
    let unseen: BTreeSet<_> =
        Split::ALL.into_iter().flat_map(labels).filter(|it| !known.contains(it)).collect();
    (!unseen.is_empty() && !known.is_empty()).then(|| {
        format!(
            "No train example has {}, so a harness may never answer with them: {}. Add rows that have them.",
            text::count(unseen.len(), "label"),
            text::headline(&Vec::from_iter(unseen).join(", "), 300)
        )
    })
}

/// Grades a right answer and a wrong one, where the expected value shows what is right.
async fn of_evaluator(trial: &Trial, results: &[Results]) -> Result<Option<String>> {
    let (bench, evaluator) = (&trial.bench, &trial.bench.domain.evaluator);
    let scoring = Scoring::from_seeds(&bench.domain, results).knowing(results);
    let Some(task) = bench.domain.tasks.of(Split::Search).first() else { return Ok(None) };
    let origin =
        Origin { stage: Stage::Eval, harness: "check", task: &task.id, round: 0, repeat: 0 };
    let grade = async |task: &Task, answer: &Value| {
        let graded = bench.grade(task, answer, &scoring, origin).await?;
        Result::<_>::Ok(graded.ok().map(|grade| grade.score))
    };
    let right = match &evaluator.method {
        Method::Imported(_) | Method::Reported | Method::HiddenTests(_) => return Ok(None),
        Method::Tests => None,
        Method::Rule(rule) if !rule.expects_itself() => None,
        _ if task.expected.is_null() => None,
        _ => {
            let first = alternatives(&task.expected).first().unwrap_or(&task.expected);
            let [whole, first] = [grade(task, &task.expected).await?, grade(task, first).await?];
            Some(whole.into_iter().chain(first).reduce(f64::max))
        }
    };
    let wrong = grade(task, &json!(WRONG_ANSWER)).await?;
    let best_seen = results.iter().flat_map(Results::tasks).map(|it| it.score).fold(0.0, f64::max);
    Ok(match (right, wrong) {
        (Some(None), _) => {
            Some(format!("The evaluator fails on the expected answer of task {}.", task.id))
        }
        (Some(Some(right)), Some(wrong)) if wrong >= right => Some(format!(
            "The evaluator gives the expected answer of task {} a score of {right}, and nonsense {wrong}; it must tell them apart.",
            task.id
        )),
        (None, Some(wrong)) if wrong > 0.0 && wrong >= best_seen => Some(format!(
            "The evaluator gives nonsense a score of {wrong}, and no seed's answer more."
        )),
        _ => None,
    })
}

fn estimate(domain: &Domain, cast: &Cast, seeds: &[Seed]) -> Option<Estimate> {
    let Options { iterations, candidates, .. } = Options::default();
    let size = |split| domain.tasks.of(split).len();
    let proposals = iterations * candidates;
    // Gate 2 takes one candidate an iteration. The test takes the seeds and a frontier of about two.
    let task_runs = (seeds.len() + proposals) * size(Split::Search)
        + (seeds.len() + iterations) * size(Split::Validation)
        + (seeds.len() + 2) * size(Split::Test);
    let each = |figure: fn(&Figures) -> f64| mean(seeds.iter().map(|seed| figure(&seed.figures)));
    // The few tasks ran side by side, so each one's time stands for all of them.
    let width = cast.fixed.as_ref().map_or(1, |spec| spec.concurrency);
    let is_local = cast.fixed.as_ref().is_none_or(|spec| spec.endpoint.is_local());
    let width = if is_local { width.min(FEW) } else { width };
    let dollars =
        task_runs as f64 * each(cost_of_a_task)? + proposals as f64 * cost_of_a_proposal(cast);
    Some(Estimate {
        iterations,
        candidates,
        task_runs,
        dollars: cast.all().all(|spec| spec.price.is_some()).then_some(dollars),
        minutes: task_runs as f64 * each(|it| it.seconds)? / width as f64 / 60.0,
    })
}
