//! The queries as one question with a paged answer: the `history` command's
//! arguments and an agent tool's alike.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;

use schemars::{JsonSchema, Schema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::HistoryFolder;
use super::head_to_head::HeadToHead;
use super::misses::{MissGroup, grouped, misses, said};
use super::unsolved::UnsolvedTask;
use crate::error::{Error, Result};
use crate::store::ResultsFolder;
use crate::text;
use crate::types::{Candidate, CandidateId, TaskResult};

/// A page ends at the first row past this, which is about 2,000 tokens.
const PAGE_BYTES: usize = 8_000;
const MAX_TEXT_LEN: usize = 240;
const MAX_DIFF_LINE_LEN: usize = 1_000;
const EXAMPLES_OF_A_GROUP: usize = 3;
const IDS_OF_A_GROUP: usize = 30;

#[derive(Debug, Clone, Deserialize, JsonSchema, clap::Args)]
pub struct HistoryQuery {
    #[arg(help = "What to ask")]
    query: QueryKind,
    /// A candidate, such as candidate-4
    #[schemars(with = "Option<String>")]
    a: Option<CandidateId>,
    /// A second candidate, for diff and versus
    #[schemars(with = "Option<String>")]
    b: Option<CandidateId>,
    /// The page of a long answer, from 1
    #[arg(long, value_name = "N")]
    page: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline, transform = flatten_choices)]
enum QueryKind {
    /// The candidates that no other beats on every objective
    Frontier,
    /// The candidates by search score, with their hypotheses
    Top,
    /// The change in code from A to B, or from A's parent to A
    Diff,
    /// The tasks that A wins and B loses, and the reverse; B is by default A's parent
    Versus,
    /// The tasks that A missed, grouped by kind; A is by default the best
    Failures,
    /// The tasks that no candidate solves
    Unsolved,
}

/// One `enum` with the meanings beside it: several providers refuse a tool whose schema has `oneOf`.
fn flatten_choices(schema: &mut Schema) {
    let Some(Value::Array(choices)) = schema.remove("oneOf") else { return };
    let meaning = |choice: &Value| {
        format!("{}: {}", text::of_value(&choice["const"]), text::of_value(&choice["description"]))
    };
    *schema = json_schema!({
        "type": "string",
        "enum": choices.iter().map(|choice| &choice["const"]).collect::<Vec<_>>(),
        "description": choices.iter().map(meaning).collect::<Vec<_>>().join(". "),
    });
}

/// One page. Its `Display` is for reading.
#[derive(Debug, Serialize)]
pub struct QueryAnswer {
    title: String,
    page: usize,
    pages: usize,
    /// The rows on all pages.
    total: usize,
    rows: Vec<QueryRow>,
}

#[derive(Debug, Serialize)]
#[serde(transparent)]
struct QueryRow {
    value: Value,
    #[serde(skip)]
    text: String,
}

impl HistoryQuery {
    /// For an agent that has this as a tool.
    pub const ABOUT: &str = "Ask about all the candidates in history/ at once: who is best, what \
        changed, and which tasks are won, lost or never solved. It names the traces to read next.";

    pub fn failures(of: CandidateId) -> Self {
        Self { query: QueryKind::Failures, a: Some(of), b: None, page: None }
    }

    /// Reads nothing outside `history`. An [`Error::Input`] is the asker's to fix.
    pub fn answer(&self, history: &Path) -> Result<QueryAnswer> {
        let archive = HistoryFolder::open(history)?;
        let listed = |all: Vec<&Candidate>| all.into_iter().map(candidate_row).collect();
        let (title, rows) = match (self.query, self.a, self.b) {
            (QueryKind::Frontier, None, None) => {
                ("The frontier".to_owned(), listed(archive.frontier()?))
            }
            (QueryKind::Top, None, None) => ("By search score".to_owned(), listed(archive.top())),
            (QueryKind::Unsolved, None, None) => unsolved(&archive)?,
            (QueryKind::Failures, a, None) => failures(&archive, a)?,
            (QueryKind::Diff, Some(a), b) => diff(&archive, a, b)?,
            (QueryKind::Versus, Some(a), b) => versus(&archive, a, b)?,
            _ => {
                return Err(Error::Input(
                    "diff and versus take one candidate or two, failures takes at most one, and \
                     frontier, top and unsolved take none"
                        .to_owned(),
                ));
            }
        };
        QueryAnswer::page(title, rows, self.page.map_or(1, NonZeroUsize::get))
    }
}

