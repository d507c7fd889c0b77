//! Lets a proposer run its draft on a few tasks before it hands it in.
//!
//! What has been spent is counted from the results on disk, so a resumed
//! proposer pays for no try twice, and gate 1 takes over those of the last draft.

use std::convert::Infallible;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file_rpc::{FileRpc, POLL};
use super::proposer::ProposalContext;
use crate::agent::Workspace;
use crate::dataset::Task;
use crate::error::{Error, Result};
use crate::evaluate::EvalJob;
use crate::search::checks::breach;
use crate::search::runner::CandidateRunner;
use crate::store::{FileTree, ResultsFolder, files};
use crate::text;
use crate::types::{HistoryAccess, Split, Stage, TaskResult, TaskResults};

const DEFAULT_COUNT: usize = 5;

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct TryRequest {
    /// Ids of search tasks; with `train`, line numbers of history/train.jsonl
    #[serde(default)]
    tasks: Vec<String>,
    /// In place of `tasks`: this many, from a fixed shuffled order
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// With `count`: pass over this many of that order first
    #[arg(long, value_name = "N")]
    skip: Option<usize>,
    /// Run train examples, which `learn` then does not get, in place of search tasks
    #[arg(long)]
    #[serde(default)]
    train: bool,
    /// Free: take the model's replies from those on record. By default, on all that the parent has run
    #[arg(long)]
    #[serde(default)]
    replay: bool,
    /// In place of running the draft: put this one prompt to the fixed model. It uses no try
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// With `prompt`: the longest reply
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
}

impl TryRequest {
    pub const ABOUT: &str = "Run candidate/ as it is now on some tasks, with the real model. It gives each \
        one's score and answer, and where its trace is. Each new task run uses up one of your tries. \
        `replay` and `prompt` use none: use them to test code that leaves the prompts alone, or one wording.";

    pub(super) fn names_tasks(&self) -> bool {
        !self.tasks.is_empty() || self.count.is_some()
    }

    pub(super) fn split(&self) -> Split {
        if self.train { Split::Train } else { Split::Search }
    }
}

#[derive(Clone, Copy)]
pub struct DraftTrials<'a> {
    pub context: &'a ProposalContext<'a>,
    pub workspace: &'a Workspace,
}

