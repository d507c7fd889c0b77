//! What stands beside the verdict: everything that weakens it.

use std::collections::BTreeMap;

use crate::store::{Act, Figures, Incident, Manifest, Split, Summary};
use crate::text;

/// With fewer independent tasks, a gain of 20 points in accuracy is often not shown.
const FEW_TEST_TASKS: usize = 50;
const FEW_VALIDATION_TASKS: usize = 30;

/// `unmet` is the caveat on constraints, and `visits` counts the proposers' uses of the web.
pub(super) fn of(
    summary: &Summary,
    manifest: &Manifest,
    unmet: Option<String>,
    visits: usize,
) -> Vec<String> {
    let mut caveats = manifest.caveats.clone();
    caveats.extend(unmet);
    let splits = summary.candidates.iter().flat_map(|it| [&it.search, &it.validation, &it.test]);
    caveats.extend(incidents(splits.flatten()));
    if visits > 0 {
        caveats.push(format!(
            "The proposers used the web {}, where a public benchmark's answers may be; web.jsonl lists each use.",
            text::count(visits, "time")
        ));
    }
    if summary.test_looks > usize::from(summary.gain.is_some()) {
        caveats.push(format!(
            "This test set has been looked at {}. Choosing among looks inflates a gain.",
            text::count(summary.test_looks, "time")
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

/// One for each kind of incident that these figures count.
pub fn incidents<'a>(figures: impl IntoIterator<Item = &'a Figures>) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (&incident, count) in figures.into_iter().flat_map(|figures| &figures.incidents) {
        *counts.entry(incident).or_default() += count;
    }
    let describe = |(incident, count)| {
        let runs = text::count(count, "task run");
        match incident {
            Incident::TruncatedPrompt => format!(
                "In {runs} the server counted far fewer tokens than the prompt has, so it probably \
                 truncated it. Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH), and pass --no-cache."
            ),
            Incident::RefusedRequest => format!(
                "In {runs} the provider refused a request, as too long, malformed or against its \
                 policy. The traces quote it."
            ),
            Incident::EmptyReply => format!(
                "In {runs} a reply was empty, or held only thinking. A model that thinks needs a higher max_tokens."
            ),
            Incident::Unmarked => format!(
                "In {runs} a judge gave no usable marks, though it marks other answers. They count as 0."
            ),
        }
    };
    counts.into_iter().map(describe).collect()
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
