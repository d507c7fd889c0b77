//! What stands beside the verdict: everything that weakens it.

use crate::store::{Act, Manifest, Split, Summary};
use crate::text;

/// With fewer independent tasks, a gain of 20 points in accuracy is often not shown.
const FEW_TEST_TASKS: usize = 50;
const FEW_VALIDATION_TASKS: usize = 30;

pub fn of(summary: &Summary, manifest: &Manifest) -> Vec<String> {
    let mut caveats = summary.caveats.clone();
    if summary.test_looks > usize::from(summary.gain.is_some()) {
        caveats.push(format!(
            "This test set has had {}. Choosing among looks inflates a gain.",
            text::count(summary.test_looks, "look")
        ));
    }
    caveats.extend(few_tasks(summary, manifest));
    caveats.extend(agents(manifest).map(str::to_owned));
    let mut steers = 0;
    for order in &summary.operator {
        match order.act {
            Act::Override { .. } => caveats.push(format!("The operator {}.", order.act)),
            Act::Note { .. } | Act::Redirect { .. } | Act::Reject { .. } => steers += 1,
            _ => {}
        }
    }
    if steers > 0 {
        caveats.push(format!(
            "The operator, who can see held-out results, steered the search {}.",
            text::count(steers, "time")
        ));
    }
    caveats
}

fn few_tasks(summary: &Summary, manifest: &Manifest) -> Vec<String> {
    let (test, validation) = (summary.test_tasks, manifest.size(Split::Validation));
    let groups = summary.gain.as_ref().map_or(test, |gain| gain.groups);
    let mut caveats = Vec::new();
    if (1..FEW_TEST_TASKS).contains(&groups) {
        let grouped = match groups < test {
            true => format!(" in {}", text::count(groups, "group")),
            false => String::new(),
        };
        let tasks = text::count(test, "task");
        caveats
            .push(format!("The test has only {tasks}{grouped}, so it can show only a large gain."));
    }
    if test > 0 && validation < FEW_VALIDATION_TASKS {
        let tasks = text::count(validation, "validation task");
        caveats.push(format!("The winner is chosen on only {tasks}, so luck has a part in it."));
    }
    caveats
}

fn agents(manifest: &Manifest) -> impl Iterator<Item = &'static str> {
    let kind = manifest.agents["kind"].as_str().unwrap_or_default();
    let proposer = match kind {
        "tuner" => {
            Some("No agents took part: a tuner tried the seeds' settings, and wrote no new code.")
        }
        "agent" => None,
        _ => Some(
            "The candidates were written outside this tool, with the web in reach, where public tasks and their answers can be found.",
        ),
    };
    let is_unreviewed = kind != "tuner" && manifest.agents["reviewer"].is_null();
    let review = is_unreviewed
        .then_some("No reviewer read the code: only the checks stood against a cheat.");
    proposer.into_iter().chain(review)
}