impl QueryAnswer {
    fn page(title: String, rows: Vec<QueryRow>, page: usize) -> Result<Self> {
        let (total, mut pages, mut bytes, mut kept) = (rows.len(), 1, 0, Vec::new());
        for row in rows {
            if bytes >= PAGE_BYTES {
                (pages, bytes) = (pages + 1, 0);
            }
            bytes += row.text.len() + 1;
            kept.extend((pages == page).then_some(row));
        }
        if page > pages {
            return Err(Error::Input(format!("there is no page {page}; the last is {pages}")));
        }
        Ok(Self { title, page, pages, total, rows: kept })
    }
}

impl fmt::Display for QueryAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { title, page, pages, total, rows } = self;
        writeln!(f, "{title}{}", if *total == 0 { ": none." } else { ":" })?;
        rows.iter().try_for_each(|row| writeln!(f, "{}", row.text))?;
        match (*pages > 1, page < pages) {
            (true, true) => writeln!(f, "[Page {page} of {pages}. Ask for page {}.]", page + 1),
            (true, false) => writeln!(f, "[Page {page} of {pages}.]"),
            (false, _) => Ok(()),
        }
    }
}

fn diff(
    archive: &HistoryFolder,
    a: CandidateId,
    b: Option<CandidateId>,
) -> Result<(String, Vec<QueryRow>)> {
    let (from, to) = archive.ends(a, b)?;
    let row = |line: &str| QueryRow {
        value: line.into(),
        text: text::shorten(line, MAX_DIFF_LINE_LEN).into_owned(),
    };
    let start = from.map_or("nothing".to_owned(), |from| from.candidate_id.to_string());
    let title = format!("Changes from {start} to {}", to.candidate_id);
    Ok((title, archive.diff(from, to)?.lines().map(row).collect()))
}

fn versus(
    archive: &HistoryFolder,
    a: CandidateId,
    b: Option<CandidateId>,
) -> Result<(String, Vec<QueryRow>)> {
    let one = archive.get(a)?;
    let b = b.or(one.parent).ok_or_else(|| {
        Error::Input(format!("{a} is a seed, with no parent; name a second candidate"))
    })?;
    let other = archive.get(b)?;
    let (ours, theirs) = (archive.results(one)?, archive.results(other)?);
    let versus = HeadToHead::of(&ours, &theirs);
    let tally = versus.describe().ok_or_else(|| {
        Error::Input(format!(
            "{a} and {b} were scored on no task in common; `top` lists the scored"
        ))
    })?;
    let row = |&(ours, theirs): &(&TaskResult, &TaskResult)| {
        let winner = if ours.score > theirs.score { a } else { b };
        let side = |candidate: &Candidate, task: &TaskResult| {
            json!({"candidate_id": candidate.candidate_id, "score": task.score, "answer": task.answer,
                   "failure": task.failure, "trace": trace(candidate, task)})
        };
        QueryRow {
            value: json!({"id": ours.id, "winner": winner, "input": ours.input,
                          "expected": ours.expected, "a": side(one, ours), "b": side(other, theirs)}),
            text: format!(
                "\n{}: {winner} wins\n{}\n{}\n{}",
                brief(&ours.id),
                posed(ours),
                answered(one, ours),
                answered(other, theirs)
            ),
        }
    };
    let rows = versus.wins.iter().chain(&versus.losses).map(row).collect();
    Ok((format!("Against {b}, {a} {tally}. Where they differ"), rows))
}

