//! Lets a proposer run its draft on a few tasks before it hands it in.
//!
//! What has been spent is counted from the results on disk, so a resumed
//! proposer pays for no try twice, and gate 1 takes over those of the last draft.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use cap_std::fs::Dir;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Desk;
use crate::domain::Task;
use crate::error::{Context, Error, Result};
use crate::evaluate::Job;
use crate::search::{Search, frozen, gates};
use crate::store::{
    Candidate, Code, Results, ResultsFolder, Sight, Split, Stage, TaskResult, files,
};
use crate::text;

const USUAL_COUNT: usize = 5;
const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Try {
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
}

impl Try {
    pub const ABOUT: &str = "Run candidate/ as it is now on some tasks, with the real model. It gives each \
        one's score and answer, and where its trace is. Each new task run uses up one of your tries.";

    fn split(&self) -> Split {
        if self.train { Split::Train } else { Split::Search }
    }
}

impl Search {
    pub(in crate::search) fn try_folder(
        &self,
        it: &Candidate,
        code: &Code,
        split: Split,
    ) -> ResultsFolder {
        ResultsFolder::new(
            self.run
                .candidate_path(it)
                .join("tries")
                .join(format!("{}-{split}", &code.hash()[..12])),
        )
    }
}

impl Desk<'_> {
    /// An [`Error::Input`] is the proposer's to mend.
    pub(super) async fn try_draft(&self, asked: Try) -> Result<String> {
        let (search, split) = (self.search, asked.split());
        let (code, tasks) = (self.draft_code()?, self.tasks_for(&asked)?);
        let folder = search.try_folder(self.candidate, &code, split);
        let (done, left) = (folder.results()?, self.tries_left()?);
        if tasks.iter().filter(|task| !done.has(&task.id)).count() > left {
            return Err(Error::Input(format!(
                "you have {} left; ask for fewer, or hand in",
                text::count(left, "task run")
            )));
        }
        let job = Job {
            subject: self.candidate.candidate_id.to_string(),
            code: &code,
            stage: Stage::Try,
            split,
            tasks: &tasks,
            folder: folder.clone(),
            scoring: Some(gates::scoring(&search.bench, &search.run, split)?),
        };
        // Loading alone is free, so a slip of the pen costs no tries.
        if done.tasks().is_empty() {
            search.bench.evaluate(Job { tasks: &[], ..job.clone() }).await.map_err(as_refusal)?;
        }
        if let Some(failure) = folder.setup()?.failure {
            return Err(Error::Input(format!("it does not load:\n{failure}")));
        }
        let results = search.bench.evaluate(job).await.map_err(as_refusal)?;
        self.describe(&results.on(tasks.iter().map(|task| task.id.as_str())), &folder, split)
    }

    fn draft_code(&self) -> Result<Code> {
        let (search, config) = (self.search, &self.search.bench.domain.config);
        let folder = self.workspace.folder().join("candidate");
        let code = Code::read(&folder, config.limits.harness_size)
            .or_input("candidate/ cannot be taken")?
            .without_secrets();
        let parent = search.code(search.history()?.get(self.slot.parent)?)?;
        let breach = frozen::breach(&code, &parent, &search.seed_code()?, &config.frozen);
        breach
            .or(code.command().err().map(|problem| format!("candidate/ {problem}")))
            .map_or(Ok(code), |it| Err(Error::Input(it)))
    }

    fn tasks_for(&self, asked: &Try) -> Result<Vec<Task>> {
        let (all, split) = (&self.search.bench.domain.tasks, asked.split());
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
            tasks.extend(order.take(asked.count.unwrap_or(USUAL_COUNT)));
        }
        match tasks.is_empty() {
            true => Err(Error::Input(format!(
                "that is none of the {} {split} tasks",
                all.of(split).len()
            ))),
            false => Ok(tasks),
        }
    }

    fn tries_left(&self) -> Result<usize> {
        let folders = files::list(&self.search.run.candidate_path(self.candidate).join("tries"))?;
        let used = folders
            .into_iter()
            .map(|folder| Ok(ResultsFolder::new(folder).results()?.tasks().len()));
        Ok(self.slot.tries.saturating_sub(used.sum::<Result<usize>>()?))
    }

    fn describe(&self, results: &Results, folder: &ResultsFolder, split: Split) -> Result<String> {
        let search = self.search;
        let parent = search.results(search.history()?.get(self.slot.parent)?, Split::Search)?;
        let parent =
            if split == Split::Search { parent.also_in(results) } else { Results::default() };
        let mean = |results: &Results| {
            results.figures().map(|it| format!("{:.3} at {:.0} tokens a task", it.score, it.tokens))
        };
        let mut said = format!("Mean score {}", mean(results).unwrap_or_default());
        said.extend(mean(&parent).map(|theirs| format!("; your parent has {theirs} on these")));
        said += &format!(". You have {} left.", text::count(self.tries_left()?, "task run"));
        let line = |task: &TaskResult| {
            let shown = |value| text::headline(&text::of_value(value), 160);
            let outcome = task.failure.as_ref().map_or(shown(&task.answer), |it| {
                format!("FAILED {}", text::gist(&it.message, 300))
            });
            let trace = folder.trace_path(&task.id);
            let trace = trace.strip_prefix(search.run.path()).unwrap_or(&trace).display();
            format!(
                "\n\n{:.2} {}\n  answer: {outcome}\n  expected: {}\n  {trace}",
                task.score,
                shown(&task.input),
                shown(&task.expected)
            )
        };
        // A try must show no more than the history does.
        let in_full = search.manifest.settings.history == Sight::Full;
        said.extend(results.tasks().iter().filter(|_| in_full).map(line));
        Ok(said)
    }

    /// Answers `metaharness try` for as long as an outside proposer works.
    pub(super) async fn serve_tries(&self) -> Result<Infallible> {
        let mailbox = Mailbox::open(self.workspace.folder())?;
        loop {
            tokio::time::sleep(POLL).await;
            let Some(asked) = mailbox.take(Mailbox::REQUEST) else { continue };
            let reply = match self.try_draft(asked).await {
                Err(Error::Input(refusal)) => Err(refusal),
                other => Ok(other?),
            };
            // The proposer may have put anything in the way, and then waits in vain.
            let _ = mailbox.put(Mailbox::REPLY, &reply);
        }
    }
}

