//! The proposer that is another program, run in the jail.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::coding_cli::{CodingCli, TurnReport};
use super::proposer::{ProposalContext, Proposer};
use super::tries::DraftTrials;
use crate::agent::Workspace;
use crate::config::Settings;
use crate::domain::Domain;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{AppContext, Project, redact};
use crate::sandbox::{Jail, JailJob, JailOutput};
use crate::search::draft::Draft;
use crate::store::files;
use crate::text;
use crate::types::{HeldOutExposure, Stage};

/// An assistant's output is its whole transcript.
const KEPT_OUTPUT: usize = 8 << 20;
const QUOTED_OUTPUT: usize = 1_000;

/// These name folders that the jail replaces with its own.
const NOT_INHERITED: [&str; 4] = ["HOME", "TMPDIR", "PWD", "OLDPWD"];

pub struct CommandProposer {
    /// With the user's files by their absolute paths.
    words: Vec<String>,
    readable: Vec<PathBuf>,
    /// The secrets within those folders.
    hidden: Vec<PathBuf>,
    cli: Option<CodingCli>,
    jail: Jail,
    /// The shell's, which the user's program may need, but not those of `.env`.
    variables: Vec<(String, String)>,
}

/// `transcripts/command-N.json`. Once it exists, that turn is not run again.
#[derive(Serialize, Deserialize)]
struct CommandRecord {
    /// `None` if it timed out.
    status: Option<i32>,
    output: String,
}

