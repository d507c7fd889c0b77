//! An evaluator that is a program of the user's.
//!
//! It is started afresh for each answer, so that one answer cannot crash or
//! taint the scoring of another.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::evidence::ScorerControls;
use super::scorer::{Scorer, ScorerIdentity, ScorerProperties, ScoringCase, ScoringServices};
use crate::dataset::Task;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::clock;
use crate::types::{Failure, FailureKind, Grade, Graded};
use crate::{hash, text};

const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_SIZE: u64 = 16 << 20;
const MAX_QUOTE_LEN: usize = 1_500;

pub struct CommandScorer {
    words: Vec<String>,
    folder: PathBuf,
    timeout: Duration,
    /// The command, and the contents of the files that it names.
    identity: Value,
    /// The hash of the Python modules that it imports from its own folder.
    modules: String,
}

impl fmt::Display for CommandScorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words.join(" "))
    }
}

impl CommandScorer {
    pub fn new(words: &[String], folder: &Path, timeout: Option<Duration>) -> Result<Self> {
        let named = words.iter().map(|word| folder.join(word)).filter(|path| path.is_file());
        let contents =
            named.map(|path| std::fs::read(&path).map(hash::of_bytes).or_cannot("read", &path));
        let identity = json!([words, contents.collect::<Result<Vec<_>>>()?]);
        Ok(Self {
            modules: hash::of_json(&json!(imports(words, folder)?)),
            words: words.to_vec(),
            folder: folder.to_owned(),
            timeout: timeout.unwrap_or(TIMEOUT),
            identity,
        })
    }

    /// The inner error says how the program went wrong.
    async fn run(&self, task: &Task, answer: &Value) -> Result<Result<Grade, String>> {
        let line = json!({"id": task.id, "input": task.input, "expected": task.expected, "answer": answer});
        let mut child = self.spawn()?;
        let group = ProcessGroup(child.id());
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let write = async {
            if let Some(mut stdin) = stdin {
                // If it exits without reading, its status tells why.
                let _ = stdin.write_all(format!("{line}\n").as_bytes()).await;
            }
        };
        // What it left running may hold its output open.
        let ended = async {
            let status = child.wait().await;
            drop(group);
            status
        };
        let run = async { tokio::join!(write, drain(stdout), drain(stderr), ended) };
        let Some(((), stdout, stderr, status)) = clock::timeout(self.timeout, run).await else {
            return Ok(Err(format!(
                "It ran for over {} (evaluator.timeout).",
                humantime::format_duration(self.timeout)
            )));
        };
        let status = status.or_fault(format_args!("cannot wait for the evaluator `{self}`"))?;
        if !status.success() {
            return Ok(Err(format!(
                "It ended with {status}: {}",
                text::shorten(stderr.trim(), MAX_QUOTE_LEN)
            )));
        }
        Ok(parse(stdout.trim().lines().last().unwrap_or_default()))
    }

    fn spawn(&self) -> Result<tokio::process::Child> {
        let Some((program, arguments)) = self.words.split_first() else {
            return Err(Error::Input("evaluator.command is empty".into()));
        };
        let program =
            if program.contains('/') { self.folder.join(program) } else { program.into() };
        tokio::process::Command::new(program)
            .args(arguments)
            .current_dir(&self.folder)
            // Or Ctrl-C would reach it, and look like a crash on this answer.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .or_input(format_args!("cannot start `{self}`; check evaluator.command"))
    }
}

#[async_trait(?Send)]
impl Scorer for CommandScorer {
    async fn grade(&self, case: ScoringCase<'_>, services: &ScoringServices<'_>) -> Result<Graded> {
        let ScoringCase { task, answer, evidence, .. } = case;
        if let Ok(grade) = services.contention.shared(self.run(task, answer)).await.0? {
            return Ok(Ok(grade));
        }
        let again = async {
            let works = command_works(self, task, evidence).await?;
            // Last, so that an evaluator that has only just recovered blames no one.
            Result::<_>::Ok((works, self.run(task, answer).await?))
        };
        match services.contention.alone(again).await? {
            (_, Ok(grade)) => Ok(Ok(grade)),
            (true, Err(problem)) => Ok(Err(Failure::new(
                FailureKind::BadOutput,
                format!("the evaluator could not score this answer: {problem}"),
            ))),
            (false, Err(problem)) => Err(Error::Fault(format!(
                "the evaluator `{self}` failed on task {}, and scored no good answer to it either; fix it. {problem}",
                task.id
            ))),
        }
    }

    fn describe(&self) -> String {
        "what the job's own scorer returns, whose feedback is in the traces".into()
    }

    fn identity(&self) -> ScorerIdentity {
        ScorerIdentity::of(self.identity.clone())
    }

    fn more_hashes(&self) -> Vec<(&'static str, String)> {
        vec![("evaluator's modules", self.modules.clone())]
    }

    fn properties(&self) -> ScorerProperties {
        ScorerProperties {
            takes_text: true,
            expects_itself: true,
            uses_seed_answers: true,
            ..ScorerProperties::default()
        }
    }
}

/// Whether the evaluator can score this task now, by the best evidence that there is.
async fn command_works(
    command: &CommandScorer,
    task: &Task,
    evidence: &ScorerControls,
) -> Result<bool> {
    let scores = async |task: &Task, answer: &Value| Ok(command.run(task, answer).await?.is_ok());
    if let Some(answer) = evidence.scored_answers.get(&task.id) {
        return scores(task, answer).await;
    }
    let has_expected = !task.expected.is_null();
    if has_expected && scores(task, &task.expected).await? {
        return Ok(true);
    }
    // Another task can vouch for this one only if expected values are no answers at all.
    let Some(known) = &evidence.known_good else { return Ok(false) };
    let expects_answers = has_expected && scores(&known.task, &known.task.expected).await?;
    Ok(!expects_answers && scores(&known.task, &known.answer).await?)
}

/// The hashes of the Python modules beside the named files that those import, however indirectly.
fn imports(words: &[String], folder: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let mut unread: Vec<_> = words.iter().map(PathBuf::from).collect();
    let roots: Vec<_> =
        unread.iter().filter_map(|path| path.parent().map(Path::to_owned)).collect();
    let mut hashes = BTreeMap::new();
    while let Some(name) = unread.pop() {
        let path = folder.join(&name);
        if hashes.contains_key(&name)
            || name.extension().is_none_or(|extension| extension != "py")
            || !path.is_file()
        {
            continue;
        }
        let source = std::fs::read(&path).or_cannot("read", &path)?;
        for module in text::python_imports(&String::from_utf8_lossy(&source)) {
            let places = roots.iter().map(PathBuf::as_path).chain(name.parent());
            let stems = places.map(|place| place.join(module.replace('.', "/")));
            unread.extend(
                stems.flat_map(|stem| [stem.with_extension("py"), stem.join("__init__.py")]),
            );
        }
        hashes.insert(name, hash::of_bytes(source));
    }
    Ok(hashes)
}

/// Kills the evaluator and whatever it left running.
struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(id) = self.0.and_then(|id| i32::try_from(id).ok()) {
            let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
        }
    }
}

async fn drain(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        // What did arrive is judged on its merits.
        let _ = stream.take(MAX_OUTPUT_SIZE).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// NaN and infinity are not JSON, so they fail here.
fn parse(line: &str) -> Result<Grade, String> {
    serde_json::from_str(line).ok().and_then(|reply| Grade::read(&reply)).ok_or_else(|| {
        format!("It wrote `{}`, not {{\"score\": NUMBER}}.", text::shorten(line, MAX_QUOTE_LEN))
    })
}
