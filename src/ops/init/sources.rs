//! The files that `init` is given: one to be split, or one for each split.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::ImportedTool;
use crate::dataset::{DataFile, LogFormat, LogSource, encoding_named, log_column, split_named};
use crate::error::{Error, Result};
use crate::runtime::Project;
use crate::store::files;
use crate::types::Split;

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "jsonl", "ndjson", "json", "xlsx", "xlsm"];

pub struct ExampleFiles {
    /// By split. A file that is to be divided has none.
    pub(super) paths: BTreeMap<Option<Split>, PathBuf>,
    /// Where the first of them is. The others stay as the user named them, for the domain file.
    first: PathBuf,
    /// The other file of a batch.
    pub(super) replies: Option<BatchFile>,
    pub(super) sheet: Option<String>,
    pub(super) encoding: Option<String>,
}

pub(super) struct BatchFile {
    pub name: PathBuf,
    path: PathBuf,
}

impl ExampleFiles {
    /// Of several files, or a folder of them, each must have its split in its name.
    pub fn new(
        project: &Project,
        paths: Vec<PathBuf>,
        sheet: Option<String>,
        encoding: Option<String>,
    ) -> Result<Self> {
        let split_of = |path: &Path| split_named(&path.file_stem()?.to_string_lossy());
        let is_batch = |name: &PathBuf| {
            let path = &project.path(name);
            let file =
                DataFile { path, sheet: None, encoding: None, wanted: &[], usual: &[], log: None };
            split_of(name).is_none() && file.log_format() == Some(LogFormat::OpenAi)
        };
        let paths = match paths.as_slice() {
            [file, other @ ..]
                if !project.path(file).is_dir()
                    && (other.is_empty() || other.len() == 1 && paths.iter().all(is_batch)) =>
            {
                let replies =
                    |name: &PathBuf| BatchFile { name: name.clone(), path: project.path(name) };
                return Ok(Self {
                    paths: [(None, file.clone())].into(),
                    first: project.path(file),
                    replies: other.first().map(replies),
                    sheet,
                    encoding,
                });
            }
            [folder] => {
                let is_data = |path: &PathBuf| {
                    path.extension()
                        .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
                };
                let named = files::list(&project.path(folder))?
                    .into_iter()
                    .filter_map(|path| Some(folder.join(path.file_name()?)))
                    .filter(is_data)
                    .filter(|path| split_of(path).is_some());
                Some(named.collect::<Vec<_>>())
                    .filter(|named| named.len() > 1)
                    .ok_or_else(|| not_examples(folder))?
            }
            _ => paths,
        };
        let mut by_split = BTreeMap::new();
        for path in paths {
            let split = split_of(&path).filter(|&split| !by_split.contains_key(&Some(split)));
            let split = split.ok_or_else(|| {
                Error::Input(format!(
                    "{} names no split of its own; give one file, or files whose names say train, validation and test",
                    path.display()
                ))
            })?;
            by_split.insert(Some(split), path);
        }
        let first = by_split.values().next().map(|path| project.path(path)).unwrap_or_default();
        Ok(Self { paths: by_split, first, replies: None, sheet, encoding })
    }

    /// The one whose columns are looked at: train's, where there are several.
    pub(super) fn first<'a>(
        &'a self,
        wanted: &'a [&'a str],
        usual: &'a [&'a str],
    ) -> Result<DataFile<'a>> {
        let table = DataFile {
            path: &self.first,
            sheet: self.sheet.as_deref(),
            encoding: self.encoding.as_deref().map(encoding_named).transpose()?,
            wanted,
            usual,
            log: None,
        };
        // A log's rows have only these columns. Whoever names another has a table in mind.
        let is_for_log = wanted.iter().all(|name| log_column::ALL.contains(name));
        let replies = self.replies.as_ref().map(|replies| &*replies.path);
        let format = is_for_log.then(|| table.log_format()).flatten();
        Ok(DataFile { log: format.map(|format| LogSource { format, replies }), ..table })
    }
}

fn not_examples(folder: &Path) -> Error {
    let known = ImportedTool::ALL
        .map(|tool| format!("{} and {} ({})", tool.program(), tool.evaluator(), tool.name()));
    Error::Input(format!(
        "{} is a folder, but holds neither {}, nor files for train and test; for labelled examples, name their file",
        folder.display(),
        known.join(" nor ")
    ))
}
