//! A run's folder: where each thing lives, and who may write to it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::file_tree::FileTree;
use super::files::{self, Durability};
use super::journal::Journal;
use super::migrate;
use super::overlay::StoredCode;
use super::results::ResultsFolder;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{EventSink, Project};
use crate::types::{
    Candidate, FORMAT_VERSION, IterationPlan, LoggedEvent, Manifest, OperatorAction, OperatorOrder,
    Split, Summary, TaskResults,
};

const VISITS: &str = "web.jsonl";

/// A killed run's test process, or a `status`, may hold the lock for a moment.
const LOCK_ATTEMPTS: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, Clone)]
pub struct Run {
    project: Project,
    name: String,
    path: PathBuf,
}

/// The right to write to a run. The kernel frees it when the process ends.
pub struct RunLock {
    _file: File,
}

impl Run {
    /// Within a run: a second copy of each file that could not be made again.
    pub(super) const BACKUP: &str = ".backup";

    /// A run that does not exist yet. Nothing is written.
    pub fn fresh(project: &Project, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else {
            let now = ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string();
            let mut run = Self::named(project, &now)?;
            for number in 2.. {
                if !run.path.exists() {
                    break;
                }
                run = Self::named(project, &format!("{now}-{number}"))?;
            }
            return Ok(run);
        };
        let run = Self::named(project, name)?;
        if run.path.exists() {
            return Err(Error::Input(format!(
                "{} exists already; continue it with `--resume {name}`, or choose another --run",
                run.path.display()
            )));
        }
        Ok(run)
    }

    /// The run of this name, or else the one that was started last.
    pub fn find(project: &Project, name: Option<&str>) -> Result<Self> {
        let mut runs = Self::all(project)?;
        let found = match name.map(|name| name.trim_start_matches("runs/").trim_end_matches('/')) {
            Some(name) => runs.iter().find(|run| run.name == name).cloned(),
            None => runs.pop(),
        };
        found.ok_or_else(|| {
            let which = name.map_or(String::new(), |name| format!(" `{name}`"));
            let next = match runs.last() {
                Some(latest) => format!("the latest is `{}`", latest.name),
                None => "start one with `metaharness optimize`".to_owned(),
            };
            Error::Input(format!("there is no run{which} in ./runs; {next}"))
        })
    }