/// The end of the budget ends the tries, not the proposal that has been paid for.
fn as_refusal(error: Error) -> Error {
    match error {
        Error::Spent(cap) => Error::Input(format!("the {cap} allows no more tries; hand in")),
        other => other,
    }
}

/// Two files in a proposer's folder. No link in it leads the host outside.
pub struct Mailbox(Dir);

impl Mailbox {
    const REQUEST: &str = ".try-request.json";
    const REPLY: &str = ".try-reply.json";
    const LARGEST: u64 = 1 << 20;

    pub fn open(folder: &Path) -> Result<Self> {
        Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map(Self)
            .or_cannot("open", folder)
    }

    /// The proposer's side.
    pub async fn ask(&self, asked: &Try) -> Result<String> {
        self.take::<Result<String, String>>(Self::REPLY);
        self.put(Self::REQUEST, asked)?;
        for polls in 0.. {
            tokio::time::sleep(POLL).await;
            if let Some(reply) = self.take::<Result<String, String>>(Self::REPLY) {
                return reply.map_err(Error::Input);
            }
            if polls > 100 && self.take::<Try>(Self::REQUEST).is_some() {
                break;
            }
        }
        Err(Error::Input("no search answers in this folder; run `try` in a proposer's folder, while its search waits".into()))
    }

    fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let (draft, bytes) =
            (format!("{name}.partial"), serde_json::to_vec(value).or_fault("cannot encode a try")?);
        // What stands there may be a pipe, which a write would wait on.
        let _ = self.0.remove_file(&draft);
        self.0
            .write(&draft, bytes)
            .and_then(|()| self.0.rename(&draft, &self.0, name))
            .or_cannot("write", Path::new(name))
    }

    fn take<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.0
            .symlink_metadata(name)
            .ok()
            .filter(|it| it.is_file() && it.len() <= Self::LARGEST)?;
        let bytes = self.0.read(name).ok()?;
        self.0.remove_file(name).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}
