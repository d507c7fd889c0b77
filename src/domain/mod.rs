//! A job to improve a harness for.
//!
//! A [`Domain`] is a domain file with all that it names read and checked: the tasks, the scorer, the
//! *brief* that agents are given, and the *resources* that every harness may read. Its *seeds* are the
//! harnesses that a search starts from, or else the user's own [`app`]. A few domains are bundled in the binary.

mod answer_search;
pub mod app;
mod app_files;
pub mod bundled;
mod coding_agent;
mod harnesses;
mod leaks;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytesize::ByteSize;
use serde_json::json;

pub use self::answer_search::words;
pub use self::app_files::AppFiles;
use crate::config::{DOMAIN_FILE, DomainFile, ModelRoles};
use crate::dataset::{Row, RowPosition, Tasks, load_folders, load_rows, single_problem};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Project;
use crate::scoring::{Scorer, ScorerIdentity, scorer_for};
use crate::store::FileTree;
use crate::types::{DomainSource, Manifest, ObjectiveDirection, Split};
use crate::{hash, text};

const MAX_JOB_LEN: usize = 240;

pub struct Domain {
    pub source: DomainSource,
    /// The absolute path that the file's own paths are relative to.
    pub folder: PathBuf,
    pub config: DomainFile,
    pub brief: String,
    pub tasks: Tasks,
    pub scorer: Box<dyn Scorer>,
    pub resources: FileTree,
    /// The absolute paths that no harness may hold: the domain file, the task files and the runs.
    private: Vec<PathBuf>,
    /// As it is in the working tree. A run that is resumed or tested has its own copy.
    app: OnceLock<AppFiles>,
    _unpacked: Option<tempfile::TempDir>,
}

/// What `--domain` means; without it, the file here, or else the demonstration.
pub fn locate(project: &Project, flag: Option<&str>) -> Result<DomainSource> {
    let path = Path::new(flag.unwrap_or(DOMAIN_FILE));
    let file = if project.path(path).is_dir() { path.join(DOMAIN_FILE) } else { path.to_owned() };
    match flag {
        _ if project.path(&file).exists() => Ok(DomainSource::File(file)),
        None => Ok(DomainSource::Bundled(bundled::DEFAULT.to_owned())),
        Some(name) if bundled::names().contains(&name) => {
            Ok(DomainSource::Bundled(name.to_owned()))
        }
        Some(_) => Err(Error::Input(format!(
            "{} does not exist; give --domain a {DOMAIN_FILE}, its folder, or one of: {}",
            file.display(),
            bundled::names().join(", ")
        ))),
    }
}

impl Domain {
    pub fn load(project: &Project, source: &DomainSource) -> Result<Self> {
        Self::adjusted(project, source, |_| {})
    }

    /// The domain that `config` would make, as the contents of `file`.
    pub fn of(
        project: &Project,
        source: &DomainSource,
        config: DomainFile,
        file: &Path,
    ) -> Result<Self> {
        // Messages show paths as the user would type them.
        let near = file.parent().unwrap_or(Path::new(""));
        let folder = near.join(".").canonicalize().or_cannot("find", near)?;
        let brief = config.brief.as_ref().map(|name| {
            let path = near.join(name);
            text::read(&path).or_input(format_args!(
                "cannot read {}, the `brief` of {}",
                path.display(),
                file.display()
            ))
        });
        let scorer = scorer_for(&config, &folder)?;
        let mut tasks = match (&config.tasks, scorer.environment()) {
            (None, _) => single_problem(),
            (Some(tasks), None) => load_rows(tasks, near, scorer.expectations())?,
            (Some(tasks), Some(tests)) => {
                load_folders(tasks, near, &|task| tests.refuse_untestable(task))?
            }
        };
        tasks.repeat(config.evaluator.repeats());
        let runs = Vec::from_iter(project.path(Project::RUNS).canonicalize().ok());
        let own_file = folder.join(file.file_name().unwrap_or_default());
        let domain = Self {
            source: source.clone(),
            brief: brief.transpose()?.unwrap_or_default(),
            resources: read_resources(&config, near, &runs)?,
            private: [&tasks.files[..], &tasks.file_columns.paths(), &runs, &[own_file]].concat(),
            tasks,
            scorer,
            folder,
            config,
            app: OnceLock::new(),
            _unpacked: None,
        };
        domain.refuse_answers_in_resources()?;
        Ok(domain)
    }

    /// Has each task run this many times, whatever the domain file says.
    pub fn repeated(
        project: &Project,
        source: &DomainSource,
        times: Option<NonZeroU8>,
    ) -> Result<Self> {
        Self::adjusted(project, source, |config| {
            config.evaluator.repeats = times.or(config.evaluator.repeats);
        })
    }

    /// Split as it was when the run began.
    pub fn for_run(project: &Project, source: &DomainSource, manifest: &Manifest) -> Result<Self> {
        Self::adjusted(project, source, |config| {
            config
                .tasks
                .iter_mut()
                .for_each(|tasks| tasks.splits_as_revision_0 = manifest.split_revision == 0);
        })
    }

