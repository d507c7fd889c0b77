//! The proposer that is another program, run in the jail.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Desk;
use super::assistant::{Account, Assistant};
use crate::agent::Workspace;
use crate::domain::Domain;
use crate::error::{Context, Error, Result};
use crate::runtime::redact;
use crate::sandbox::{Finished, Jail, Job};
use crate::store::{Candidate, ProposerKind, Run, Stage, files};
use crate::text;

/// An assistant's output is its whole transcript.
const KEPT_OUTPUT: usize = 8 << 20;
const QUOTED_OUTPUT: usize = 1_000;

/// These name folders that the jail replaces with its own.
const NOT_INHERITED: [&str; 4] = ["HOME", "TMPDIR", "PWD", "OLDPWD"];

pub struct Command {
    /// With the user's files by their absolute paths.
    words: Vec<String>,
    readable: Vec<PathBuf>,
    /// The secrets within those folders.
    hidden: Vec<PathBuf>,
    assistant: Option<Assistant>,
}

/// `transcripts/command-N.json`. Once it exists, that turn is not run again.
#[derive(Serialize, Deserialize)]
struct Turn {
    /// `None` if it timed out.
    status: Option<i32>,
    output: String,
}

impl Command {
    pub fn new(kind: ProposerKind, domain: &Domain) -> Result<Self> {
        let config = &domain.config.proposer;
        let (mut words, mut readable) = (config.command.clone(), Vec::new());
        let assistant = Assistant::of(kind);
        if words.is_empty() {
            let missing =
                || Error::Input("this proposer needs proposer.command = [\"PROGRAM\", ...]".into());
            words.push(assistant.ok_or_else(missing)?.name().to_owned());
        }
        for (place, word) in words.iter_mut().enumerate() {
            let beside = Some(domain.folder.join(&*word)).filter(|path| path.is_file());
            let found = beside.or_else(|| on_path(word).filter(|_| place == 0));
            if let Some(path) = found {
                let path = path.canonicalize().or_cannot("find", &path)?;
                *word = path.to_string_lossy().into_owned();
                readable.push(path);
            } else if place == 0 {
                return Err(Error::Input(format!(
                    "the proposer's program `{word}` is neither on PATH nor beside the domain file"
                )));
            }
        }
        for path in &config.allow {
            let failed = format!("proposer.allow names {}", path.display());
            readable.push(domain.folder.join(path).canonicalize().or_input(failed)?);
        }
        refuse_secrets(&readable, domain)?;
        // A secret that the user names by itself, such as the program's own login, is meant.
        let folders = readable.iter().filter(|path| path.is_dir());
        let hidden = folders.flat_map(|folder| Workspace::of_user(folder.clone()).secret_files());
        let hidden = hidden.filter(|path| !readable.contains(path)).collect();
        readable.push(env::current_exe().or_fault("cannot find this program's own file")?);
        Ok(Self { words, readable, hidden, assistant })
    }

    /// Its last words, or how it broke down.
    pub(super) async fn propose(
        &self,
        desk: &Desk<'_>,
        jail: &Jail,
    ) -> Result<Result<String, String>> {
        let name = format!("command-{}.json", desk.candidate.returns.len() + 1);
        let record = desk.search.run.transcript_path(desk.candidate, &name);
        let Turn { status, output } = match (files::read_json(&record)?, self.assistant) {
            (Some(turn), _) => turn,
            (None, Some(assistant)) => self.run_billed(assistant, desk, jail, &record).await?,
            (None, None) => self.run(desk, jail, Vec::new()).await?,
        };
        files::write_json(&record, &Turn { status, output: output.clone() })?;
        let output = text::shorten(output.trim(), QUOTED_OUTPUT);
        Ok(match status {
            Some(0) if self.assistant.is_some() => Ok(output.into_owned()),
            Some(0) => Ok(String::new()),
            Some(status) => {
                Err(format!("the proposer's command exited with status {status}: {output}"))
            }
            None => Err(format!("the proposer's command ran past proposer.timeout: {output}")),
        })
    }

