//! `check`: tries a domain out for almost nothing. What is wrong with it, and what would a search take?

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::app_check;
use super::names::locate_domain;
use super::oracle::{OracleCheck, prove};
use super::session::{EvalOptions, EvalSession, NamedHarness};
use crate::config::ModelRoles;
use crate::dataset::Task;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{CallOrigin, ModelSpec};
use crate::results::{TASKS_TO_GIVE_UP, incident_caveats, unusable_replies};
use crate::runtime::AppContext;
use crate::scoring::{ScorerControls, ScoringCase, alternatives};
use crate::search::{cost_of_a_proposal, cost_of_a_task, means_of};
use crate::stats::{interval, mean};
use crate::text;
use crate::types::{
    Budget, Metrics, ModelChoice, RunOptions, Spending, Split, Stage, TaskResults, sentences,
};

const SAMPLE_TASKS: usize = 5;

/// A seed that gets the sample all right, or all wrong, is tried on this many before that is said.
const EXTREME_TASKS: usize = 20;
const CEILING: f64 = 0.95;

const WRONG_ANSWER: &str = "zzyzx qwfp";

#[derive(Default, Serialize)]
pub struct PreflightFindings {
    pub seeds: Vec<SeedResult>,
    /// Of tasks with an environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proofs: Vec<OracleCheck>,
    pub problems: Vec<String>,
    /// Whether one of the problems would make a search worthless.
    pub broken: bool,
    pub estimate: Option<SearchEstimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buys: Option<BudgetEstimate>,
    /// The least gain in a score from 0 to 1 that the test would show four times in five.
    pub smallest_gain: Option<f64>,
}

