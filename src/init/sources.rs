//! The files that `init` is given: one to be split, or one for each split.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::dataset::{self, Source, split_named};
use crate::error::{Error, Result};
use crate::store::{Split, files};

const EXTENSIONS: [&str; 7] = ["csv", "tsv", "jsonl", "ndjson", "json", "xlsx", "xlsm"];

pub struct Sources {
    /// By split. A file that is to be divided has none.
    pub(super) paths: BTreeMap<Option<Split>, PathBuf>,
    pub(super) sheet: Option<String>,
    pub(super) encoding: Option<String>,
}

impl Sources {
    /// Of several files, or a folder of them, each must have its split in its name.
    pub fn new(
        paths: Vec<PathBuf>,
        sheet: Option<String>,
        encoding: Option<String>,
    ) -> Result<Self> {
        let split_of = |path: &Path| split_named(&path.file_stem()?.to_string_lossy());
        let paths = match paths.as_slice() {
            [file] if !file.is_dir() => {
                return Ok(Self { paths: [(None, file.clone())].into(), sheet, encoding });
            }
            [folder] => {
                let is_data = |path: &PathBuf| {
                    path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
                };
                let named = files::list(folder)?
                    .into_iter()
                    .filter(is_data)
                    .filter(|it| split_of(it).is_some());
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
        Ok(Self { paths: by_split, sheet, encoding })
    }

    /// The one whose columns are looked at: train's, where there are several.
    pub(super) fn first<'a>(
        &'a self,
        wanted: &'a [&'a str],
        usual: &'a [&'a str],
    ) -> Result<Source<'a>> {
        Ok(Source {
            path: self.paths.values().next().map_or(Path::new(""), PathBuf::as_path),
            sheet: self.sheet.as_deref(),
            encoding: self.encoding.as_deref().map(dataset::encoding).transpose()?,
            wanted,
            usual,
        })
    }
}

fn not_examples(folder: &Path) -> Error {
    let known = crate::scoring::imported::Tool::ALL
        .map(|it| format!("{} and {} ({})", it.program(), it.evaluator(), it.name()));
    Error::Input(format!(
        "{} is a folder, but holds neither {}, nor files for train and test; for labelled examples, name their file",
        folder.display(),
        known.join(" nor ")
    ))
}