fn failures(archive: &HistoryFolder, a: Option<CandidateId>) -> Result<(String, Vec<QueryRow>)> {
    let unscored = |who: &str| Error::Input(format!("{who} has been scored on no task"));
    let candidate = match a {
        Some(id) => archive.get(id)?,
        None => archive.top().first().ok_or_else(|| unscored("every candidate"))?,
    };
    let results = archive.results(candidate)?;
    if results.tasks().is_empty() {
        return Err(unscored(&candidate.candidate_id.to_string()));
    }
    let misses = misses(&results, None);
    let row = |MissGroup { kind, cause, tasks }: MissGroup| {
        let ids: Vec<_> = tasks.iter().map(|task| task.id.as_str()).collect();
        let shared = cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
        let mut lines = vec![format!("\n{kind}, {}{shared}", text::count(ids.len(), "task"))];
        let examples = &tasks[..tasks.len().min(EXAMPLES_OF_A_GROUP)];
        lines.extend(
            examples.iter().map(|task| format!("{}\n{}", posed(task), answered(candidate, task))),
        );
        let rest = &ids[examples.len()..];
        if !rest.is_empty() {
            let named: Vec<_> = rest.iter().take(IDS_OF_A_GROUP).map(|id| brief(id)).collect();
            let more = if rest.len() > named.len() { ", ..." } else { "" };
            lines.push(format!("  also: {}{more}", named.join(", ")));
        }
        QueryRow {
            value: json!({"kind": kind, "cause": cause, "tasks": ids}),
            text: lines.join("\n"),
        }
    };
    let (id, all) = (candidate.candidate_id, text::count(results.tasks().len(), "search task"));
    let title = format!("{id} missed {} of {all}. By kind", misses.len());
    Ok((title, grouped(&misses).into_iter().map(row).collect()))
}

fn unsolved(archive: &HistoryFolder) -> Result<(String, Vec<QueryRow>)> {
    let row = |UnsolvedTask { task, best }: UnsolvedTask| {
        let trace = trace(archive.get(best.by)?, &task);
        let (id, score) = (brief(&task.id), best.score);
        Ok(QueryRow {
            text: format!("\n{id}: at best {score:.2} ({trace})\n{}", posed(&task)),
            value: json!({"id": task.id, "input": task.input, "expected": task.expected,
                          "best_score": score, "best_by": best.by, "trace": trace}),
        })
    };
    let rows = archive.unsolved()?.into_iter().map(row).collect::<Result<Vec<_>>>()?;
    Ok((format!("Search tasks that no candidate solves ({})", rows.len()), rows))
}

fn candidate_row(candidate: &Candidate) -> QueryRow {
    let outcome = candidate.outcome().map_or("at work".to_owned(), |outcome| outcome.to_string());
    let origin = candidate.parent.map_or("seed".to_owned(), |parent| format!("from {parent}"));
    let metrics = candidate.search.as_ref().map_or(String::new(), |metrics| {
        format!(
            "score {:.3} on {} tasks, {:.0} tokens, ",
            metrics.score, metrics.tasks, metrics.tokens
        )
    });
    let (id, path, proposal) = (
        candidate.candidate_id,
        format!("history/{}", candidate.folder()),
        brief(&candidate.proposal),
    );
    QueryRow {
        text: format!("{id}: {metrics}{outcome}, {origin} ({path})\n  {proposal}"),
        value: json!({"candidate_id": id, "path": path, "parent": candidate.parent, "outcome": candidate.outcome(),
                      "search": candidate.search, "proposal": proposal}),
    }
}

fn posed(task: &TaskResult) -> String {
    let [input, expected] =
        [&task.input, &task.expected].map(|value| brief(&text::of_value(value)));
    format!("  input: {input}\n    expected: {expected}")
}

fn answered(candidate: &Candidate, task: &TaskResult) -> String {
    let (id, score) = (candidate.candidate_id, task.score);
    format!("    {id} scored {score:.2}: {} ({})", brief(&said(task)), trace(candidate, task))
}

/// As a proposer would write the path.
fn trace(candidate: &Candidate, task: &TaskResult) -> String {
    let folder = ResultsFolder::new(Path::new("history").join(candidate.folder()));
    folder.trace_path(&task.id).display().to_string()
}

fn brief(text: &str) -> String {
    text::gist(text, MAX_TEXT_LEN)
}
