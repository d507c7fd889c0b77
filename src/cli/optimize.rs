//! `optimize`: the search, then its test.

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use super::exit::Exit;
use super::flags::{BudgetFlags, DomainFlags, finite};
use super::output::{self, Output, say};
use super::{client, report, summary};
use crate::error::{Error, Result};
use crate::ops::{self, RunTarget, SearchRequest};
use crate::results::RunStatus;
use crate::runtime::{AppContext, redact};
use crate::store::Run;
use crate::types::{Budget, HistoryAccess, OperatorAction, ProposerKind, RunOptions, Summary};

/// Each has an agent and a sandbox of its own at the same time.
const MAX_CANDIDATES: u64 = 64;

#[derive(clap::Args)]
pub struct OptimizeArgs {
    /// What you want from the search; added to the domain's brief
    goal: Option<String>,
    /// Rounds of proposing and scoring; `auto` spends the cap [default: auto if a cap is given, else 5]
    #[arg(long, value_name = "N|auto", value_parser = iteration_count)]
    iterations: Option<IterationCount>,
    /// Candidates in each iteration [default: 2]
    #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CANDIDATES))]
    candidates: Option<usize>,
    /// The LLM that rewrites the code; without it, only the settings that a seed declares are tuned
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    domain: DomainFlags,
    /// A name for the run's folder under runs/ [default: the date and time]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Continue a run with its own settings, and any flags given now [default: the latest run]
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    resume: Option<Option<String>>,
    /// Start from an earlier run's frontier, with its history readable
    #[arg(long, value_name = "RUN")]
    from: Option<String>,
    #[command(flatten)]
    money: BudgetFlags,
    /// Stop when a candidate passes validation with this score
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true)]
    target_score: Option<f64>,
    /// The most runs of a harness on a task, the test aside
    #[arg(long, value_name = "N")]
    max_task_runs: Option<u64>,
    /// Stop searching after this long, such as 30m; validation and the test follow
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    max_time: Option<Duration>,
    /// Wait for a yes before each candidate is scored
    #[arg(long)]
    approve: bool,
    /// Reuse no stored reply, as for a model that changed under the same name
    #[arg(long)]
    no_cache: bool,
    /// Keep the agents off the web
    #[arg(long)]
    no_web: bool,
    /// Leave the held-out test for `metaharness test`
    #[arg(long)]
    no_test: bool,
    /// Who writes the candidates, in place of the domain's proposer.kind
    #[arg(long, value_name = "KIND")]
    proposer: Option<ProposerKind>,
    /// Task runs that each proposer may spend on its drafts [default: 20]
    #[arg(long, value_name = "N")]
    tries: Option<usize>,
    /// Add this many candidates from the tuner to each iteration, on the knobs of the best so far
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(0..=MAX_CANDIDATES))]
    polish: Option<usize>,
    /// Add this many candidates to each iteration that are written in one request, with no tools
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(0..=MAX_CANDIDATES))]
    rewrites: Option<usize>,
    /// Also test the seed with majority voting, at the winner's cost
    #[arg(long)]
    control: bool,
    /// Stop after this many iterations that add nothing to the frontier
    #[arg(long, value_name = "N")]
    patience: Option<NonZeroUsize>,
    #[command(flatten)]
    ablations: Ablations,
}

#[derive(clap::Args)]
#[command(next_help_heading = "To see what a stage buys")]
struct Ablations {
    /// Score every candidate on every search task, with no race
    #[arg(long)]
    no_cuts: bool,
    /// Keep building on the leader on a plateau
    #[arg(long)]
    no_restarts: bool,
    /// Give the proposers no list of what earlier changes did
    #[arg(long)]
    no_lessons: bool,
    /// Leave review to the checks
    #[arg(long)]
    no_review: bool,
    /// Validate the candidate with the best search score, and ask no model to pick
    #[arg(long)]
    no_adjudicator: bool,
    /// What the proposers see of earlier candidates [default: full]
    #[arg(long, value_name = "HOW MUCH")]
    history: Option<HistoryAccess>,
    /// Best of N: every proposer starts from the first seed, and sees no history
    #[arg(long, conflicts_with_all = ["history", "polish"])]
    independent: bool,
}

/// `None` is `auto`.
#[derive(Clone, Copy)]
struct IterationCount(Option<usize>);

fn iteration_count(text: &str) -> Result<IterationCount, String> {
    let count = (text != "auto").then(|| text.parse()).transpose();
    count.map(IterationCount).map_err(|_| "write a whole number, or `auto`".to_owned())
}