    /// Oldest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let paths = files::list(&project.path(Project::RUNS))?;
        let runs =
            paths.iter().filter_map(|path| Self::named(project, path.file_name()?.to_str()?).ok());
        let mut runs: Vec<_> = runs.filter(Self::exists).collect();
        runs.sort_by_cached_key(|run| run.manifest().ok().map(|manifest| manifest.created));
        Ok(runs)
    }

    /// A run of `calibrate`. It is kept apart, so that no command takes a planted cheat for a winner.
    pub fn of_calibration(project: &Project, name: Option<&str>) -> Result<Self> {
        let name = name
            .map_or_else(|| Self::fresh(project, None), |name| Self::named(project, name))?
            .name;
        let path = files::state_folder(project)?.join("calibrations").join(&name);
        Ok(Self { project: project.clone(), name, path })
    }

    fn named(project: &Project, name: &str) -> Result<Self> {
        let plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(plain) || name.len() > 100
        {
            return Err(Error::Input(format!(
                "`{name}` cannot name a run; use up to 100 letters, digits, dots, dashes and \
                 underscores, starting with a letter or digit"
            )));
        }
        Ok(Self {
            project: project.clone(),
            name: name.to_owned(),
            path: project.path(Project::RUNS).join(name),
        })
    }

    /// Creates the folder whole or not at all: `fill` writes to a hidden one,
    /// which then takes the run's name.
    pub fn create(&self, fill: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let path = self.path.with_file_name(format!(".new-{:016x}", fastrand::u64(..)));
        let draft = Self { path, ..self.clone() };
        let all = files::folder_of(&self.path);
        let create = || {
            // A `runs` that is there already may hold files of the user's own.
            if !all.exists() {
                files::hide_from_git(all)?;
            }
            files::hide_from_git(&draft.path)?;
            fill(&draft)?;
            let renamed = fs::rename(&draft.path, &self.path);
            renamed.and_then(|()| Durability::PowerCut.sync(all)).or_cannot("create", &self.path)
        };
        let created = create();
        files::remove_folder(&draft.path)?;
        created
    }

    pub async fn lock(&self) -> Result<RunLock> {
        files::hide_from_git(&self.path)?;
        let path = self.path.join(".lock");
        let file = File::create(&path).or_cannot("lock", &path)?;
        for _ in 0..LOCK_ATTEMPTS {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                other => return other.map(|()| RunLock { _file: file }).or_cannot("lock", &path),
            }
        }
        Err(Error::Input(format!(
            "run `{0}` is in use by another process; watch it with `metaharness status {0}`",
            self.name
        )))
    }

    /// Whether a process is working on the run now.
    pub fn is_live(&self) -> bool {
        File::open(self.path.join(".lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn exists(&self) -> bool {
        self.manifest_path().exists()
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn manifest(&self) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = self.manifest_path();
        let read = |path: &Path| {
            let bytes = fs::read(path).or_cannot("read", path)?;
            let parsed = serde_json::from_slice::<Versioned>(&bytes);
            Result::<_>::Ok((parsed.map_err(|cause| files::damaged(path, cause))?.version, bytes))
        };
        let (version, bytes) =
            read(&path).or_else(|error| read(&self.backup_path(&path)).map_err(|_| error))?;
        if version > FORMAT_VERSION {
            return Err(Error::Input(format!(
                "{} has format {version}, and this metaharness reads up to {FORMAT_VERSION}; upgrade it",
                path.display()
            )));
        }
        migrate::manifest(version, &bytes).map_err(|cause| files::damaged(&path, cause))
    }

    pub fn save_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.save_twice(&self.manifest_path(), manifest)
    }

    pub(super) fn save_twice(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        Durability::Kill.write_json(&self.backup_path(path), value)?;
        files::write_json(path, value)
    }

    pub(super) fn backup_path(&self, path: &Path) -> PathBuf {
        self.path.join(Self::BACKUP).join(path.strip_prefix(&self.path).unwrap_or(path))
    }

    fn manifest_path(&self) -> PathBuf {
        self.path.join("run.json")
    }

    pub fn summary(&self) -> Result<Option<Summary>> {
        files::read_json(&self.path.join("summary.json"))
    }

    pub fn save_summary(&self, summary: &Summary) -> Result<()> {
        files::write_json(&self.path.join("summary.json"), summary)
    }

    pub fn orders(&self) -> Result<Vec<OperatorOrder>> {
        Journal::read(&self.path.join("orders.jsonl"))
    }

    /// Any process may give an order, so writers take turns.
    pub fn give_order(&self, act: OperatorAction) -> Result<()> {
        let path = self.path.join(".orders.lock");
        let turn = File::create(&path).or_cannot("lock", &path)?;
        turn.lock().or_cannot("lock", &path)?;
        let (journal, _) = Journal::open(&self.path.join("orders.jsonl"))?;
        journal.append(&OperatorOrder { at: Timestamp::now(), act })
    }

    /// Before a proposer searches or fetches. Unlike an event, this must not be lost.
    pub fn record_visit(&self, visit: &serde_json::Value) -> Result<()> {
        Journal::open(&self.path.join(VISITS))?.0.append(visit)
    }

    pub fn visits(&self) -> Result<usize> {
        Ok(Journal::<serde_json::Value>::read(&self.path.join(VISITS))?.len())
    }

    /// `events`, which now also go to this run's log.
    pub fn log_events(&self, events: &EventSink) -> Result<EventSink> {
        let (journal, _) = Journal::open(&self.events_path())?;
        Ok(events.preceded_by(move |event| {
            if !event.is_transient() {
                // No work depends on this file. On a full disk, the next write that does matter
                // stops the run and says why.
                let _ =
                    journal.append(&LoggedEvent { time: Timestamp::now(), event: event.clone() });
            }
        }))
    }

    pub fn events_path(&self) -> PathBuf {
        self.path.join("events.jsonl")
    }

    pub fn report_path(&self) -> PathBuf {
        self.path.join("report.html")
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.path.join("ledger.jsonl")
    }

    /// Everything that the agents may see.
    pub fn history_path(&self) -> PathBuf {
        self.path.join("history")
    }

    /// Validation and test results, which no agent may see.
    pub fn sealed_path(&self) -> PathBuf {
        self.path.join("sealed")
    }

    /// The folders of the agents at work in this iteration.
    pub fn work_path(&self) -> PathBuf {
        self.path.join("work")
    }

    fn iteration_path(&self, iteration: usize) -> PathBuf {
        self.history_path().join(format!("iteration-{iteration}"))
    }

    pub fn iteration(&self, iteration: usize) -> Result<Option<IterationPlan>> {
        files::read_json(&self.iteration_path(iteration).join("iteration.json"))
    }

    pub fn save_iteration(&self, plan: &IterationPlan) -> Result<()> {
        self.save_twice(&self.iteration_path(plan.iteration).join("iteration.json"), plan)
    }

    pub fn adjudicator_transcript_path(&self, iteration: usize) -> PathBuf {
        self.iteration_path(iteration).join("adjudicator.jsonl")
    }

    pub fn candidate_path(&self, candidate: &Candidate) -> PathBuf {
        self.history_path().join(candidate.folder())
    }

    /// Its own files, which in a run of an app are only those that it changed.
    pub fn harness_path(&self, candidate: &Candidate) -> PathBuf {
        self.stored_code(candidate).folder()
    }

    pub fn stored_code(&self, candidate: &Candidate) -> StoredCode {
        StoredCode::of(&self.history_path(), candidate)
    }

    /// The only way to code that is to be run or shipped: it must be what was recorded.
    pub fn code(&self, candidate: &Candidate) -> Result<FileTree> {
        // One that is back with its proposer has the files of its last return.
        let returned = || candidate.returns.last().map(|returned| &returned.hash);
        let stored = self.stored_code(candidate);
        let verified = self.verified(
            stored.load()?,
            &stored.folder(),
            candidate.hash.as_ref().or_else(returned),
        );
        // The fault may be in the app beneath it.
        verified.or_else(|error| self.app(&self.manifest()?).and(Err(error)))
    }

    /// The copy of the app that the run began with, if it is of one.
    pub fn app(&self, manifest: &Manifest) -> Result<Option<FileTree>> {
        let copy = |hash| self.verified_copy(StoredCode::APP, Some(hash));
        manifest.app.as_ref().map(copy).transpose()
    }

    /// The copy of the domain's resources that the run began with.
    pub fn resources(&self, manifest: &Manifest) -> Result<FileTree> {
        self.verified_copy("resources", manifest.hashes.get("resources"))
    }

    fn verified_copy(&self, name: &str, hash: Option<&String>) -> Result<FileTree> {
        let folder = self.history_path().join(name);
        let files = if folder.exists() { FileTree::load(&folder)? } else { FileTree::default() };
        self.verified(files, &folder, hash)
    }

    fn verified(&self, code: FileTree, folder: &Path, hash: Option<&String>) -> Result<FileTree> {
        if hash.is_none_or(|hash| *hash == code.hash()) {
            return Ok(code.without_secrets());
        }
        Err(Error::Fault(format!(
            "{} was edited or damaged: it is not what the run recorded. Put it back as it was, or start \
             a new run from the sound candidates with `metaharness optimize --from {}`. To score an \
             edit, give its folder to `metaharness eval`",
            folder.display(),
            self.name
        )))
    }

    /// Where the run notes which model the provider says that it served.
    pub fn served_path(&self) -> PathBuf {
        self.path.join("served.json")
    }

    pub fn transcript_path(&self, candidate: &Candidate, file: &str) -> PathBuf {
        self.candidate_path(candidate).join("transcripts").join(file)
    }

    pub fn save_candidate(&self, candidate: &Candidate) -> Result<()> {
        self.save_twice(&self.candidate_path(candidate).join("candidate.json"), candidate)
    }

    /// Where the winner of a race runs some of the seed's search tasks, for the report to show.
    pub fn examples_folder(&self, candidate: &Candidate) -> ResultsFolder {
        ResultsFolder::new(self.candidate_path(candidate).join("examples"))
    }

    /// Those of the search, and of [`examples_folder`](Self::examples_folder).
    pub fn search_results(&self, candidate: &Candidate) -> Result<TaskResults> {
        let own = self.results_folder(candidate, Split::Search).results()?;
        let examples = self.examples_folder(candidate).results()?;
        let more = examples.tasks().iter().filter(|task| !own.has(&task.id));
        Ok(TaskResults::new(own.tasks().iter().chain(more).cloned().collect()))
    }

    /// The only way to a candidate's results, so that held-out ones cannot be
    /// put in the history by mistake.
    pub fn results_folder(&self, candidate: &Candidate, split: Split) -> ResultsFolder {
        ResultsFolder::new(match split {
            Split::Train => self.candidate_path(candidate).join("train"),
            Split::Search => self.candidate_path(candidate),
            Split::Validation | Split::Test => {
                self.sealed_path().join(split.to_string()).join(candidate.candidate_id.to_string())
            }
        })
    }
}