    async fn run(&self, desk: &Desk<'_>, jail: &Jail, flags: Vec<String>) -> Result<Turn> {
        let bench = &desk.search.bench;
        if let Some(secret) = self.hidden.first().filter(|_| jail.is_enforced() && !jail.can_hide())
        {
            return Err(Error::Input(format!(
                "the jail here cannot hide {} from the proposer; name narrower paths in proposer.allow",
                secret.display()
            )));
        }
        desk.workspace.begin_step(desk.candidate.returns.len())?;
        let job = Job {
            readable: self.readable.clone(),
            hidden: self.hidden.clone(),
            network: true,
            env: environment(desk.candidate),
            stdin: desk.restate_task()?,
            timeout: bench.domain.config.proposer.timeout,
            output_cap: KEPT_OUTPUT,
            ..desk.workspace.job([self.words.clone(), flags].concat())
        };
        tokio::select! {
            finished = jail.run(job) => finished.map(|Finished { status, output }| Turn { status, output: redact::all(&output).into_owned() }),
            reason = bench.meter.brake.stopped() => Err(reason),
            Err(fault) = desk.serve_tries() => Err(fault),
        }
    }

    /// Books an assistant's turn in the ledger, and keeps its events beside `record`.
    async fn run_billed(
        &self,
        assistant: Assistant,
        desk: &Desk<'_>,
        jail: &Jail,
        record: &Path,
    ) -> Result<Turn> {
        let (bench, settings) = (&desk.search.bench, &desk.search.manifest.settings);
        let (config, ledger) = (&bench.domain.config.proposer, &bench.meter.ledger);
        // Half of what is left stays for scoring what the proposers write.
        let share =
            ledger.left().map_or(f64::INFINITY, |left| left / 2.0 / settings.candidates as f64);
        let most = config.budget.min(share).max(0.01);
        let reserved = ledger.reserve(assistant.name(), Stage::Propose, Some(most)).await?;
        // A command line of the user's own replaces ours.
        let ours =
            assistant.flags(most, settings.no_web).into_iter().filter(|_| self.words.len() == 1);
        let Turn { status, output } =
            self.run(desk, jail, ours.chain(config.args.clone()).collect()).await?;
        let Account { ending, tokens, dollars } = assistant.read(&output, config.price);
        // With no bill, all that was reserved is booked.
        tokens
            .into_iter()
            .zip([reserved])
            .for_each(|(tokens, reserved)| reserved.settle(dollars, tokens));
        files::write(&record.with_extension("jsonl"), &output)?;
        match (ending, status) {
            (Ok(said), _) => Ok(Turn { status: Some(0), output: said }),
            (Err(said), None) => Ok(Turn { status, output: said }),
            (Err(said), _) => Err(Error::Fault(format!(
                "{} could not work: {said}. In the jail it has your shell's variables but not your home folder, \
                 so give it a key there, and name its own files in proposer.allow",
                assistant.name()
            ))),
        }
    }
}

/// The shell's variables, which the user's program may need, but not those of `.env`.
fn environment(candidate: &Candidate) -> Vec<(String, String)> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    let inherited =
        env::vars_os().filter_map(text).filter(|(name, _)| !NOT_INHERITED.contains(&name.as_str()));
    let binary = env::current_exe().ok().and_then(|it| text(("METAHARNESS_BIN".into(), it.into())));
    inherited
        .chain([("METAHARNESS_CANDIDATE".to_owned(), candidate.candidate_id.0.to_string())])
        .chain(binary)
        .collect()
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|it| it.is_file())
}

/// The runs hold sealed results, and the cache holds calls on held-out tasks.
fn refuse_secrets(readable: &[PathBuf], domain: &Domain) -> Result<()> {
    let here = Path::new(".").canonicalize().or_fault("cannot find the current folder")?;
    let ours = [Run::FOLDER, files::PROJECT_FOLDER].map(|name| here.join(name));
    let ours = ours.map(|folder| folder.canonicalize().unwrap_or(folder));
    for path in readable {
        let mut secrets = domain.tasks.secret_files().iter().chain(&ours);
        if let Some(secret) =
            secrets.find(|secret| secret.starts_with(path) || path.starts_with(secret))
        {
            return Err(Error::Input(format!(
                "the proposer may not read {}, because of the held-out material in {}; \
                 name only what it needs in proposer.command and proposer.allow",
                path.display(),
                secret.display()
            )));
        }
    }
    Ok(())
}