pub async fn run(args: OptimizeArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let mut request = SearchRequest::new(context, &args.target())?;
    request.options = args.over(request.options);
    let run = request.run.clone();
    if request.options.approve {
        take_approvals(run.clone());
    }
    let exit = match ops::optimize(context, request).await {
        Ok(summary) => {
            let can_apply = summary.winner != summary.baseline && run.manifest()?.app.is_some();
            let next = "\nNext:   `metaharness apply` writes the change into your files; --dry-run shows it first";
            output.print(&summary, |summary| {
                summary::render(summary) + if can_apply { next } else { "" }
            })?
        }
        // A program that asked for JSON learns there too why there is no run.
        Err(error @ Error::Input(_)) if output.json && !run.exists() => {
            return output
                .print(&Summary::of_refusal(run.name(), &error), summary::render)
                .and(Err(error));
        }
        Err(error) if matches!(error, Error::Input(_)) || !run.exists() => return Err(error),
        Err(error) => explain_stop(&run, &error, output)?,
    };
    report::say_where(&run);
    Ok(exit)
}

fn explain_stop(run: &Run, error: &Error, output: Output) -> Result<Exit> {
    let exit = output::report(error);
    if !client::is_listening() {
        let resume = format!("metaharness optimize --resume {}", run.name());
        say(format!("Nothing finished is lost. Continue with: {resume}"));
    }
    // The summary on disk may be of an earlier stop.
    let is_current =
        |summary: &Summary| summary.reason.as_deref() == Some(&redact::keys(&error.to_string()));
    if output.json
        && exit == Exit::Fault
        && let Some(summary) = run.summary()?.filter(is_current)
    {
        output.print(&summary, summary::render)?;
    }
    Ok(exit)
}

impl OptimizeArgs {
    fn target(&self) -> RunTarget<'_> {
        RunTarget {
            name: self.resume.as_ref().and_then(Option::as_deref).or(self.run.as_deref()),
            resume: self.resume.is_some(),
            from: self.from.as_deref(),
            domain: self.domain.domain.as_deref(),
        }
    }

    /// `old`, but for the flags that were given.
    fn over(&self, old: RunOptions) -> RunOptions {
        let ablations = &self.ablations;
        let mut models = self.money.choice(
            self.model.clone().or(old.models.agents),
            self.domain.fixed_model.clone().or(old.models.fixed),
        );
        models.prices = old.models.prices.into_iter().chain(models.prices).collect();
        let has_cap = matches!(self.money.budget, Some(Budget::Dollars(_)))
            || self.max_task_runs.is_some()
            || self.max_time.is_some();
        let usual = old.iterations.filter(|_| !has_cap || self.resume.is_some());
        RunOptions {
            goal: self.goal.clone().or(old.goal),
            iterations: self.iterations.map_or(usual, |IterationCount(count)| count),
            candidates: self.candidates.unwrap_or(old.candidates),
            target_score: self.target_score.or(old.target_score),
            budget: self.money.budget.unwrap_or(old.budget),
            max_task_runs: self.max_task_runs.or(old.max_task_runs),
            max_time: self.max_time.or(old.max_time),
            models,
            from: self.from.clone().or(old.from),
            no_docker: self.domain.no_docker || old.no_docker,
            no_web: self.no_web || old.no_web,
            no_cache: self.no_cache || old.no_cache,
            no_test: self.no_test || old.no_test,
            approve: self.approve || old.approve,
            proposer: self.proposer.or(old.proposer),
            tries: self.tries.or(old.tries),
            polish: self.polish.unwrap_or(old.polish),
            rewrites: self.rewrites.unwrap_or(old.rewrites),
            control: self.control || old.control,
            no_restarts: ablations.no_restarts || old.no_restarts,
            no_lessons: ablations.no_lessons || old.no_lessons,
            patience: self.patience.or(old.patience),
            no_cuts: ablations.no_cuts || old.no_cuts,
            no_review: ablations.no_review || old.no_review,
            no_adjudicator: ablations.no_adjudicator || old.no_adjudicator,
            history: ablations
                .independent
                .then_some(HistoryAccess::Nothing)
                .or(ablations.history)
                .unwrap_or(old.history),
        }
    }
}

/// Turns answers on stdin into orders, as `steer` would give them. A line is
/// read only while a candidate waits, so each answer meets its own question.
fn take_approvals(run: Run) {
    std::thread::spawn(move || {
        let waiting = || RunStatus::of(&run).ok().filter(RunStatus::is_live)?.awaiting;
        let mut answered = None;
        loop {
            std::thread::sleep(Duration::from_millis(200));
            let Some(candidate) = waiting().filter(|&id| Some(id) != answered) else { continue };
            let Some(Ok(line)) = io::stdin().lines().next() else { return };
            // `steer` may have answered that one meanwhile.
            let candidate = waiting().unwrap_or(candidate);
            let act = match line.trim().to_lowercase().as_str() {
                "y" | "yes" => OperatorAction::Approve { candidate },
                "n" | "no" => OperatorAction::Reject { candidate },
                _ => {
                    say("Type y or n.");
                    continue;
                }
            };
            match run.give_order(act) {
                Ok(()) => answered = Some(candidate),
                Err(error) => drop(output::report(&error)),
            }
        }
    });
}
