//! `answer --harness solo --workspace DIR`: a coding harness does a job of the user's own.
//!
//! It works on a copy of the folder, in a container, and what it changed is merged back. A *job* is
//! kept under `.metaharness/jobs/`, by a hash of what was asked, so asking again goes on with it.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use serde::Serialize;
use serde_json::{Value, json};

use super::answer::AnsweringHarness;
use super::session::EvalSession;
use crate::config::NetworkAccess;
use crate::containers::{ActionLog, WorkingFolder};
use crate::dataset::{Task, TaskFolder, VerifierMode};
use crate::domain::Domain;
use crate::error::{Error, ErrorContext, Result};
use crate::evaluate::{EvalJob, FinishedWork};
use crate::runtime::{AppContext, Project};
use crate::sandbox::ContainerSpec;
use crate::store::files::{self, Durability};
use crate::store::{FileTree, FileTreeError, Git, MergedFiles, working_tree};
use crate::types::{Spending, Split, Stage};
use crate::{hash, text};

/// Names the format of a job's folder.
const VERSION: &str = "v1";

/// The copy that the work begins with, under the name that a task's files have.
const BASE: &str = "environment";

/// A job is larger than a task. What binds it is the budget.
const MAX_CALLS: u64 = 2_000;
const MAX_OWN_TIME: Duration = Duration::from_secs(2 * 60 * 60);

pub struct JobRequest<'a> {
    /// A real path.
    pub workspace: &'a Path,
    pub instruction: &'a str,
    pub has_network: bool,
}

#[derive(Serialize)]
pub struct FinishedJob {
    /// By the harness's own word.
    pub done: bool,
    pub answer: Value,
    /// How the harness failed, if it did. What it had changed by then is only in `results`.
    pub failure: Option<String>,
    /// Those of the workspace that were written or removed.
    pub files: Vec<String>,
    /// Those of them that hold later edits of the user's too.
    pub merged: Vec<String>,
    /// Those that were left as the user has them. The harness's own are in `results`.
    pub conflicts: Vec<String>,
    /// The harness's links, and the files that it moved to where nothing is written back. These
    /// names were left as the user has them too.
    pub held_back: Vec<String>,
    /// Holds the folder as it was, the folder as the harness left it, and the trajectory.
    pub results: PathBuf,
    pub spent: Spending,
}

pub async fn do_job(
    context: &AppContext,
    AnsweringHarness { mut domain, harness, options }: AnsweringHarness,
    request: JobRequest<'_>,
) -> Result<FinishedJob> {
    if options.models.fixed.is_none() && domain.config.model.name.is_none() {
        return Err(Error::Input("name a model that can call tools, with --model MODEL".into()));
    }
    let asked = json!([
        request.workspace.to_string_lossy(),
        request.instruction,
        harness.code.hash(),
        options.models.fixed,
        request.has_network
    ]);
    let jobs = files::state_folder(&context.project)?.join("jobs").join(VERSION);
    let home = jobs.join(&hash::of_json(&asked)[..16]);
    let _lock = lock(&home)?;
    domain.loosen_for_job(request.has_network)?;
    let session =
        EvalSession::open_in(Some(&home), domain, vec![harness], &options, context).await?;
    let (evaluator, harness) = (&session.evaluator, &session.harnesses[0]);
    if home.join(BASE).exists() {
        context
            .events
            .notice("Going on with this job. What it has done so far is not paid for again.");
    } else {
        context.events.notice(format!("Working in a copy of {}.", request.workspace.display()));
        copy_of(request.workspace, evaluator.domain.config.sandbox.temp)?
            .write(&home.join(BASE), Durability::PowerCut)?;
    }
    let (task, log) = (
        task_in(&home, request.instruction, &evaluator.domain),
        ActionLog::open(&home.join("actions.jsonl"))?,
    );
    let job = EvalJob {
        subject: harness.name.clone(),
        code: &harness.code,
        stage: Stage::Answer,
        split: Split::Train,
        tasks: &[],
        folder: session.folder_of(0),
        scoring: None,
    };
    context.events.stage(&harness.name, Stage::Answer);
    let work = evaluator.meter.control.guard(Box::pin(evaluator.work_on(&job, &task, &log))).await;
    evaluator.sweep().await?;
    let work =
        work.inspect_err(|_| context.events.notice("The same command goes on with this job."));
    // A search that spends its budget has a result, but a job has none.
    let work = work.map_err(|error| match error {
        Error::Spent(_) => Error::Fault(format!("the job is not done: {error}; raise --budget")),
        other => other,
    })?;
    write_back(work, &home, request.workspace, evaluator.meter.ledger.spent())
}

impl Domain {
    fn loosen_for_job(&mut self, has_network: bool) -> Result<()> {
        let limits = &mut self.config.limits;
        (limits.calls_per_task, limits.tokens_per_task, limits.dollars_per_task) =
            (MAX_CALLS, u64::MAX, None);
        self.config.sandbox.task_timeout = MAX_OWN_TIME;
        self.config.environment.network =
            if has_network { NetworkAccess::All } else { NetworkAccess::None };
        self.reload_scorer()
    }
}

fn lock(home: &Path) -> Result<File> {
    let file = fs::create_dir_all(home).and_then(|()| File::create(home.join("lock")));
    let file = file.or_cannot("write to", home)?;
    file.try_lock().map(|()| file).map_err(|_| Error::Input("this job is already running".into()))
}

