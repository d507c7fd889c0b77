//! The proposer that is a program of the user's, run in the jail.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::describe_return;
use crate::agent::Workspace;
use crate::domain::Domain;
use crate::error::{Context, Error, Result};
use crate::sandbox::{Finished, Jail, Job};
use crate::search::Search;
use crate::store::{Candidate, Run, Slot, files};
use crate::text;

const KEPT_OUTPUT: usize = 200_000;
const QUOTED_OUTPUT: usize = 1_000;

/// These name folders that the jail replaces with its own.
const NOT_INHERITED: [&str; 4] = ["HOME", "TMPDIR", "PWD", "OLDPWD"];

pub struct Command {
    /// With the user's files by their absolute paths.
    words: Vec<String>,
    readable: Vec<PathBuf>,
}

/// `transcripts/command-N.json`. Once it exists, that turn is not run again.
#[derive(Serialize, Deserialize)]
struct Turn {
    /// `None` if it timed out.
    status: Option<i32>,
    output: String,
}

impl Command {
    pub fn new(domain: &Domain) -> Result<Self> {
        let config = &domain.config.proposer;
        let (mut words, mut readable) = (config.command.clone(), Vec::new());
        for (place, word) in words.iter_mut().enumerate() {
            let beside = Some(domain.folder.join(&*word)).filter(|path| path.is_file());
            let found = beside.or_else(|| on_path(word).filter(|_| place == 0));
            if let Some(path) = found {
                let path = path.canonicalize().or_cannot("find", &path)?;
                *word = path.to_string_lossy().into_owned();
                readable.push(path);
            } else if place == 0 {
                return Err(Error::Input(format!(
                    "proposer.command names `{word}`, which is neither on PATH nor beside the domain file"
                )));
            }
        }
        for path in &config.allow {
            let failed = format!("proposer.allow names {}", path.display());
            readable.push(domain.folder.join(path).canonicalize().or_input(failed)?);
        }
        refuse_secrets(&readable, domain)?;
        readable.push(env::current_exe().or_fault("cannot find this program's own file")?);
        Ok(Self { words, readable })
    }

    /// Nothing, or how the command broke down.
    pub async fn propose(
        &self,
        search: &Search,
        jail: &Jail,
        workspace: &Workspace,
        slot: &Slot,
        candidate: &Candidate,
    ) -> Result<Result<String, String>> {
        let round = candidate.returns.len();
        let record = search.run.transcript_path(candidate, &format!("command-{}.json", round + 1));
        let Turn { status, output } = match files::read_json(&record)? {
            Some(turn) => turn,
            None => {
                workspace.begin_step(round)?;
                let mut task = search.describe_task(slot, &search.operator.notes()?)?;
                task.extend(describe_return(candidate)?.map(|returned| format!("\n\n{returned}")));
                files::write(&workspace.folder().join("TASK.md"), &task)?;
                let job = Job {
                    readable: self.readable.clone(),
                    network: true,
                    env: environment(candidate),
                    stdin: task,
                    timeout: search.bench.domain.config.proposer.timeout,
                    output_cap: KEPT_OUTPUT,
                    ..workspace.job(self.words.clone())
                };
                let Finished { status, output } = tokio::select! {
                    finished = jail.run(job) => finished?,
                    reason = search.bench.meter.brake.stopped() => return Err(reason),
                };
                let turn = Turn { status, output };
                files::write_json(&record, &turn).map(|()| turn)?
            }
        };
        let output = text::shorten(output.trim(), QUOTED_OUTPUT);
        Ok(match status {
            Some(0) => Ok(String::new()),
            Some(status) => {
                Err(format!("the proposer's command exited with status {status}: {output}"))
            }
            None => Err(format!("the proposer's command ran past proposer.timeout: {output}")),
        })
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
