//! The closing table: which harness to ship, and how sure you can be.

use std::collections::BTreeMap;

use super::output::{spending, table};
use super::table::places;
use crate::results::{Claim, ClaimBasis, Significance};
use crate::text;
use crate::types::{MACRO_F1, Measurement, Metrics, Standing, StopReason, Summary, VotingControl};

pub fn render(summary: &Summary) -> String {
    let mut lines = vec![String::new(), format!("Run {} {}.", summary.run, ending(summary))];
    let is_shown = |standing: &&Standing| {
        standing.iteration == 0
            || summary.frontier.contains(&standing.candidate_id)
            || Some(standing.candidate_id) == summary.winner
    };
    let label = |standing: &Standing| {
        let id = Some(standing.candidate_id);
        let parts = [
            (id == summary.winner, "winner"),
            (standing.iteration == 0, "seed"),
            (summary.frontier.contains(&standing.candidate_id), "frontier"),
        ];
        Vec::from_iter(parts.into_iter().filter_map(|(is, part)| is.then_some(part))).join(", ")
    };
    let shown = Vec::from_iter(summary.candidates.iter().filter(is_shown));
    lines.extend([String::new(), standings(&shown, label), String::new()]);
    lines.extend(verdict(summary));
    lines.extend(summary.margin.iter().map(|claim| format!("Margin: {}", claim.sentence())));
    lines.extend(summary.control.iter().map(|VotingControl { votes, test, lead, .. }| {
        format!(
            "Control: the seed with {} scores {:.3} at {:.0} tokens a task\n        the winner less the control: {}",
            text::count(*votes, "vote"), test.score, test.tokens, lead.shown(3)
        )
    }));
    lines.push(format!("Spent:  {}", spending(&summary.spent)));
    lines
        .extend(summary.operator.iter().map(|order| format!("Steer:  the operator {}", order.act)));
    lines.extend(notes(&summary.caveats));
    lines.join("\n")
}

pub fn notes(caveats: &[String]) -> impl Iterator<Item = String> {
    caveats.iter().map(|caveat| format!("Note:   {caveat}"))
}

/// Costs are those of the last split that each was scored on. Dollars are shown where any is paid.
pub fn standings(all: &[&Standing], label: impl Fn(&Standing) -> String) -> String {
    let last = |it: &Standing| it.test.clone().or(it.validation.clone()).or(it.search.clone());
    let dollars = |standing: &Standing| last(standing)?.dollars_per_1000();
    let is_paid = all.iter().filter_map(|standing| dollars(standing)).any(|dollars| dollars > 0.0);
    let row = |standing: &&Standing| {
        let score = |metrics: &Option<Metrics>| {
            metrics.as_ref().map(|metrics| match standing.raced {
                true => format!("{:.3} on {}", metrics.score, metrics.tasks),
                false => format!("{:.3}", metrics.score),
            })
        };
        let figures =
            [&standing.search, &standing.validation, &standing.test].map(score).into_iter();
        let figures = figures
            .chain([last(standing).map(|metrics| format!("{:.0}", metrics.tokens))])
            .chain(is_paid.then(|| dollars(standing).map(text::dollars)));
        let figures = figures.map(|figure| figure.unwrap_or("-".to_owned()));
        [standing.candidate_id.to_string(), label(standing)].into_iter().chain(figures).collect()
    };
    let header = ["candidate", "", "search", "validation", "test", "tokens/task"].into_iter();
    table(
        &Vec::from_iter(header.chain(is_paid.then_some("per 1,000 tasks"))),
        2,
        all.iter().map(row),
    )
}

fn ending(summary: &Summary) -> String {
    let plain = match summary.stopped {
        StopReason::Iterations => "finished its iterations",
        StopReason::Target => "reached its target score",
        StopReason::Operator => "was stopped by the operator",
        StopReason::Budget | StopReason::Fault => "stopped",
    };
    summary.reason.as_ref().map_or(plain.to_owned(), |reason| format!("stopped: {reason}"))
}

fn verdict(summary: &Summary) -> Vec<String> {
    let (Some(Claim { winner, baseline, evidence }), Some(path)) =
        (Claim::of(summary), &summary.winner_path)
    else {
        let next = format!("metaharness optimize --resume {}", summary.run);
        return vec![format!(
            "Winner: none, as no seed is scored in full; lift the cap and go on with `{next}`"
        )];
    };
    let mut lines = vec![format!("Winner: {winner}, in {}", path.display())];
    lines.extend(measures(&summary.measures).map(|line| format!("        test {line}")));
    match evidence {
        ClaimBasis::SeedWins => {
            lines.push("Gain:   none; no candidate beat the seed on validation".to_owned())
        }
        ClaimBasis::Tested(gain, significance) => {
            lines.push(format!(
                "Gain:   {} over {baseline} on {}",
                gain.score.shown(3),
                text::count(gain.tasks, "test task")
            ));
            lines.push(format!("        {}", meaning(significance)));
            let others = gain.objectives.iter().filter(|(name, _)| *name != "score");
            lines.extend(others.map(|(name, change)| {
                let unit = if name == MACRO_F1 { "" } else { " per task" };
                format!("        {name}{unit}: {}", change.shown(places(name)))
            }));
        }
        ClaimBasis::Untested => lines.extend([
            format!("Gain:   not tested; `metaharness test {}` measures it", summary.run),
            "        The winner was chosen by its scores above, so they flatter it.".to_owned(),
        ]),
        ClaimBasis::SingleProblem => {
            lines.push("Gain:   a single problem has no test, so no interval applies".to_owned())
        }
    }
    lines
}

fn meaning(significance: Significance) -> &'static str {
    match significance {
        Significance::Better => {
            "The interval is above zero: the gain is statistically significant."
        }
        Significance::Worse => "The interval is below zero: the winner scores worse than the seed.",
        Significance::NotSignificant => {
            "The interval includes zero: the difference is not statistically significant."
        }
        Significance::NoInterval => {
            "The test tasks are all of one group, so there is no interval, and the difference may be luck."
        }
    }
}

/// A line for each, the score first.
pub fn measures(measures: &BTreeMap<String, Measurement>) -> impl Iterator<Item = String> {
    let others = measures.iter().filter(|(name, _)| *name != "score");
    measures.get_key_value("score").into_iter().chain(others).map(|(name, measure)| {
        let places = places(name);
        let interval = measure
            .low
            .zip(measure.high)
            .map(|(low, high)| format!(" (95% interval {low:.places$} to {high:.places$})"));
        format!("{name}: {:.places$}{}", measure.value, interval.unwrap_or_default())
    })
}

pub fn looks(count: usize) -> String {
    format!("Note:   this test set has been looked at {}", text::count(count, "time"))
}