/// The files that git sees, less links and secrets.
fn copy_of(folder: &Path, temp: ByteSize) -> Result<FileTree> {
    let listed = Git::at(folder).files(None)?;
    let paths: HashSet<_> = listed.iter().flat_map(|path| path.ancestors()).collect();
    let is_listed =
        |path: &Path| path.strip_prefix(folder).is_ok_and(|inner| paths.contains(inner));
    match FileTree::import_where(folder, "", ByteSize(temp.as_u64() / 2), is_listed) {
        Err(FileTreeError::TooLarge(limit)) => Err(Error::Input(format!(
            "the files of {} come to more than {limit}; give a smaller --workspace, or have git ignore \
             those that the job does not need",
            folder.display()
        ))),
        other => other.or_input(format_args!("cannot read {}", folder.display())),
    }
}

/// In the image that the domain's tasks name, as those of one repository do.
fn task_in(home: &Path, instruction: &str, domain: &Domain) -> Task {
    let usual = domain.tasks.of(Split::Search).iter().find_map(|task| task.environment.as_ref());
    let usual = usual.map(|folder| &folder.container_spec).filter(|spec| spec.build.is_none());
    let folder = TaskFolder {
        path: home.to_owned(),
        container_spec: ContainerSpec {
            image: usual.and_then(|spec| spec.image.clone()),
            workdir: Some("/app".into()),
            ..ContainerSpec::default()
        },
        has_own_files_only: true,
        verifier_mode: Some(VerifierMode::Separate),
        ..TaskFolder::default()
    };
    Task { environment: Some(Arc::new(folder)), ..Task::bare("job", instruction.into()) }
}

/// The job's folder then gets another name, so that asking the same again is a new job.
fn write_back(
    work: FinishedWork,
    home: &Path,
    workspace: &Path,
    spent: Spending,
) -> Result<FinishedJob> {
    let Some(folder) = work.folder else {
        let cause = work.ending.err().map(|failure| format!(": {failure}")).unwrap_or_default();
        return Err(Error::Fault(format!(
            "cannot take the work out of its container{cause}. The same command goes on with this job"
        )));
    };
    let base = FileTree::load(&home.join(BASE))?;
    let (left, held_back) = to_write_back(folder, &base, &home.join("result"), workspace)?;
    let left = if work.ending.is_ok() { left.with_line_ends_of(&base) } else { base.clone() };
    let MergedFiles { before, after, merged, conflicts } =
        left.merge_where_possible(&base, |name| working_tree::read(workspace, name));
    working_tree::write(workspace, &before, &after)?;

    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let results = home.with_added_extension(time.to_string());
    fs::rename(home, &results).or_cannot("rename", home)?;
    Ok(FinishedJob {
        done: work.ending.as_ref().is_ok_and(|answer| answer["done"] != false),
        failure: work.ending.as_ref().err().map(ToString::to_string),
        answer: work.ending.unwrap_or_default(),
        files: after.changes_from(&before).map(|change| change.name.to_owned()).collect(),
        merged,
        conflicts,
        held_back,
        results,
        spent,
    })
}

/// Stores the work in `result`. Returns the part of it that is for the workspace, and the names that
/// are held back: no file is removed there unless what took its place is written.
fn to_write_back(
    WorkingFolder { files: all, mut links }: WorkingFolder,
    base: &FileTree,
    result: &Path,
    workspace: &Path,
) -> Result<(FileTree, Vec<String>)> {
    let mut left = all.clone();
    left.retain(|name| !is_off_limits(name));
    left.write(result, Durability::PowerCut)?;
    // What the project's own rules ignore was built or fetched, and stays behind.
    let seen = Git::at(result).files(None)?;
    let seen: HashSet<_> = seen.iter().filter_map(|path| path.to_str()).collect();
    let ignored =
        Git::at(workspace).ignored(seen.iter().copied().chain(links.iter().map(|it| &**it)));
    left.retain(|name| base.get(name).is_some() || seen.contains(name) && !ignored.contains(name));
    links.retain(|name| !ignored.contains(name) && !is_off_limits(name));

    let behind = all.files().filter(|(name, _)| left.get(name).is_none());
    let behind: HashSet<_> = behind.map(|(_, file)| &file.bytes[..]).collect();
    let mut stranded = base.clone();
    stranded.retain(|name| {
        let is_moved =
            base.get(name).is_some_and(|bytes| !bytes.is_empty() && behind.contains(bytes));
        let is_replaced = || {
            links.iter().any(|link| Path::new(name).starts_with(link))
                || all.files().any(|(inner, _)| Path::new(inner).starts_with(name))
        };
        all.get(name).is_none() && (is_moved || is_replaced())
    });
    let held_back = stranded.files().map(|(name, _)| name.to_owned()).chain(links);
    let held_back = Vec::from_iter(BTreeSet::from_iter(held_back));
    left.extend(stranded);
    Ok((left, held_back))
}

/// Git's and our own files can name commands that would run outside the container.
fn is_off_limits(name: &str) -> bool {
    let is_ours = |part: &str| [".git", Project::STATE].contains(&&*text::fold(part));
    name.split('/').any(is_ours) || FileTree::is_ignored(name.as_ref())
}
