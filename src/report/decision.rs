//! What the person who decides needs beside the verdict: what was done, and what got worse.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::error::Result;
use crate::evaluate::trajectory;
use crate::history::{HeadToHead, History};
use crate::stats::interval::ROUNDING;
use crate::stats::mean;
use crate::store::Run;
use crate::text;
use crate::types::{Candidate, Manifest, Split, Summary, TaskResult, TaskResults};

const EXAMPLES: usize = 2;
const MAX_WORSE: usize = 5;
const MAX_STEPS: usize = 3;
const MAX_INPUT_LEN: usize = 130;
const MAX_ANSWER_LEN: usize = 60;

#[derive(Serialize)]
pub struct DecisionSummary {
    /// The job, the metric, the model and the change, each with its name.
    facts: Vec<(&'static str, String)>,
    /// `None` while the winner is the seed.
    effects: Option<ChangeEffects>,
}

#[derive(Serialize)]
struct ChangeEffects {
    /// `None` if the tasks fall into no classes or groups.
    classes: Option<ClassChanges>,
    /// The search tasks that both ran.
    compared: usize,
    fixed: ExampleList,
    broken: ExampleList,
}

#[derive(Serialize)]
struct ClassChanges {
    /// "classes" or "groups".
    noun: &'static str,
    split: Split,
    count: usize,
    worse_count: usize,
    /// Those that lost the most.
    worse: Vec<WorseClass>,
}

#[derive(Serialize)]
struct WorseClass {
    name: String,
    before: f64,
    after: f64,
    tasks: usize,
}

#[derive(Serialize)]
struct ExampleList {
    count: usize,
    shown: Vec<ChangedExample>,
}

#[derive(Serialize)]
struct ChangedExample {
    input: String,
    before: String,
    after: String,
    expected: String,
}

impl DecisionSummary {
    pub fn of(
        run: &Run,
        manifest: &Manifest,
        history: &History,
        summary: &Summary,
    ) -> Result<Self> {
        let pair =
            summary.winner.zip(summary.baseline).filter(|(winner, baseline)| winner != baseline);
        let pair = pair.map(|(winner, baseline)| {
            Result::<_>::Ok((history.get(winner)?, history.get(baseline)?))
        });
        let pair = pair.transpose()?;
        let models = manifest.model.iter().chain(manifest.menu.values()).map(|model| &*model.name);
        let facts = [
            ("Job", manifest.job.clone()),
            (
                "Metric",
                manifest.metric.as_ref().map(|metric| format!("Each answer is scored: {metric}.")),
            ),
            ("Model", Some(Vec::from_iter(models).join(", ")).filter(|names| !names.is_empty())),
            (
                "Change",
                pair.map(|(winner, baseline)| change(run, history, winner, baseline))
                    .transpose()?,
            ),
        ];
        Ok(Self {
            facts: facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect(),
            effects: pair.map(|(winner, baseline)| effects(run, winner, baseline)).transpose()?,
        })
    }
}

/// The latest of the steps that led to the winner, and the files that differ.
fn change(
    run: &Run,
    history: &History,
    winner: &Candidate,
    baseline: &Candidate,
) -> Result<String> {
    let steps = history.lineage(winner)?.into_iter().filter(|step| !step.is_seed());
    let steps = Vec::from_iter(steps.map(|step| step.headline().trim_end_matches('.').to_owned()));
    let (earlier, latest) = steps.split_at(steps.len().saturating_sub(MAX_STEPS));
    let earlier = (!earlier.is_empty()).then(|| text::count(earlier.len(), "earlier step"));
    let steps = Vec::from_iter(earlier.iter().chain(latest).map(String::as_str)).join("; then: ");
    let [old, new] = [baseline, winner].map(|it| run.stored_code(it).load().unwrap_or_default());
    let files = Vec::from_iter(new.changes_from(&old).map(|change| change.name));
    Ok(format!("{steps}. In {}.", text::name_some(&files, "file")))
}

fn effects(run: &Run, winner: &Candidate, baseline: &Candidate) -> Result<ChangeEffects> {
    let on = |candidate, split| run.results_folder(candidate, split).results();
    let (ours, theirs) = (run.search_results(winner)?, on(baseline, Split::Search)?);
    let (our_test, their_test) = (on(winner, Split::Test)?, on(baseline, Split::Test)?);
    // A class that only held-out tasks have would tell of them.
    let train = trajectory::entries(&run.history_path().join("train.jsonl"))?;
    let known = train
        .iter()
        .map(|example| &example["expected"])
        .chain(theirs.tasks().iter().map(|it| &it.expected));
    let known: HashSet<_> = known.map(text::of_value).collect();
    let class = |task: &TaskResult| {
        let label = text::of_value(&task.expected);
        task.kind.clone().or(known.contains(&label).then(|| label.into_owned()))
    };
    let classes = ClassChanges::of("classes", Split::Test, &our_test, &their_test, class)
        .or_else(|| ClassChanges::of("classes", Split::Search, &ours, &theirs, class))
        .or_else(|| {
            ClassChanges::of("groups", Split::Search, &ours, &theirs, |task| {
                Some(task.group.clone())
            })
        });
    let HeadToHead { wins, losses, ties, .. } = HeadToHead::of(&ours, &theirs);
    Ok(ChangeEffects {
        classes,
        compared: wins.len() + losses.len() + ties,
        fixed: ExampleList::of(&wins),
        broken: ExampleList::of(&losses),
    })
}

impl ClassChanges {
    /// `None` unless the classes are several, and are labels or recur.
    fn of(
        noun: &'static str,
        split: Split,
        ours: &TaskResults,
        theirs: &TaskResults,
        class: impl Fn(&TaskResult) -> Option<String>,
    ) -> Option<Self> {
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for (after, before) in ours.pairs(theirs) {
            classes.entry(class(after)).or_default().push((before.score, after.score));
        }
        let (count, tasks) = (classes.keys().flatten().count(), ours.pairs(theirs).count());
        let are_labels = noun == "classes" && ours.tasks().iter().any(|task| task.label.is_some());
        let is_classed = classes.get(&None).is_none_or(|unclassed| 2 * unclassed.len() < tasks);
        (count > 1 && is_classed && (are_labels || 2 * count <= tasks)).then_some(())?;
        let change = |(name, scores): (Option<String>, Vec<(f64, f64)>)| {
            let (before, after) =
                (mean(scores.iter().map(|it| it.0))?, mean(scores.iter().map(|it| it.1))?);
            let name = text::headline(&name?, MAX_ANSWER_LEN);
            (after < before - ROUNDING).then_some(WorseClass {
                name,
                before,
                after,
                tasks: scores.len(),
            })
        };
        let mut worse = Vec::from_iter(classes.into_iter().filter_map(change));
        let lost = |class: &WorseClass| (class.before - class.after) * class.tasks as f64;
        worse.sort_by(|one, other| lost(other).total_cmp(&lost(one)));
        let worse_count = worse.len();
        worse.truncate(MAX_WORSE);
        Some(Self { noun, split, count, worse_count, worse })
    }
}

impl ExampleList {
    /// Of the winner's results and the baseline's.
    fn of(pairs: &[(&TaskResult, &TaskResult)]) -> Self {
        let short = |value, limit| text::headline(&trajectory::without_files(value), limit);
        let answer = |task: &'_ TaskResult| match &task.failure {
            Some(_) => "(it failed)".to_owned(),
            None => text::headline(&text::of_value(&task.answer), MAX_ANSWER_LEN),
        };
        let shown = pairs.iter().take(EXAMPLES).map(|(after, before)| {
            let last_message = after.input.as_array().and_then(|it| it.last()?.get("content"));
            ChangedExample {
                input: short(last_message.unwrap_or(&after.input), MAX_INPUT_LEN),
                before: answer(before),
                after: answer(after),
                expected: short(&after.expected, MAX_ANSWER_LEN),
            }
        });
        Self { count: pairs.len(), shown: shown.collect() }
    }
}
