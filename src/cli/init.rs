//! `init`: a domain from a file of examples, or from another tool's problem.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::Exit;
use super::output::{Output, say};
use crate::error::{Error, Result};
use crate::init::{self, Kind, Question, Wishes, Written, examples, problem};
use crate::model::Provider;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Labelled examples (CSV, TSV, JSONL, JSON or xlsx), or an OpenEvolve or ShinkaEvolve folder
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The column that a harness gets; may be repeated
    #[arg(long, value_name = "COLUMN")]
    input: Vec<String>,
    /// The column that it should answer with; several make a JSON object
    #[arg(long, value_name = "COLUMN")]
    expected: Vec<String>,
    /// Rows with one value in this column share a split
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// What the expected answers are
    #[arg(long)]
    kind: Option<Kind>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The model that harnesses call [default: a very small one that needs no key]
    #[arg(long, value_name = "MODEL")]
    fixed_model: Option<String>,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let Args { path, input, expected, group, kind, sheet, fixed_model } = args;
    if path.is_dir() {
        return output.print(&init::from_problem(&path)?.write()?, render_problem);
    }
    fixed_model.as_deref().map(Provider::split).transpose()?;
    let wishes = Wishes { input, expected, group, kind };
    let draft =
        init::from_examples(&path, sheet.as_deref(), &wishes, fixed_model.as_deref(), &ask)?;
    output.print(&draft.write()?, render_examples)
}

fn ask(Question { wording, flag, columns }: &Question<'_>) -> Result<Vec<String>> {
    let unanswered = || {
        let columns = columns.join(", ");
        Error::Input(format!(
            "{wording} The file leaves it open; say so with {flag}, from: {columns}"
        ))
    };
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(unanswered());
    }
    say(wording);
    (1..).zip(columns).for_each(|(number, name)| say(format!("  {number}. {name}")));
    let column = |word: &str| {
        let by_name = columns.iter().find(|name| text::loosen(name) == text::loosen(word));
        let by_number = || columns.get(word.trim().parse::<usize>().ok()?.checked_sub(1)?);
        by_name.or_else(by_number).map(ToString::to_string)
    };
    loop {
        say("Type its number, or several with commas between:");
        let line = io::stdin().lines().next().and_then(Result::ok).ok_or_else(unanswered)?;
        if let Some(chosen) = line.split(',').map(column).collect() {
            return Ok(chosen);
        }
    }
}

fn render_examples(Written { choices: it, wrote }: &Written<examples::Choices>) -> String {
    let job = match it.kind {
        Kind::Label => {
            it.labels.map_or("a label".to_owned(), |count| format!("one of {count} labels"))
        }
        Kind::ShortAnswer => "a short answer".to_owned(),
        Kind::Number => "a number".to_owned(),
        Kind::Json => "JSON fields".to_owned(),
    };
    let splits: Vec<_> = it.splits.iter().map(|(split, size)| format!("{size} {split}")).collect();
    let facts = [
        ("Input", it.input.join(", ")),
        ("Expected", it.expected.join(", ")),
        ("Group", it.group.clone().unwrap_or_default()),
        ("Not used", it.unused.join(", ")),
        ("Job", format!("{job}, scored by `{}`", it.scorer)),
        ("Tasks", format!("{} of {}", splits.join(", "), text::count(it.rows, "row"))),
        ("Model", it.model.clone()),
        ("Wrote", wrote.join(", ")),
    ];
    let notes = it.notes.iter().map(|note| ("Note", (*note).to_owned()));
    listed(facts.into_iter().chain(notes))
        + "\nAdd what you know of the job to brief.md. Then: `metaharness check`, and `metaharness optimize`."
}

fn render_problem(Written { choices: it, wrote }: &Written<problem::Choices>) -> String {
    let tool = it.tool;
    listed([
        ("Job", format!("a single problem for {}: improve {}", tool.tool, tool.program)),
        ("Packages", Vec::from_iter(it.packages.iter().copied()).join(", ")),
        ("Wrote", wrote.join(", ")),
        (
            "Note",
            format!(
                "{} imports the candidate, so the score is not protected from it, and no interval applies.",
                tool.evaluator
            ),
        ),
    ]) + "\nNext: `metaharness check`, and `metaharness optimize --model MODEL`."
}

fn listed(facts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
    facts.map(|(name, fact)| format!("{:10}{fact}\n", format!("{name}:"))).collect()
}