#[derive(Serialize)]
pub struct SeedResult {
    pub name: String,
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// For a search with the default flags, whose candidates cost what the seeds do.
#[derive(Serialize)]
pub struct SearchEstimate {
    pub iterations: usize,
    pub candidates: usize,
    pub task_runs: usize,
    /// `None` where a price is unknown.
    pub dollars: Option<f64>,
    /// Without the agents' own time.
    pub minutes: f64,
}

/// What the given caps would pay for, under `--iterations auto`.
#[derive(Serialize)]
pub struct BudgetEstimate {
    pub proposals: usize,
    /// Each is run only as far as needed, and not scored in full.
    pub raced: bool,
}

#[derive(Default, Serialize)]
pub struct CheckReport {
    /// In the files, before any split is capped.
    pub tasks: usize,
    pub splits: BTreeMap<Split, usize>,
    #[serde(flatten)]
    pub preflight: PreflightFindings,
    pub spent: Spending,
    #[serde(skip)]
    pub refusal: Option<Error>,
}

/// `agents` and `max_task_runs` are for the estimates. What is wrong with the domain's own files is
/// in the report too, as its `refusal`, beside whatever could be learnt first.
pub async fn preflight(
    context: &AppContext,
    agents: Option<String>,
    max_task_runs: Option<u64>,
    options: &EvalOptions,
) -> Result<CheckReport> {
    let mut report = CheckReport::default();
    let check = async {
        let domain =
            Domain::load(&context.project, &locate_domain(context, options.domain.as_deref())?)?;
        (report.tasks, report.splits) = (domain.tasks.rows, domain.tasks.sizes());
        let seeds =
            domain.seeds()?.into_iter().map(|(name, code)| NamedHarness::new(name, code)).collect();
        let search = RunOptions {
            models: ModelChoice { agents, ..options.models.clone() },
            iterations: None,
            budget: options.budget,
            max_task_runs,
            ..RunOptions::default()
        };
        let roles = ModelRoles::choose(&domain.config, &search, &context.env).await?;
        let session = EvalSession::open(domain, seeds, options, context).await?;
        report.preflight = match try_seeds(&session, &roles).await {
            Err(Error::Input(problem)) => {
                let lines = [vec![problem], app_check::problems(&session)?].concat();
                return Err(Error::Input(lines.join("\n")));
            }
            other => other?,
        };
        report.preflight.buys = buys(&search, &report.splits, &roles, &report.preflight.seeds);
        report.spent = session.evaluator.meter.ledger.spent();
        Ok(())
    };
    match check.await {
        Err(Error::Input(problem)) => {
            report.preflight = PreflightFindings {
                problems: vec![problem.clone()],
                broken: true,
                ..PreflightFindings::default()
            };
            Ok(CheckReport { refusal: Some(Error::Input(problem)), ..report })
        }
        other => other.map(|()| report),
    }
}

async fn try_seeds(session: &EvalSession, roles: &ModelRoles) -> Result<PreflightFindings> {
    let domain = &session.evaluator.domain;
    let proofs = prove(&session.evaluator).await?;
    let mut results = match domain.has_environments() {
        false => session.score(Split::Search, SAMPLE_TASKS).await?,
        // One such task may cost as much as a hundred others.
        true if roles.fixed.is_some() && !domain.tasks.of(Split::Search).is_empty() => {
            session.score(Split::Search, 1).await?
        }
        true => Vec::new(),
    };
    let is_bounded = domain.scorer.properties().is_bounded;
    let is_at_ceiling = |results: &TaskResults| {
        is_bounded && results.metrics().is_some_and(|metrics| metrics.score >= CEILING)
    };
    let is_at_floor = |results: &TaskResults| {
        let metrics = results.metrics().filter(|_| is_bounded && !domain.has_environments());
        metrics.is_some_and(|metrics| metrics.score == 0.0 && metrics.failures == 0)
    };
    let why_unusable =
        |results: &TaskResults| unusable_replies(&results.metrics()?, domain.config.app.is_some());
    if !domain.has_environments() && results.iter().any(|it| why_unusable(it).is_some()) {
        results = session.score(Split::Search, TASKS_TO_GIVE_UP).await?;
    } else if results.iter().any(|it| is_at_ceiling(it) || is_at_floor(it)) {
        results = session.score(Split::Search, EXTREME_TASKS).await?;
    }
    let unproven = proofs.iter().filter_map(|proof| proof.problem.clone());
    let mut found = PreflightFindings {
        problems: of_tasks(domain).into_iter().chain(unproven).collect(),
        broken: proofs.iter().any(OracleCheck::is_unsound),
        proofs,
        ..PreflightFindings::default()
    };
    for (harness, results) in session.harnesses.iter().zip(&results) {
        let (name, Some(metrics)) = (harness.name.clone(), results.metrics()) else { continue };
        if let Some(failure) = results.tasks().iter().find_map(|task| task.failure.as_ref()) {
            found.broken |= metrics.failures == metrics.tasks;
            found.problems.push(format!(
                "The seed {name} failed on {} of {} tasks: {failure}",
                metrics.failures, metrics.tasks
            ));
        }
        if let Some(why) = why_unusable(results) {
            found.broken = true;
            found.problems.push(format!("The score of the seed {name} says nothing: {why}."));
        }
        if is_at_ceiling(results) {
            found.problems.push(format!(
                "The seed {name} scores {:.2} on {} tasks, at the ceiling: a search could only make it cheaper. Add harder examples.",
                metrics.score, metrics.tasks
            ));
        }
        found.seeds.push(SeedResult { name, metrics });
    }
    found.problems.extend(app_check::problems(session)?);
    found.problems.extend(sentences(session.answers_held()));
    found.problems.extend(
        BTreeSet::from_iter(roles.all().filter_map(ModelSpec::retirement_notice))
            .into_iter()
            .map(|notice| notice + "."),
    );
    found
        .problems
        .extend(sentences(incident_caveats(found.seeds.iter().map(|seed| &seed.metrics))));
    if let Some(problem) = of_evaluator(session, &results).await? {
        found.broken |= is_bounded;
        found.problems.push(problem);
    }
    let groups: HashSet<_> = domain.tasks.of(Split::Test).iter().map(|task| &task.group).collect();
    found.smallest_gain = interval::smallest_shown(groups.len());
    found.estimate = estimate(domain, roles, &found.seeds).filter(|_| !found.broken);
    Ok(found)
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
    sentences(domain.shared_inputs())
        .into_iter()
        .chain(conflict)
        .chain(unseen_labels(domain))
        .collect()
}

fn unseen_labels(domain: &Domain) -> Option<String> {
    let labels = |split| {
        domain
            .tasks
            .of(split)
            .iter()
            .flat_map(|task| domain.scorer.expectations().labels(&task.expected))
    };
    let known: HashSet<_> = labels(Split::Train).collect();
    let unseen: BTreeSet<_> =
        Split::ALL.into_iter().flat_map(labels).filter(|label| !known.contains(label)).collect();
    (!unseen.is_empty() && !known.is_empty()).then(|| {
        format!(
            "No train example has {}, so a harness may never answer with them: {}. Add rows that have them.",
            text::count(unseen.len(), "label"),
            text::headline(&Vec::from_iter(unseen).join(", "), 300)
        )
    })
}

/// Grades a right answer and a wrong one, where the expected value shows what is right.
async fn of_evaluator(session: &EvalSession, results: &[TaskResults]) -> Result<Option<String>> {
    let (evaluator, domain) = (&session.evaluator, &session.evaluator.domain);
    let (traits, evidence) = (
        domain.scorer.properties(),
        &ScorerControls::from_seeds(&domain.config.evaluator, results).knowing(results),
    );
    let Some(task) = domain.tasks.of(Split::Search).first().filter(|_| traits.takes_text) else {
        return Ok(None);
    };
    let origin =
        CallOrigin { stage: Stage::Eval, harness: "check", task: &task.id, round: 0, repeat: 0 };
    let grade = async |task: &Task, answer: &Value| {
        let graded = evaluator
            .grade(ScoringCase { task, answer, submission: None, origin, evidence })
            .await?;
        Result::<_>::Ok(graded.ok().map(|grade| grade.score))
    };
    let right = match traits.expects_itself && !task.expected.is_null() {
        false => None,
        true => {
            let first = alternatives(&task.expected).first().unwrap_or(&task.expected);
            let [whole, first] = [grade(task, &task.expected).await?, grade(task, first).await?];
            Some(whole.into_iter().chain(first).reduce(f64::max))
        }
    };
    let wrong = grade(task, &json!(WRONG_ANSWER)).await?;
    let best_seen =
        results.iter().flat_map(TaskResults::tasks).map(|result| result.score).fold(0.0, f64::max);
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

fn estimate(domain: &Domain, roles: &ModelRoles, seeds: &[SeedResult]) -> Option<SearchEstimate> {
    let (iterations, candidates) =
        (RunOptions::DEFAULT_ITERATIONS, RunOptions::default().candidates);
    let size = |split| domain.tasks.of(split).len();
    let proposals = iterations * candidates;
    // Gate 2 takes one candidate an iteration. The test takes the seeds and a frontier of about two.
    let task_runs = (seeds.len() + proposals) * size(Split::Search)
        + (seeds.len() + iterations) * size(Split::Validation)
        + (seeds.len() + 2) * size(Split::Test);
    let each = |figure: fn(&Metrics) -> f64| mean(seeds.iter().map(|seed| figure(&seed.metrics)));
    // The few tasks ran side by side, so each one's time stands for all of them.
    let width = roles.fixed.as_ref().map_or(1, |spec| spec.concurrency);
    let is_local = roles.fixed.as_ref().is_none_or(|spec| spec.endpoint.is_local());
    let width = if is_local { width.min(SAMPLE_TASKS) } else { width };
    let dollars =
        task_runs as f64 * each(cost_of_a_task)? + proposals as f64 * cost_of_a_proposal(roles);
    Some(SearchEstimate {
        iterations,
        candidates,
        task_runs,
        dollars: roles.all().all(|spec| spec.price.is_some()).then_some(dollars),
        minutes: task_runs as f64 * each(|metrics| metrics.seconds)? / width as f64 / 60.0,
    })
}

fn buys(
    search: &RunOptions,
    splits: &BTreeMap<Split, usize>,
    roles: &ModelRoles,
    seeds: &[SeedResult],
) -> Option<BudgetEstimate> {
    let budget = if let Budget::Dollars(dollars) = search.budget { Some(dollars) } else { None };
    let costs =
        (mean(seeds.iter().map(|seed| cost_of_a_task(&seed.metrics)))?, cost_of_a_proposal(roles));
    let means = means_of(search, budget, splits, costs);
    let race = means.race_if_better();
    let proposals = race.map_or(means.proposals_in_full(), |pace| pace.proposals);
    proposals
        .is_finite()
        .then_some(BudgetEstimate { proposals: proposals as usize, raced: race.is_some() })
}
