//! Runs the user's own `git`.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::error::{Error, ErrorContext, Result};
use crate::text;

/// Git, as it runs in one folder.
#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.join("."), variables: Vec::new() }
    }

    pub fn with(&self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.variables.push((variable, value.as_ref().to_owned()));
        git
    }

    /// With an index of its own, so that the user's is not touched. It lasts as long as the folder.
    pub fn with_scratch_index(&self) -> Result<(Self, TempDir)> {
        let scratch = scratch_folder()?;
        Ok((self.with("GIT_INDEX_FILE", scratch.path().join("index")), scratch))
    }

    /// What it prints, without the last line's end.
    pub fn ask(&self, arguments: &[&str]) -> Result<String> {
        let printed = self.run(arguments, b"")?;
        Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
    }

    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let failed = "cannot run git";
        let mut child = Command::new("git")
            .args(arguments)
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .or_input(failed)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // If it stops reading, its status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().or_input(failed)
        })?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Error::Input(format!(
                "git: {}",
                text::headline(&String::from_utf8_lossy(&output.stderr), 300)
            ))),
        }
    }

    /// The id of the commit that `name` stands for.
    pub fn commit_named(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok()
    }

    /// Where the folder is within its repository: empty, or a path that ends with a slash.
    pub fn prefix(&self) -> Result<String> {
        self.ask(&["rev-parse", "--show-prefix"])
    }

    /// The folder's files that are tracked or could be, with those of its submodules. Of the files
    /// that git ignores, only those that are `wanted`. The folder need be no repository.
    pub fn files(&self, wanted: Option<&dyn Fn(&Path) -> bool>) -> Result<Vec<PathBuf>> {
        const VISIBLE: &[&str] = &["--cached", "--others"];
        let (mut git, scratch) = (self.clone(), scratch_folder()?);
        let mut files = git.list(VISIBLE).unwrap_or_default();
        if files.is_empty() {
            git = git.with("GIT_DIR", scratch.path()).with("GIT_WORK_TREE", ".");
            git.ask(&["init", "--quiet"])?;
            files = git.list(VISIBLE)?;
        }
        if let Some(wanted) = wanted {
            files.extend(git.list(&["--others", "--ignored"])?.into_iter().filter(|it| wanted(it)));
        }
        let is_repository = |path: &PathBuf| {
            let folder = self.folder.join(path);
            !folder.is_symlink() && folder.join(".git").exists()
        };
        let (inner, mut files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_repository);
        for folder in inner {
            let within = Self::at(&self.folder.join(&folder)).files(None)?;
            files.extend(within.into_iter().map(|file| folder.join(file)));
        }
        Ok(files)
    }

    /// Those of these paths that the folder's repository would ignore, whether or not they exist.
    pub fn ignored<'a>(&self, names: impl Iterator<Item = &'a str>) -> HashSet<String> {
        let names = String::from_iter(names.flat_map(|name| [name, "\0"]));
        // It fails where none is ignored, and outside a repository.
        let listed = self.run(&["check-ignore", "-z", "--stdin"], names.as_bytes());
        let listed = String::from_utf8_lossy(&listed.unwrap_or_default()).into_owned();
        listed.split_terminator('\0').map(str::to_owned).collect()
    }

    fn list(&self, which: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = self.run(&[&["ls-files", "-z", "--exclude-standard"], which].concat(), b"")?;
        let names = listed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Writes a tree's files into `folder`, or `only` some. `git archive` would leave out what
    /// `export-ignore` names, which is often the tests.
    pub fn check_out(&self, tree: &str, only: Option<Vec<&str>>, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).or_cannot("create", folder)?;
        let repository = self.ask(&["rev-parse", "--absolute-git-dir"])?;
        let (git, _index) = Self::at(folder).with("GIT_DIR", repository).with_scratch_index()?;
        let plain =
            ["-c", "core.autocrlf=false", "-c", "core.sparseCheckout=false", "--work-tree=."];
        git.ask(&[&plain[..], &["read-tree", tree]].concat())?;
        let which = only.map_or(vec!["--all"], |paths| [vec!["--"], paths].concat());
        git.ask(&[&plain[..], &["checkout-index"], &which].concat()).map(drop)
    }

    /// The folder as it was at `commit`, in a temporary one.
    pub fn folder_at(&self, commit: &str) -> Result<TempDir> {
        let scratch = scratch_folder()?;
        self.check_out(&format!("{commit}:{}", self.prefix()?), None, scratch.path())?;
        Ok(scratch)
    }
}

fn scratch_folder() -> Result<TempDir> {
    tempfile::tempdir().or_fault("cannot make a temporary folder")
}