impl CommandProposer {
    pub fn new(
        cli: Option<CodingCli>,
        jail: Jail,
        domain: &Domain,
        settings: &Settings,
        context: &AppContext,
    ) -> Result<Self> {
        let config = &domain.config.proposer;
        let (mut words, mut readable) = (config.command.clone(), Vec::new());
        let is_unpriced = matches!(cli, Some(CodingCli::Codex)) && config.price.is_none();
        if is_unpriced && settings.budget.is_some() {
            return Err(Error::Input(
                "codex reports tokens but no cost, so no budget could be kept; set proposer.price = \
                 { input = .., output = .. } in dollars per million tokens, or pass `--budget none`"
                    .into(),
            ));
        }
        if words.is_empty() {
            let missing =
                || Error::Input("this proposer needs proposer.command = [\"PROGRAM\", ...]".into());
            words.push(cli.ok_or_else(missing)?.name().to_owned());
        }
        if cli.is_some() && words.len() > 1 && settings.options.no_web {
            context.events.warn("proposer.command replaces our flags, so --no-web does not reach it; forbid its web tools there");
        }
        for (place, word) in words.iter_mut().enumerate() {
            let beside = Some(domain.folder.join(&*word)).filter(|path| path.is_file());
            let found = beside.or_else(|| context.env.find_program(word).filter(|_| place == 0));
            if let Some(path) = found {
                let path = path.canonicalize().or_cannot("find", &path)?;
                *word = path.to_string_lossy().into_owned();
                if let Some(packages) = npm_scope(&path).filter(|_| place == 0) {
                    readable.push(packages.to_owned());
                    readable.extend(context.env.find_program("node"));
                }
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
        refuse_secrets(&readable, domain, &context.project)?;
        // A secret that the user names by itself, such as the program's own login, is meant.
        let folders = readable.iter().filter(|path| path.is_dir());
        let hidden = folders
            .flat_map(|folder| Workspace::of_user(folder.clone(), &context.project).secret_files());
        let hidden = hidden.filter(|path| !readable.contains(path)).collect();
        readable.push(context.binary.clone());
        let mut variables = context.env.all_from_shell().clone();
        variables.retain(|name, _| !NOT_INHERITED.contains(&name.as_str()));
        variables
            .insert("METAHARNESS_BIN".to_owned(), context.binary.to_string_lossy().into_owned());
        Ok(Self { words, readable, hidden, cli, jail, variables: variables.into_iter().collect() })
    }

    async fn run(
        &self,
        context: &ProposalContext<'_>,
        workspace: &Workspace,
        flags: Vec<String>,
    ) -> Result<CommandRecord> {
        let (evaluator, jail) = (context.runner.evaluator, &self.jail);
        let number =
            ("METAHARNESS_CANDIDATE".to_owned(), context.candidate.candidate_id.0.to_string());
        if let Some(secret) = self.hidden.first().filter(|_| jail.is_enforced() && !jail.can_hide())
        {
            return Err(Error::Input(format!(
                "the jail here cannot hide {} from the proposer; name narrower paths in proposer.allow",
                secret.display()
            )));
        }
        workspace.begin_step(context.candidate.returns.len())?;
        let job = JailJob {
            readable: self.readable.clone(),
            hidden: self.hidden.clone(),
            network: true,
            env: self.variables.iter().cloned().chain([number]).collect(),
            stdin: context.restate_task(workspace)?,
            timeout: evaluator.domain.config.proposer.timeout,
            output_cap: KEPT_OUTPUT,
            ..workspace.job([self.words.clone(), flags].concat())
        };
        tokio::select! {
            finished = jail.run(job) => finished.map(|JailOutput { status, output }| CommandRecord { status, output: redact::all(&output).into_owned() }),
            reason = evaluator.meter.control.stopped() => Err(reason),
            Err(fault) = DraftTrials { context, workspace }.serve() => Err(fault),
        }
    }

    /// Books an assistant's turn in the ledger, and keeps its events beside `record`.
    async fn run_billed(
        &self,
        cli: CodingCli,
        context: &ProposalContext<'_>,
        workspace: &Workspace,
        record: &Path,
    ) -> Result<CommandRecord> {
        let (evaluator, settings) =
            (context.runner.evaluator, &context.runner.record.manifest.options);
        let (config, ledger) = (&evaluator.domain.config.proposer, &evaluator.meter.ledger);
        // Half of what is left stays for scoring what the proposers write.
        let share =
            ledger.left().map_or(f64::INFINITY, |left| left / 2.0 / settings.candidates as f64);
        let most = config.budget.min(share).max(0.01);
        let reserved = ledger.reserve(cli.name(), Stage::Propose, Some(most)).await?;
        // A command line of the user's own replaces ours.
        let ours = cli.flags(most, settings.no_web).into_iter().filter(|_| self.words.len() == 1);
        let CommandRecord { status, output } =
            self.run(context, workspace, ours.chain(config.args.clone()).collect()).await?;
        let TurnReport { ending, tokens, dollars } = cli.read(&output, config.price.as_ref());
        // With no bill, all that was reserved is booked.
        match tokens {
            Some(tokens) => reserved.settle(dollars, tokens),
            None => drop(reserved),
        }
        files::write(&record.with_extension("jsonl"), &output)?;
        match (ending, status) {
            (Ok(said), _) => Ok(CommandRecord { status: Some(0), output: said }),
            (Err(said), None) => Ok(CommandRecord { status, output: said }),
            (Err(said), _) => Err(Error::Fault(format!(
                "{} could not work: {said}. In the jail it has your shell's variables but not your home folder, \
                 so set {} there, and name its own files in proposer.allow",
                cli.name(),
                cli.key_variable()
            ))),
        }
    }
}

#[async_trait(?Send)]
impl Proposer for CommandProposer {
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft> {
        let workspace = &context.open_workspace()?;
        let name = format!("command-{}.json", context.candidate.returns.len() + 1);
        let record = context.runner.record.run.transcript_path(context.candidate, &name);
        let CommandRecord { status, output } = match (files::read_json(&record)?, self.cli) {
            (Some(turn), _) => turn,
            (None, Some(cli)) => self.run_billed(cli, context, workspace, &record).await?,
            (None, None) => self.run(context, workspace, Vec::new()).await?,
        };
        files::write_json(&record, &CommandRecord { status, output: output.clone() })?;
        let output = text::shorten(output.trim(), QUOTED_OUTPUT);
        let said = match status {
            Some(0) if self.cli.is_some() => Ok(output.into_owned()),
            Some(0) => Ok(String::new()),
            Some(status) => {
                Err(format!("the proposer's command exited with status {status}: {output}"))
            }
            None => Err(format!("the proposer's command ran past proposer.timeout: {output}")),
        };
        Ok(context.take_draft(workspace, said))
    }

    fn exposures(&self, domain: &Domain) -> Vec<HeldOutExposure> {
        let exposures = [
            (domain.tasks.are_within(&self.jail.readable()), HeldOutExposure::TasksInSystemFolder),
            (!self.jail.is_enforced(), HeldOutExposure::NoJail),
            (domain.is_bundled(), HeldOutExposure::ProposerReadsBinary),
        ];
        exposures.into_iter().filter_map(|(applies, by)| applies.then_some(by)).collect()
    }
}

/// The folder of a program that npm installed, with its maker's other packages: a launcher such as
/// Codex's starts a binary from the package beside its own.
fn npm_scope(program: &Path) -> Option<&Path> {
    program
        .ancestors()
        .find(|folder| folder.parent().is_some_and(|above| above.ends_with("node_modules")))
}

/// The runs hold sealed results, and the cache holds calls on held-out tasks.
fn refuse_secrets(readable: &[PathBuf], domain: &Domain, project: &Project) -> Result<()> {
    let here = project.absolute()?;
    let ours = [Project::RUNS, Project::STATE].map(|name| here.join(name));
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
