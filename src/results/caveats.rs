//! Gathers a run's caveats: those that its manifest holds, and those that come of how it went.

use std::collections::{BTreeMap, BTreeSet};

use crate::types::{
    AgentModels, CandidateId, Caveat, Incident, Manifest, Metrics, OperatorAction, OperatorOrder,
    ProposerProperties, ServiceAddress, Split, Summary, TaskResults,
};

/// With fewer independent tasks, a gain of 20 points in accuracy is often not shown.
const FEW_TEST_TASKS: usize = 50;
const FEW_VALIDATION_TASKS: usize = 30;

/// `found` are those that take more than a summary to find, and `visits` counts the proposers' uses of the web.
pub(super) fn of_run(
    summary: &Summary,
    manifest: &Manifest,
    found: impl Iterator<Item = Caveat>,
    visits: usize,
) -> Vec<Caveat> {
    let mut caveats = manifest.caveats.clone();
    caveats.extend(found);
    let splits = summary
        .candidates
        .iter()
        .flat_map(|standing| [&standing.search, &standing.validation, &standing.test]);
    caveats.extend(incident_caveats(splits.clone().flatten()));
    caveats.extend(service_caveats(&manifest.allow_hosts, splits.flatten()));

    let winner =
        summary.candidates.iter().find(|standing| Some(standing.candidate_id) == summary.winner);
    let of_winner = winner.iter().flat_map(|it| [&it.search, &it.validation, &it.test]);
    caveats.extend(alias_caveat(of_winner.flatten()));
    let chosen_on = winner
        .filter(|winner| winner.raced)
        .map(|winner| winner.validation.as_ref().map_or(0, |it| it.tasks));
    let (tasks, validation) =
        (summary.test_tasks, chosen_on.unwrap_or(manifest.size(Split::Validation)));
    let groups = summary.gain.as_ref().map_or(tasks, |gain| gain.groups);
    let (AgentModels { kind, reviewer, .. }, looks) = (&manifest.agents, summary.test_looks);
    let ProposerProperties { tunes_knobs, is_outside, .. } = kind.properties();
    let calls_a_model = |role: Option<CandidateId>| {
        let standing = summary.candidates.iter().filter(|it| Some(it.candidate_id) == role);
        let splits = standing.flat_map(|it| [&it.search, &it.validation, &it.test]);
        splits.flatten().any(|metrics| metrics.tokens > 0.0)
    };
    let others = [
        (calls_a_model(summary.baseline) && !calls_a_model(summary.winner), Caveat::NoModelCalled),
        (visits > 0, Caveat::WebUsed { times: visits }),
        (looks > usize::from(summary.gain.is_some()), Caveat::TestReused { looks }),
        ((1..FEW_TEST_TASKS).contains(&groups), Caveat::SmallTest { tasks, groups }),
        (
            tasks > 0 && validation < FEW_VALIDATION_TASKS,
            Caveat::SmallValidation { tasks: validation },
        ),
        (tunes_knobs, Caveat::TunerOnly),
        (is_outside, Caveat::OutsideProposer),
        (!tunes_knobs && reviewer.is_none(), Caveat::Unreviewed),
    ];
    caveats.extend(others.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)));
    let unbeaten = summary.control.iter().filter(|control| !control.beaten && control.votes > 1);
    caveats.extend(unbeaten.map(|control| Caveat::ControlNotBeaten { votes: control.votes }));
    caveats.extend(of_operator(&summary.operator));
    caveats
}

/// A gain over a weak seed may still leave the winner worse than no model at all.
pub(super) fn of_majority(test: &TaskResults) -> Option<Caveat> {
    let score = test.majority_score()?;
    (test.metrics()?.score < score).then_some(Caveat::BelowMajority { score })
}

fn of_operator(orders: &[OperatorOrder]) -> Vec<Caveat> {
    let (mut caveats, mut times) = (Vec::new(), 0);
    for order in orders {
        match order.act {
            OperatorAction::Override { candidate } => {
                caveats.push(Caveat::Overridden { candidate })
            }
            OperatorAction::Note { .. }
            | OperatorAction::Redirect { .. }
            | OperatorAction::Reject { .. } => times += 1,
            _ => {}
        }
    }
    caveats.extend((times > 0).then_some(Caveat::Steered { times }));
    caveats
}

/// One for each kind of incident that these metrics count.
pub fn incident_caveats<'a>(metrics: impl IntoIterator<Item = &'a Metrics>) -> Vec<Caveat> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (&incident, count) in metrics.into_iter().flat_map(|metrics| &metrics.incidents) {
        *counts.entry(incident).or_default() += count;
    }
    counts
        .into_iter()
        // Harnesses cut replies short on purpose.
        .filter(|(incident, _)| *incident != Incident::CutOff)
        .map(|(incident, task_runs)| Caveat::Incidents { incident, task_runs })
        .collect()
}

pub fn alias_caveat<'a>(metrics: impl IntoIterator<Item = &'a Metrics>) -> Option<Caveat> {
    let names = BTreeSet::from_iter(metrics.into_iter().flat_map(|it| it.aliases.clone()));
    (!names.is_empty()).then(|| Caveat::ModelAliases { names: Vec::from_iter(names) })
}

/// One for each service that harnesses may reach.
pub fn service_caveats<'a>(
    allowed: &[ServiceAddress],
    metrics: impl IntoIterator<Item = &'a Metrics> + Clone,
) -> Vec<Caveat> {
    let caveat = |address: String| {
        let counts =
            metrics.clone().into_iter().filter_map(|metrics| metrics.requests.get(&address));
        Caveat::ServiceReached { requests: counts.sum(), address }
    };
    allowed.iter().map(ToString::to_string).map(caveat).collect()
}

/// A weak seed may score nothing on a few tasks by chance, so it is given this many.
pub const TASKS_TO_GIVE_UP: usize = 30;

/// Why these results of a seed say nothing of it, if the model's replies are the cause. An app's
/// cap on a reply is its own: the score is what its users get, and the baseline to beat.
pub fn unusable_replies(metrics: &Metrics, is_app: bool) -> Option<String> {
    let count = |incident| metrics.incidents.get(&incident).copied().unwrap_or(0);
    let (empty, cut) = (count(Incident::EmptyReply), count(Incident::CutOff));
    let (tasks, why) = match () {
        () if empty * 2 > metrics.tasks => (
            empty,
            "was empty, or held only thinking. Under [model], raise `thinking_tokens` or lower \
             `reasoning_effort`; through an SDK, raise the request's own limit",
        ),
        () if !is_app && cut * 2 > metrics.tasks && metrics.score == 0.0 => (
            cut,
            "was cut off, and no answer scored. Raise max_tokens in the harness, or ask for a shorter reply",
        ),
        () => return None,
    };
    Some(format!("in {tasks} of {} tasks the model's reply {why}", metrics.tasks))
}
