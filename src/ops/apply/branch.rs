//! A commit on top of `HEAD`, made with no checkout.

use std::path::Path;

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::store::{FileEntry, FileTree, Git};

const PLAIN: &str = "100644";
const EXECUTABLE: &str = "100755";

/// For a machine on which git knows no author, as in a build.
const STAND_IN_AUTHOR: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "metaharness"),
    ("GIT_AUTHOR_EMAIL", ""),
    ("GIT_COMMITTER_NAME", "metaharness"),
    ("GIT_COMMITTER_EMAIL", ""),
];

pub struct NewBranch {
    pub name: String,
    git: Git,
    head: String,
    /// Of the folder, within its repository.
    prefix: String,
}

impl NewBranch {
    pub fn new(folder: &Path, name: &str) -> Result<Self> {
        let (git, reference) =
            (Git::at(folder).with("GIT_LITERAL_PATHSPECS", "1"), reference(name));
        let head = git.commit_named("HEAD").ok_or_else(|| {
            Error::Input(
                "--branch needs a git repository with a commit; leave it out to change the files"
                    .into(),
            )
        })?;
        if name.starts_with('-')
            || name == "HEAD"
            || git.ask(&["check-ref-format", &reference]).is_err()
        {
            return Err(Error::Input(format!("`{name}` cannot name a branch")));
        }
        if git.commit_named(&reference).is_some() {
            return Err(Error::Input(format!(
                "the branch {name} exists; give --branch a new name"
            )));
        }
        Ok(Self { name: name.to_owned(), prefix: git.prefix()?, git, head })
    }

    /// As a checkout would write it.
    pub fn file_at_head(&self, name: &str) -> Result<Option<FileEntry>> {
        let listed = self.git.ask(&["ls-tree", &self.head, "--", name])?;
        let executable = match listed.split(' ').next() {
            None | Some("") => return Ok(None),
            Some(mode @ (PLAIN | EXECUTABLE)) => mode == EXECUTABLE,
            Some(_) => return Err(Error::Input(format!("{name} is no plain file in HEAD"))),
        };
        let object = format!("{}:{}{name}", self.head, self.prefix);
        let bytes = self.git.run(&["cat-file", "--filters", &object], b"")?;
        Ok(Some(FileEntry { bytes, executable }))
    }

    pub fn files_at_head(&self) -> Result<TempDir> {
        self.git.folder_at(&self.head)
    }

    /// Makes the branch, and returns its commit's id.
    pub fn commit(&self, before: &FileTree, after: &FileTree, message: &str) -> Result<String> {
        let (git, _index) = self.git.with_scratch_index()?;
        let mut entries = String::new();
        for change in after.changes_from(before) {
            let entry = match change.new {
                Some(file) => {
                    let id = git.run(
                        &["hash-object", "-w", "--stdin", "--path", change.name],
                        &file.bytes,
                    )?;
                    let mode = if file.executable { EXECUTABLE } else { PLAIN };
                    format!("{mode} {}", String::from_utf8_lossy(&id).trim())
                }
                None => format!("0 {}", "0".repeat(self.head.len())),
            };
            entries += &format!("{entry}\t{}{}\0", self.prefix, change.name);
        }
        git.ask(&["read-tree", &self.head])?;
        git.run(&["update-index", "-z", "--index-info"], entries.as_bytes())?;
        let tree = git.ask(&["write-tree"])?;
        let git = match git.ask(&["var", "GIT_COMMITTER_IDENT"]) {
            Ok(_) => git,
            Err(_) => STAND_IN_AUTHOR.iter().fold(git, |git, (name, value)| git.with(name, value)),
        };
        let id =
            git.run(&["commit-tree", &tree, "-p", &self.head], format!("{message}\n").as_bytes())?;
        let id = String::from_utf8_lossy(&id).trim().to_owned();
        // The empty value has it fail, should the branch have come to exist.
        git.ask(&["update-ref", &reference(&self.name), &id, ""]).map(|_| id)
    }
}

fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
