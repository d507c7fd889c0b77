//! Keeps held-out tasks, with their answers, out of the files that a harness is given.

use std::collections::HashSet;
use std::path::Path;

use super::Domain;
use super::answer_search::{AnswerSearch, NamedFile};
use crate::dataset::Task;
use crate::error::{Error, ErrorContext, Result};
use crate::hash;
use crate::store::{FileEntry, FileTree};
use crate::types::{Attachment, Caveat, Split};

/// One or two may be chance, such as a common question in a handbook.
const MAX_HELD: usize = 2;

/// A seed's prompt may show a few examples, of which the split happens to hold some out. Up to one
/// held-out task in this many, that is a caveat.
const SEED_SHARE: usize = 10;

impl Domain {
    pub fn refuse_answers_in_seed(&self, seed: &FileTree, what: &str) -> Result<()> {
        self.refuse_answers(seed, what, MAX_HELD.max(self.held_out().count() / SEED_SHARE))
    }

    pub(super) fn refuse_answers_in_resources(&self) -> Result<()> {
        self.refuse_answers(&self.resources, "`resources`", MAX_HELD)
    }

    /// The files that hold held-out tasks, each by itself, and those that cannot be searched.
    pub(super) fn files_with_answers<'a>(
        &self,
        files: impl Iterator<Item = NamedFile<'a>>,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let (mut holding, mut unsearchable) = (Vec::new(), Vec::new());
        let is_allowed = self.config.allow_answers_in_files;
        let (search, attached) =
            (AnswerSearch::by_any_part(self.held_out()), self.held_out_files());
        for (name, file) in files {
            match search.as_ref().filter(|_| !is_allowed).map(|search| search.held([(name, file)]))
            {
                _ if self.task_file_like(file)?.is_some() => holding.push(name.to_owned()),
                _ if !is_allowed && is_among(file, &attached) => holding.push(name.to_owned()),
                Some(Ok((count, _))) if count > MAX_HELD => holding.push(name.to_owned()),
                Some(Err(_)) => unsearchable.push(name.to_owned()),
                Some(Ok(_)) | None => {}
            }
        }
        Ok((holding, unsearchable))
    }

    fn refuse_answers(&self, files: &FileTree, what: &str, allowed: usize) -> Result<()> {
        for (name, file) in files.files() {
            if let Some(path) = self.task_file_like(file)? {
                return Err(Error::Input(format!(
                    "{what} holds {name}, which is the task file {}, so a harness could read the answers; move it out",
                    path.display()
                )));
            }
        }
        if self.config.allow_answers_in_files {
            return Ok(());
        }
        let attached = self.held_out_files();
        if let Some((name, _)) = files.files().find(|(_, file)| is_among(file, &attached)) {
            return Err(Error::Input(format!(
                "{what} holds {name}, which is the input of a held-out task; move it out"
            )));
        }
        let problem = match self.answers_in(files) {
            Ok((count, name)) if count > allowed => {
                format!("{name}, which has held-out tasks with their answers ({count} in all)")
            }
            Ok(_) => return Ok(()),
            Err(name) => {
                format!("{name}, which is packed so that it cannot be searched for answers")
            }
        };
        Err(Error::Input(format!(
            "{what} holds {problem}; a harness could look them up. Move it out, or take those rows \
             out of it. If looking them up is the job, set allow_answers_in_files = true"
        )))
    }

    /// For the answers that these harnesses or the resources hold: too few to be refused, or allowed.
    pub fn answers_held<'a>(
        &'a self,
        harnesses: impl Iterator<Item = (&'a str, &'a FileTree)>,
    ) -> Vec<Caveat> {
        let caveat = |(harness, files): (Option<&str>, _)| {
            let (tasks, file) = match self.answers_in(files) {
                Ok((0, _)) => return None,
                Ok((count, file)) => (Some(count), file),
                Err(file) => (None, file),
            };
            Some(Caveat::AnswersInFile {
                harness: harness.map(str::to_owned),
                file: file.to_owned(),
                tasks,
            })
        };
        let harnesses = harnesses.map(|(name, code)| (Some(name), code));
        let left_out = self.app.get().map(|app| app.with_answers.clone());
        let left_out = left_out.filter(|files| !files.is_empty());
        let held = harnesses.chain([(None, &self.resources)]).filter_map(caveat);
        held.chain(left_out.map(|files| Caveat::FilesLeftOut { files })).collect()
    }

    /// For each held-out split that repeats inputs of an earlier one.
    pub fn shared_inputs(&self) -> Vec<Caveat> {
        let caveat = |split| {
            let earlier: Vec<_> = Split::ALL.into_iter().filter(|&other| other < split).collect();
            let inputs = self.tasks.overlap(split, &earlier);
            // A single problem is its own validation, by design.
            (inputs > 0 && self.config.tasks.is_some())
                .then_some(Caveat::SharedInputs { split, inputs })
        };
        [Split::Validation, Split::Test].into_iter().filter_map(caveat).collect()
    }

    fn answers_in<'a>(&self, files: &'a FileTree) -> Result<(usize, &'a str), &'a str> {
        let search = files.files().next().and_then(|_| AnswerSearch::new(self.held_out()));
        search.map_or(Ok((0, "")), |search| search.held(files.files()))
    }

    /// A train example is there to be read, even where a held-out task repeats it.
    fn held_out(&self) -> impl Iterator<Item = &Task> {
        let train: HashSet<_> =
            self.tasks.of(Split::Train).iter().map(|task| &task.input).collect();
        let tasks =
            [Split::Validation, Split::Test].into_iter().flat_map(|split| self.tasks.of(split));
        tasks.filter(move |task| task.round == 0 && !train.contains(&task.input))
    }

    /// The hashes of the held-out tasks' images and PDFs. A file's name, or its folder's, is often its label.
    fn held_out_files(&self) -> HashSet<String> {
        let attached = self.held_out().flat_map(|task| Attachment::all_in(&task.input));
        attached.map(|attachment| attachment.hash).collect()
    }

    /// By content, so that a copy under another name is caught too.
    fn task_file_like(&self, file: &FileEntry) -> Result<Option<&Path>> {
        for path in self.tasks.secret_files() {
            let size = path.metadata().or_cannot("read", path)?.len();
            if file.bytes.len() as u64 == size
                && file.bytes == std::fs::read(path).or_cannot("read", path)?
            {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}

fn is_among(file: &FileEntry, hashes: &HashSet<String>) -> bool {
    !hashes.is_empty() && hashes.contains(&hash::of_bytes(&file.bytes))
}
