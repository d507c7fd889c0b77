//! `init`: a domain from a file of examples, another tool's problem, or a repository.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::exit::Exit;
use super::init_git::{self, GitArgs};
use super::output::{Output, listed, say};
use crate::error::{Error, Result};
use crate::ops::{
    self, AgentFlags, AnswerKind, AppChoices, AppFlags, ClientDomain, ColumnFlags, ColumnQuestion,
    ExampleChoices, ExampleFiles, ProblemChoices, WrittenDomain,
};
use crate::runtime::AppContext;
use crate::text;

#[derive(clap::Args)]
pub struct InitArgs {
    /// Labelled examples (CSV, TSV, JSONL, JSON or xlsx), a file of them for each split, a log of
    /// model calls, or an OpenEvolve or ShinkaEvolve folder
    #[arg(value_name = "FILE", required_unless_present = "from_git")]
    paths: Vec<PathBuf>,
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
    kind: Option<AnswerKind>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The model that harnesses call [default: a very small one that needs no key]
    #[arg(long, value_name = "MODEL")]
    fixed_model: Option<String>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    git: GitArgs,
    /// For the Python package: write the domain into this folder
    #[arg(long, hide = true)]
    to: Option<PathBuf>,
    /// For the Python package: keys of the domain file, as JSON
    #[arg(long, hide = true, requires = "to", value_parser = settings)]
    settings: Option<toml::Table>,
}

fn settings(json: &str) -> serde_json::Result<toml::Table> {
    serde_json::from_str(json)
}

#[derive(clap::Args)]
struct AppArgs {
    /// Improve the app in this folder, which this Python callable runs
    #[arg(long, value_name = "MODULE:FUNCTION", group = "harness")]
    entry: Option<String>,
    /// Improve the app that this command runs: it gets the input on stdin, or as a word {input},
    /// and prints the answer
    #[arg(long, group = "harness", value_parser = words)]
    command: Option<CommandWords>,
    /// Improve only this prompt, whose {placeholders} are a row's columns
    #[arg(long, value_name = "FILE", group = "harness")]
    prompt: Option<String>,
    /// With --from-git, tune this coding agent: mini-swe-agent, claude-code, codex, or a command
    #[arg(long, value_name = "NAME", group = "harness", requires = "from_git", value_parser = words)]
    agent: Option<CommandWords>,
    /// The files that may change [default: the entry's own; an agent's instructions and skills]
    #[arg(long, value_name = "GLOB", num_args = 1.., requires = "harness", conflicts_with = "prompt")]
    editable: Vec<String>,
    /// The field of the app's result that is the answer, or a path such as choices.0.text
    #[arg(long, value_name = "FIELD", requires = "harness")]
    output: Option<String>,
}

#[derive(Clone)]
struct CommandWords(Vec<String>);

fn words(line: &str) -> Result<CommandWords, &'static str> {
    let words = shlex::split(line).filter(|words| !words.is_empty());
    words.map(CommandWords).ok_or("write a command in quotes, such as \"node main.js\"")
}

impl AppArgs {
    fn flags(self) -> Option<AppFlags> {
        let Self { entry, command, prompt, editable, output, .. } = self;
        let is_given = entry.is_some() || command.is_some() || prompt.is_some();
        let command = command.map(|words| words.0).unwrap_or_default();
        is_given.then_some(AppFlags { entry, command, prompt, editable, output })
    }
}

impl InitArgs {
    pub fn starts_containers(&self) -> bool {
        self.git.from_git
    }
}

pub async fn run(args: InitArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let InitArgs {
        paths,
        input,
        expected,
        group,
        kind,
        sheet,
        encoding,
        fixed_model,
        app,
        git,
        to,
        settings,
    } = args;
    let path = paths.first().cloned().unwrap_or(".".into());
    let (project, model) = (&context.project, fixed_model.as_deref());
    if git.from_git {
        let agent = app.agent.map(|words| AgentFlags { words: words.0, editable: app.editable });
        let made = ops::init_from_git(context, &path, git.options(agent, fixed_model)).await?;
        return output.print(&made, init_git::render);
    }
    let app = app.flags();
    if let Some(tool) = ops::tool_of(&project.path(&path)).filter(|_| app.is_none()) {
        return output.print(&ops::init_from_problem(project, &path, tool)?, render_problem);
    }
    let (files, flags) = (
        ExampleFiles::new(project, paths, sheet, encoding)?,
        ColumnFlags { input, expected, group, kind },
    );
    let client = to.map(|folder| ClientDomain { folder, settings: settings.unwrap_or_default() });
    output.print(
        &ops::init_from_examples(project, &files, &flags, app, model, client.as_ref(), &ask)?,
        render_examples,
    )
}

