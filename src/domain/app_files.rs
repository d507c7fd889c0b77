//! Which of a folder's files make up an app.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use super::Domain;
use super::app::{entry_file, prompt};
use super::coding_agent::agent_files;
use crate::config::AppConfig;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{Project, redact, secrets};
use crate::store::{FileTree, FileTreeError, Git};
use crate::types::Split;

pub struct AppFiles {
    pub files: FileTree,
    /// Left out, as they hold held-out tasks.
    pub with_answers: Vec<String>,
    /// Left out, as they cannot be searched for those.
    pub unsearchable: Vec<String>,
}

impl Domain {
    /// The real path of the folder that holds the app's files.
    pub fn app_folder(&self) -> Result<PathBuf> {
        let named = self.config.app.as_ref().and_then(|app| app.folder.as_ref());
        let folder = named.map_or(self.folder.clone(), |name| self.folder.join(name));
        folder
            .canonicalize()
            .or_input(format_args!("cannot find {}, the app.folder", folder.display()))
    }

    /// What the names of a harness's own files are relative to.
    pub(super) fn root(&self) -> PathBuf {
        self.app_folder().unwrap_or_else(|_| self.folder.clone())
    }

    /// `None` where the domain has seeds instead.
    pub fn app_files(&self) -> Result<Option<&AppFiles>> {
        if let Some(app) = self.config.app.as_ref().filter(|_| self.app.get().is_none()) {
            let files = self.read_app(app, &self.app_folder()?)?;
            self.app.get_or_init(|| files);
        }
        Ok(self.app.get())
    }

    /// `root` is a real path: of the app's folder, of a copy of it, or of another prompt.
    pub(super) fn read_app(&self, app: &AppConfig, root: &Path) -> Result<AppFiles> {
        if let Some(name) = &app.prompt {
            let path = if root.is_file() { root.to_owned() } else { root.join(name) };
            let failed = format!("cannot use the prompt {}", path.display());
            let (real, limit) = (path.canonicalize().or_input(&failed)?, self.app_limit());
            return self
                .screened(app, FileTree::import(&real, name, limit, &[]).or_input(&failed)?);
        }
        if root.is_file() {
            return Err(Error::Input(format!(
                "{} is one file, and this domain's harness is a whole app; name a copy of its \
                 folder, or a git revision",
                root.display()
            )));
        }
        let is_included = |path: &Path| app.include.matches(&path.to_string_lossy());
        let has_includes = !app.include.written().is_empty();
        let listed = match self.config.coding_agent() {
            Some(_) => agent_files(app, root)?,
            None => Git::at(root).files(if has_includes { Some(&is_included) } else { None })?,
        };
        let paths: HashSet<_> = listed.iter().flat_map(|path| path.ancestors()).collect();
        self.screened(app, self.import_app(app, root, |path| paths.contains(path))?)
    }

    /// `copy` holds a commit's files. Those that `include` adds come from the working tree.
    pub(super) fn read_app_revision(&self, app: &AppConfig, copy: &Path) -> Result<FileTree> {
        let copy = copy.canonicalize().or_cannot("find", copy)?;
        if app.prompt.is_some() || self.config.coding_agent().is_some() {
            return Ok(self.read_app(app, &copy)?.files);
        }
        let mut files = match app.include.written() {
            [] => FileTree::default(),
            _ => self.app_files()?.map(|app| app.files.clone()).unwrap_or_default(),
        };
        files.retain(|name| app.include.matches(name));
        files.extend(self.import_app(app, &copy, |_| true)?);
        Ok(self.screened(app, files)?.files)
    }

    /// Whether a path within the app is one that no candidate may write, even if it is editable.
    pub fn is_reserved(&self, name: &str) -> bool {
        let root = self.root();
        let path = root.join(name);
        let is_ours =
            |part: &str| [".git", Project::STATE].iter().any(|it| part.eq_ignore_ascii_case(it));
        let mut of_evaluator =
            self.config.evaluator.command.iter().map(|word| self.folder.join(word));
        name.split('/').any(is_ours)
            || Path::new(name).starts_with(Project::RUNS)
            || of_evaluator.any(|file| file == path)
            || self.not_of_app(&root).iter().any(|private| path.starts_with(private))
    }

    pub(super) fn why_no_app(&self, app: &AppConfig, code: &FileTree) -> Option<String> {
        if let Some((module, _)) = app.entry_parts() {
            return entry_file(app, code).is_none().then(|| {
                format!(
                    "has no file for the module `{module}` among those that git sees; give the \
                     entry as PATH/TO/FILE.py:FUNCTION"
                )
            });
        }
        let name = app.prompt.as_ref()?;
        let Some(text) = code.get(name).and_then(|bytes| str::from_utf8(bytes).ok()) else {
            return Some(format!("has no {name} in UTF-8"));
        };
        let input = &self.tasks.of(Split::Search).first()?.input;
        prompt::mismatch(text, input).map(|problem| format!("has a prompt, {name}, {problem}"))
    }

    fn not_of_app(&self, root: &Path) -> Vec<PathBuf> {
        let brief = self.config.brief.as_ref().and_then(|name| {
            Some(root.join(self.folder.join(name).strip_prefix(self.root()).ok()?))
        });
        self.private_within(root).into_iter().chain(brief).collect()
    }

    fn import_app(
        &self,
        app: &AppConfig,
        root: &Path,
        is_listed: impl Fn(&Path) -> bool,
    ) -> Result<FileTree> {
        let private = self.not_of_app(root);
        let is_allowed = |path: &Path| {
            let inner = path.strip_prefix(root).unwrap_or(path);
            is_listed(inner)
                && !app.exclude.matches(&inner.to_string_lossy())
                && !private.iter().any(|private| private == path)
        };
        match FileTree::import_where(root, "", self.app_limit(), is_allowed) {
            Err(FileTreeError::TooLarge(limit)) => Err(Error::Input(format!(
                "the app's files come to more than {limit}, a quarter of sandbox.temp; list those \
                 that it does not need in app.exclude, or raise sandbox.temp"
            ))),
            other => other.or_input(format_args!("cannot read the app in {}", root.display())),
        }
    }

    /// It is copied into the sandbox's temporary space, beside its packages.
    fn app_limit(&self) -> ByteSize {
        ByteSize(self.config.sandbox.temp.as_u64() / 4)
    }

    /// A repository often holds its examples again, as fixtures or old results. Those files are left
    /// out, unless the app is known to need them.
    fn screened(&self, app: &AppConfig, files: FileTree) -> Result<AppFiles> {
        let sources = files.files().filter_map(|(_, file)| str::from_utf8(&file.bytes).ok());
        redact::learn(sources.flat_map(secrets::in_source));
        let mut files = files.without_secrets();
        let entry = entry_file(app, &files);
        let is_needed = |name: &str| app.is_editable(name) || entry.as_deref() == Some(name);
        let others = files.files().filter(|(name, _)| !is_needed(name));
        let (with_answers, unsearchable) = self.files_with_answers(others)?;
        let left_out: HashSet<_> =
            with_answers.iter().chain(&unsearchable).map(|it| &**it).collect();
        files.retain(|name| !left_out.contains(name));
        Ok(AppFiles { files: self.checked(files, "the app")?, with_answers, unsearchable })
    }
}