impl DraftTrials<'_> {
    /// An [`Error::Input`] is the proposer's to fix.
    pub async fn run(self, asked: TryRequest) -> Result<String> {
        match &asked.prompt {
            Some(prompt) => self.ask(prompt, asked.max_tokens).await,
            None if asked.replay => self.replay(&asked).await,
            None => self.spend(&asked).await,
        }
    }

    async fn spend(self, asked: &TryRequest) -> Result<String> {
        let (runner, split) = (self.context.runner, asked.split());
        let (code, tasks) = (self.draft_code()?, self.tasks_for(asked)?);
        let folder = runner.record.try_folder(self.context.candidate, &code, split);
        let (done, left) = (folder.results()?, self.tries_left()?);
        if tasks.iter().filter(|task| !done.has(&task.id)).count() > left {
            return Err(Error::Input(format!(
                "you have {} left; ask for fewer, or hand in",
                text::count(left, "task run")
            )));
        }
        let job = EvalJob {
            subject: self.context.candidate.candidate_id.to_string(),
            code: &code,
            stage: Stage::Try,
            split,
            tasks: &tasks,
            folder: folder.clone(),
            scoring: Some(runner.seed_evidence(split)?),
        };
        // Loading alone is free, so a slip of the pen costs no tries.
        if done.tasks().is_empty() {
            runner
                .evaluator
                .evaluate(EvalJob { tasks: &[], ..job.clone() })
                .await
                .map_err(as_refusal)?;
        }
        if let Some(failure) = folder.setup()?.failure {
            return Err(Error::Input(format!("it does not load:\n{failure}")));
        }
        let results = runner.evaluator.evaluate(job).await.map_err(as_refusal)?;
        self.describe(&results.on(tasks.iter().map(|task| task.id.as_str())), &folder, split)
    }

    pub(super) fn draft_code(self) -> Result<FileTree> {
        let CandidateRunner { record, evaluator } = self.context.runner;
        let code = self.context.read_code(self.workspace).map_err(Error::Input)?;
        let problem = breach(evaluator, &code, self.context.parent, &record.seed_code()?);
        problem.map_or(Ok(code), |problem| Err(Error::Input(problem)))
    }

    pub(super) fn tasks_for(self, asked: &TryRequest) -> Result<Vec<Task>> {
        let (all, split) = (&self.context.runner.evaluator.domain.tasks, asked.split());
        let find = |name: &String| {
            let found = match asked.train {
                true => name
                    .parse::<usize>()
                    .ok()
                    .and_then(|line| all.of(split).get(line.checked_sub(1)?)),
                false => all.of(split).iter().find(|task| task.id == *name),
            };
            found.cloned().ok_or_else(|| Error::Input(format!("there is no {split} task `{name}`")))
        };
        let mut tasks: Vec<_> = asked.tasks.iter().map(find).collect::<Result<_>>()?;
        if tasks.is_empty() {
            let order = all.shuffled(split).into_iter().skip(asked.skip.unwrap_or(0));
            tasks.extend(order.take(asked.count.unwrap_or(DEFAULT_COUNT)));
        }
        match tasks.is_empty() {
            true => Err(Error::Input(format!(
                "that is none of the {} {split} tasks",
                all.of(split).len()
            ))),
            false => Ok(tasks),
        }
    }

    fn tries_left(self) -> Result<usize> {
        let folders = files::list(
            &self.context.runner.record.run.candidate_path(self.context.candidate).join("tries"),
        )?;
        let used = folders
            .into_iter()
            .map(|folder| Ok(ResultsFolder::new(folder).results()?.tasks().len()));
        Ok(self.context.spec.tries.saturating_sub(used.sum::<Result<usize>>()?))
    }

    pub(super) fn describe(
        self,
        results: &TaskResults,
        folder: &ResultsFolder,
        split: Split,
    ) -> Result<String> {
        let record = self.context.runner.record;
        let parent = record.results(&record.candidate(self.context.spec.parent)?, Split::Search)?;
        let parent =
            if split == Split::Search { parent.also_in(results) } else { TaskResults::default() };
        let mean = |results: &TaskResults| {
            results.metrics().map(|metrics| {
                format!("{:.3} at {:.0} tokens a task", metrics.score, metrics.tokens)
            })
        };
        let mut said = format!("Mean score {}", mean(results).unwrap_or_default());
        let shared = match parent.tasks().len() {
            count if count < results.tasks().len() => {
                format!("the {count} of these that it has run")
            }
            _ => "these".to_owned(),
        };
        said.extend(mean(&parent).map(|theirs| format!("; your parent has {theirs} on {shared}")));
        said += &format!(". You have {} left.", text::count(self.tries_left()?, "task run"));
        let line = |task: &TaskResult| {
            let shown = |value| text::headline(&text::of_value(value), 160);
            let outcome = task.failure.as_ref().map_or(shown(&task.answer), |failure| {
                format!("FAILED {}", text::gist(&failure.message, 300))
            });
            let trace = self.shown_path(&folder.trace_path(&task.id));
            format!(
                "\n\n{:.2} {}\n  answer: {outcome}\n  expected: {}\n  {trace}",
                task.score,
                shown(&task.input),
                shown(&task.expected)
            )
        };
        // A try must show no more than the history does.
        let in_full = record.manifest.options.history == HistoryAccess::Full;
        said.extend(results.tasks().iter().filter(|_| in_full).map(line));
        Ok(said)
    }

    /// As the proposer reaches it.
    pub(super) fn shown_path(self, path: &Path) -> String {
        path.strip_prefix(self.context.runner.record.run.path())
            .unwrap_or(path)
            .display()
            .to_string()
    }

    /// Answers `metaharness try` for as long as an outside proposer works.
    pub async fn serve(self) -> Result<Infallible> {
        let rpc = FileRpc::open(self.workspace.folder())?;
        loop {
            tokio::time::sleep(POLL).await;
            let Some(asked) = rpc.take(FileRpc::REQUEST) else { continue };
            let reply = match self.run(asked).await {
                Err(Error::Input(refusal)) => Err(refusal),
                other => Ok(other?),
            };
            // The proposer may have put anything in the way, and then waits in vain.
            let _ = rpc.put(FileRpc::REPLY, &reply);
        }
    }
}

/// The end of the budget ends the tries, not the proposal that has been paid for.
pub(super) fn as_refusal(error: Error) -> Error {
    match error {
        Error::Spent(cap) => Error::Input(format!("the {cap} allows no more tries; hand in")),
        other => other,
    }
}