    fn adjusted(
        project: &Project,
        source: &DomainSource,
        adjust: impl FnOnce(&mut DomainFile),
    ) -> Result<Self> {
        let (file, unpacked) = match source {
            DomainSource::File(file) => (project.path(file), None),
            DomainSource::Bundled(name) => {
                bundled::unpack(name).map(|(file, folder)| (file, Some(folder)))?
            }
        };
        let mut config = DomainFile::read(&file)?;
        adjust(&mut config);
        Ok(Self { _unpacked: unpacked, ..Self::of(project, source, config, &file)? })
    }

    /// After a change to `config` that bears on it.
    pub fn reload_scorer(&mut self) -> Result<()> {
        self.scorer = scorer_for(&self.config, &self.folder)?;
        Ok(())
    }

    /// The first paragraph of the brief that is no heading.
    pub fn job(&self) -> Option<String> {
        let lines = self.brief.lines().map(str::trim);
        let lines = lines.skip_while(|line| line.is_empty() || line.starts_with('#'));
        let paragraph = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ");
        Some(text::headline(&paragraph, MAX_JOB_LEN)).filter(|job| !job.is_empty())
    }

    pub fn is_bundled(&self) -> bool {
        matches!(self.source, DomainSource::Bundled(_))
    }

    /// Whether its tasks are folders, each with a container to work in.
    pub fn has_environments(&self) -> bool {
        self.scorer.environment().is_some()
    }

    /// The input in a row of the tasks' own form, or else under `input`.
    pub fn input_in(
        &self,
        fields: serde_json::Map<String, serde_json::Value>,
    ) -> Option<serde_json::Value> {
        let row = Row::new(RowPosition::Line(0), fields);
        let columns = self.config.tasks.as_ref().and_then(|tasks| tasks.input.as_ref());
        columns.and_then(|columns| columns.of(&row)).or_else(|| row.get("input").cloned())
    }

    /// Makes dollars the cost, where the file chooses none and a harness has a choice of prices.
    pub fn weigh_dollars_if_prices_differ(&mut self, models: &ModelRoles) {
        let has_choice = models.for_harnesses().count() > 1
            && models.for_harnesses().all(|spec| spec.price.is_some())
            && models.for_harnesses().any(|spec| spec.is_paid());
        let DomainFile { objectives, has_default_objectives, .. } = &mut self.config;
        if has_choice && *has_default_objectives {
            objectives.remove("tokens");
            objectives.insert("dollars".to_owned(), ObjectiveDirection::Min);
        }
    }

    /// All that a score depends on here, by the name that a refusal uses.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let DomainFile { limits, sandbox, objectives, constraints, .. } = &self.config;
        let limits = json!([
            limits.calls_per_task,
            limits.tokens_per_task,
            limits.dollars_per_task,
            limits.reply_tokens,
            sandbox.task_timeout
        ]);
        let (ScorerIdentity { method, rule }, evaluator) =
            (self.scorer.identity(), &self.config.evaluator);
        let scorer = json!([method, rule, evaluator.failure_score, evaluator.repeats()]);
        let app = self.config.app.as_ref().map(|app| json!([app::launch(app), app.requirements]));
        let splits = Split::ALL.map(|split| (format!("{split} tasks"), self.tasks.hash(split)));
        let others = [
            ("evaluator", hash::of_json(&scorer)),
            ("resources", self.resources.hash()),
            ("objectives", hash::of_json(&json!(objectives))),
            ("constraints", hash::of_json(&json!(constraints))),
            ("limits on a task", hash::of_json(&limits)),
            ("allowed hosts", hash::of_json(&json!(sandbox.allow_hosts))),
            ("settings of the app", hash::of_json(&json!(app))),
        ];
        let others = others
            .into_iter()
            .chain(self.scorer.more_hashes())
            .map(|(name, hash)| (name.to_owned(), hash));
        splits.into_iter().chain(others).collect()
    }
}

/// Each resource goes by its own name, wherever it came from.
fn read_resources(config: &DomainFile, near: &Path, left_out: &[PathBuf]) -> Result<FileTree> {
    // They are copied into the sandbox's temporary space, which harnesses need too.
    let limit = ByteSize(config.sandbox.temp.as_u64() / 2);
    let mut all = FileTree::default();
    let mut names = Vec::new();
    for path in config.resources.iter().map(|path| near.join(path)) {
        let failed = format!("cannot use the resource {}", path.display());
        let real = path.canonicalize().or_input(&failed)?;
        let name = path
            .file_name()
            .or(real.file_name())
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        if names.contains(&name) {
            return Err(Error::Input(format!("two resources are called {name}; rename one")));
        }
        all.extend(FileTree::import(&real, &name, limit, left_out).or_input(&failed)?);
        names.push(name);
    }
    if all.files().map(|(_, file)| file.bytes.len() as u64).sum::<u64>() > limit.as_u64() {
        return Err(Error::Input(format!(
            "the resources come to more than {limit}; raise sandbox.temp to twice their size"
        )));
    }
    Ok(all)
}
