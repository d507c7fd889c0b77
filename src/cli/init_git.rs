//! `init --from-git`: its flags, and what it reports.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::flags::BudgetFlags;
use super::output::{listed, spending};
use crate::ops::{
    AgentFlags, EvalOptions, GitOptions, RepositoryChoices, TestFlags, WrittenDomain,
};
use crate::text;
use crate::types::Budget;

#[derive(clap::Args)]
#[command(next_help_heading = "Coding tasks")]
pub struct GitArgs {
    /// Make coding tasks from the history of the repository at FILE [default: this one]
    #[arg(long, conflicts_with_all = ["input", "expected", "group", "kind", "sheet", "encoding", "entry", "command", "prompt", "output"])]
    pub from_git: bool,
    /// How many tasks to make
    #[arg(long, value_name = "N", default_value = "30", requires = "from_git")]
    tasks: NonZeroUsize,
    /// The most commits to try, from the newest
    #[arg(long, value_name = "N", default_value = "200", requires = "from_git")]
    commits: usize,
    /// Where the commits are too few, plant no faults to make up the number
    #[arg(long, requires = "from_git")]
    no_faults: bool,
    /// The model that writes each instruction as an issue [default: none; the commit's message]
    #[arg(long, requires = "from_git")]
    model: Option<String>,
    #[command(flatten)]
    money: BudgetFlags,
    /// The command that runs the tests, given their files as "$@" [default: pytest, or cargo test]
    #[arg(long, value_name = "COMMAND", requires = "from_git")]
    test: Option<String>,
    /// The JUnit XML that --test writes, so that each test counts by itself
    #[arg(long, value_name = "GLOB", requires = "test")]
    junit: Option<String>,
    /// An image that holds all that the tests need [default: the sandbox's]
    #[arg(long, requires = "from_git")]
    image: Option<String>,
    /// The Python packages that the tests need [default: those that the repository names]
    #[arg(long, value_name = "FILE", requires = "from_git")]
    requirements: Option<PathBuf>,
}

impl GitArgs {
    pub fn options(self, agent: Option<AgentFlags>, fixed_model: Option<String>) -> GitOptions {
        let Self {
            tasks, commits, no_faults, model, money, test, junit, image, requirements, ..
        } = self;
        GitOptions {
            tasks: tasks.get(),
            commits,
            plants_faults: !no_faults,
            tests: TestFlags { command: test, junit, image, requirements },
            agent,
            fixed_model,
            writing: EvalOptions {
                domain: None,
                models: money.choice(None, model),
                budget: money.budget.unwrap_or(Budget::Default),
                no_docker: false,
                no_cache: false,
            },
        }
    }
}

pub fn render(WrittenDomain { choices, wrote }: &WrittenDomain<RepositoryChoices>) -> String {
    let RepositoryChoices { commits, kept, faults, planted, agent, writer, .. } = choices;
    let dropped =
        choices.dropped.iter().map(|(reason, count)| ("Dropped", format!("{count} {reason}")));
    let unless_none = |count: usize, fact: String| if count > 0 { fact } else { String::new() };
    let splits =
        Vec::from_iter(choices.splits.iter().map(|(split, size)| format!("{size} {split}")));
    let of_agent = agent.iter().flat_map(|agent| {
        let name = agent.name.map_or(agent.command.join(" "), |name| name.to_string());
        [("Agent", name), ("Editable", agent.editable.join(", "))]
    });
    let facts = [
        ("Planted", unless_none(*faults, format!("{planted} of {faults} faults that were tried"))),
        (
            "Flaky",
            unless_none(
                choices.flaky_tests,
                format!("{}, left out", text::count(choices.flaky_tests, "test")),
            ),
        ),
        (
            "Grouped",
            unless_none(
                choices.grouped,
                format!("{} tasks that are near duplicates", choices.grouped),
            ),
        ),
        ("Tasks", format!("{}: {}", kept + planted, splits.join(", "))),
        ("Tests", choices.runner.to_owned()),
        (
            "Writer",
            writer.iter().map(|it| format!("{it}, for {}", spending(&choices.spent))).collect(),
        ),
        ("Model", choices.model.clone().unwrap_or_default()),
        ("Wrote", wrote.join(", ")),
    ];
    let advice = match writer {
        Some(_) => "The instructions are model-written: read a few tasks/*/instruction.md.",
        None => {
            "A commit's message may say too little to pass its tests. With --model, a model writes each instruction."
        }
    };
    let flag = if choices.model.is_some() { "" } else { " --fixed-model MODEL" };
    let next = match agent {
        Some(_) => format!(
            "`metaharness check{flag}`, `metaharness optimize{flag} --model MODEL`, and `metaharness apply`"
        ),
        None => format!("`metaharness compare solo trio{flag}`"),
    };
    let looked = [("Commits", format!("{kept} kept, of the {commits} newest"))];
    listed(of_agent.chain(looked).chain(dropped).chain(facts))
        + &format!("\n{advice}\nThen: {next}.")
}
