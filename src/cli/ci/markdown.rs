//! A summary for a pull request. It holds figures, and no task.

use super::CiResult;
use crate::cli::cost;
use crate::cli::output::escape_control;
use crate::history::HeadToHead;
use crate::ops::{BuildCondition, RequestCost};
use crate::text::{self, regex};
use crate::types::TaskResults;

pub fn render(CiResult { split, harnesses, conditions, caveats }: &CiResult<'_>) -> String {
    let verdict = match conditions.iter().all(|condition| condition.passed) {
        _ if conditions.is_empty() => "",
        true => ": passed",
        false => ": failed",
    };
    let condition = |BuildCondition { name, passed, detail }: &BuildCondition| {
        format!(
            "- **{}**: {}; {}",
            if *passed { "Passed" } else { "Failed" },
            inert(name),
            inert(detail)
        )
    };
    let header = [&["harness", "score", "95% interval"][..], &cost::HEADER].concat();
    let line = |cells: &[&str]| format!("| {} |", cells.join(" | "));
    let row = |(name, results): &(&str, &TaskResults)| {
        let cells =
            [vec![inert(name)], score_cells(results), cost::cells(&RequestCost::of(results))]
                .concat();
        line(&Vec::from_iter(cells.iter().map(String::as_str)))
    };
    let table = [line(&header), format!("|---{}|", "|--:".repeat(header.len() - 1))];
    let against = |(name, results): &(&str, &TaskResults)| {
        let (first, theirs) = harnesses.first()?;
        let HeadToHead { wins, losses, ties, lead } = HeadToHead::of(results, theirs);
        let (name, first, wins, losses) = (inert(name), inert(first), wins.len(), losses.len());
        Some(format!(
            "- {name} against {first}: {}. It wins {wins}, loses {losses} and ties {ties}.",
            lead?.shown(3)
        ))
    };
    let tasks = harnesses.first().map_or(0, |(_, results)| results.tasks().len());
    let parts = [
        vec![format!(
            "### metaharness, on {}{verdict}",
            text::count(tasks, &format!("{split} task"))
        )],
        table.into_iter().chain(harnesses.iter().map(row)).collect(),
        harnesses
            .iter()
            .skip(1)
            .filter_map(against)
            .chain(conditions.iter().map(condition))
            .collect(),
        caveats.iter().map(|caveat| format!("> {}", inert(caveat))).collect(),
    ];
    let parts = parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    Vec::from_iter(parts).join("\n\n") + "\n"
}

fn score_cells(results: &TaskResults) -> Vec<String> {
    let score = results.measures().remove("score");
    let interval = score.and_then(|score| score.low.zip(score.high));
    let cells = [
        score.map(|it| format!("{:.3}", it.value)),
        interval.map(|(low, high)| format!("{low:.3} to {high:.3}")),
    ];
    cells.map(|cell| cell.unwrap_or("-".to_owned())).to_vec()
}

/// On one line, with nothing that would be markup or a mention.
fn inert(text: &str) -> String {
    let line = escape_control(&text::squeeze(text));
    regex!(r"[\\`*_\[\]<>|&~!#$]").replace_all(&line, r"\$0").replace('@', "@\u{200b}")
}