fn ask(ColumnQuestion { wording, flag, columns }: &ColumnQuestion<'_>) -> Result<Vec<String>> {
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

fn render_examples(WrittenDomain { choices, wrote }: &WrittenDomain<ExampleChoices>) -> String {
    let job = match choices.kind {
        AnswerKind::Label => choices.labels.map_or("a label".to_owned(), |count| {
            format!("exactly one of {count} labels, with no other words")
        }),
        AnswerKind::Labels => choices
            .labels
            .map_or("a set of labels".to_owned(), |count| format!("any of {count} labels")),
        AnswerKind::Code => "Python code".to_owned(),
        AnswerKind::Exact => "an exact answer".to_owned(),
        AnswerKind::ShortAnswer => "a short answer".to_owned(),
        AnswerKind::Number => "a number".to_owned(),
        AnswerKind::Json => "JSON fields".to_owned(),
    };
    let splits: Vec<_> =
        choices.splits.iter().map(|(split, size)| format!("{size} {split}")).collect();
    let facts = [
        ("Input", choices.input.join(", ")),
        ("Expected", choices.expected.join(", ")),
        ("Group", choices.group.clone().unwrap_or_default()),
        ("Not used", choices.unused.join(", ")),
        ("Job", format!("{job}, scored by `{}`", choices.scorer)),
        ("Tasks", format!("{} of {}", splits.join(", "), text::count(choices.rows, "row"))),
        ("Model", choices.model.clone()),
        ("Wrote", wrote.join(", ")),
    ];
    let log = choices.log.iter().map(|log| {
        let replies = if choices.rows == 1 { "reply" } else { "replies" };
        (
            "Log",
            format!(
                "{} {replies}, in {}",
                choices.rows,
                text::count(log.conversations, "conversation")
            ),
        )
    });
    let notes = choices.notes.iter().map(|note| ("Note", (*note).to_owned()));
    let next = match choices.app {
        Some(_) => {
            "`metaharness check`, `metaharness optimize --model MODEL`, and `metaharness apply`"
        }
        None => "`metaharness check`, and `metaharness optimize`",
    };
    listed(choices.app.iter().flat_map(about_app).chain(log).chain(facts).chain(notes))
        + &format!("\nAdd what you know of the job to the top of brief.md. Then: {next}.")
}

fn about_app(app: &AppChoices) -> Vec<(&'static str, String)> {
    let AppChoices { flags, files, editable_files, left_out, .. } = app;
    if let Some(prompt) = &flags.prompt {
        return vec![("Prompt", prompt.clone())];
    }
    let start = flags.entry.clone().unwrap_or(flags.command.join(" "));
    let editable = match editable_files.as_slice() {
        [] => "nothing, until app.editable names files".to_owned(),
        names => text::name_some(names, "file"),
    };
    let left_out = (!left_out.is_empty()).then(|| {
        format!("{}, where held-out answers are or may be", text::name_some(left_out, "file"))
    });
    vec![
        ("App", format!("{start}, with {}", text::count(*files, "file"))),
        ("Editable", editable),
        ("Left out", left_out.unwrap_or_default()),
    ]
}

fn render_problem(WrittenDomain { choices, wrote }: &WrittenDomain<ProblemChoices>) -> String {
    listed([
        ("Job", format!("a single problem for {}: improve {}", choices.tool, choices.program)),
        (
            "Score",
            format!(
                "the combined_score of {}, or the metric that evaluator.metric names",
                choices.evaluator
            ),
        ),
        ("Packages", Vec::from_iter(choices.packages.iter().copied()).join(", ")),
        ("Wrote", wrote.join(", ")),
    ]) + "\nNext: `metaharness check`, and `metaharness optimize --model MODEL`."
}
