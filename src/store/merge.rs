//! Carries a candidate's change over to files that may have changed since: a three-way merge.

use similar::TextMerge;

use super::file_tree::{FileEntry, FileTree};
use super::patch::FileChange;
use crate::error::{Error, Result};
use crate::runtime::redact;
use crate::text;

/// Of the files that a change touches.
pub struct MergedFiles {
    pub before: FileTree,
    pub after: FileTree,
    /// Those that hold edits of the user's too.
    pub merged: Vec<String>,
    /// Those whose edits are in the same place as the change. They are in neither tree.
    pub conflicts: Vec<String>,
}

impl FileTree {
    /// Makes the change from `base` to these files, in those that `current` gives by name. If any
    /// conflicts, the error names them.
    pub fn merge_into(
        &self,
        base: &Self,
        current: impl Fn(&str) -> Result<Option<FileEntry>>,
    ) -> Result<MergedFiles> {
        self.changes_from(base).try_for_each(|change| current(change.name).map(drop))?;
        let files = self.merge_where_possible(base, current);
        match files.conflicts.as_slice() {
            [] => Ok(files),
            names => Err(Error::Input(format!(
                "the change conflicts with your own {}, which differs in the same place from what the \
                 run began with",
                text::name_some(names, "file")
            ))),
        }
    }

    /// The same, but a conflict only leaves its file out. So does a file that cannot be read.
    pub fn merge_where_possible(
        &self,
        base: &Self,
        current: impl Fn(&str) -> Result<Option<FileEntry>>,
    ) -> MergedFiles {
        let [mut before, mut after] = [Self::default(), Self::default()];
        let (mut merged, mut conflicts) = (Vec::new(), Vec::new());
        for change in self.changes_from(base) {
            let (name, theirs) = (change.name.to_owned(), current(change.name).ok());
            let both =
                theirs.and_then(|theirs| Some((merge(&change, theirs.as_ref()).ok()?, theirs)));
            let Some((result, theirs)) = both else {
                conflicts.push(name);
                continue;
            };
            if result.as_ref() != change.new && result != theirs {
                merged.push(name.clone());
            }
            before.0.extend(theirs.map(|file| (name.clone(), file)));
            after.0.extend(result.map(|file| (name, file)));
        }
        MergedFiles { before, after, merged, conflicts }
    }

    /// A model writes bare line feeds. In a file that had none, they would change every line.
    pub fn with_line_ends_of(mut self, old: &Self) -> Self {
        let is_crlf = |text: &&str| text.contains('\n') && !text.replace("\r\n", "").contains('\n');
        for (name, file) in &mut self.0 {
            let was_crlf =
                old.get(name).and_then(|bytes| str::from_utf8(bytes).ok()).filter(is_crlf);
            if let Some(text) = was_crlf.and(str::from_utf8(&file.bytes).ok()) {
                file.bytes = text.replace("\r\n", "\n").replace('\n', "\r\n").into_bytes();
            }
        }
        self
    }

    /// `onto`, with the change from `base` to these files.
    pub fn rebased(&self, base: &Self, onto: &Self) -> Result<Self> {
        let MergedFiles { before, after, .. } =
            self.merge_into(base, |name| Ok(onto.0.get(name).cloned()))?;
        let mut files = before.0.keys().fold(onto.clone(), |files, name| files.without(name));
        files.extend(after);
        Ok(files)
    }
}

struct MergeConflict;

/// `None` is a file that is not there.
fn merge(
    &FileChange { old, new, .. }: &FileChange<'_>,
    theirs: Option<&FileEntry>,
) -> Result<Option<FileEntry>, MergeConflict> {
    let result = match (old, new, theirs) {
        _ if theirs == old || theirs == new => new.cloned(),
        (Some(old), Some(new), Some(theirs)) => Some(FileEntry {
            bytes: merge_lines(old, new, theirs).ok_or(MergeConflict)?.into_bytes(),
            executable: if new.executable == old.executable { theirs } else { new }.executable,
        }),
        _ => return Err(MergeConflict),
    };
    // The user's file has a key where ours has the mark, and must not lose it.
    let marks = |file: Option<&FileEntry>| {
        file.map_or(0, |file| String::from_utf8_lossy(&file.bytes).matches(redact::MARK).count())
    };
    if marks(result.as_ref()) > marks(theirs) { Err(MergeConflict) } else { Ok(result) }
}

fn merge_lines(old: &FileEntry, new: &FileEntry, theirs: &FileEntry) -> Option<String> {
    let [old, new, theirs] = [old, new, theirs].map(|file| str::from_utf8(&file.bytes).ok());
    let merge = TextMerge::from_lines(old?, new?, theirs?);
    (!merge.is_conflicted()).then(|| merge.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// "" is no file.
    fn merged(old: &str, new: &str, theirs: &str) -> Option<String> {
        let [old, new, theirs] = [old, new, theirs].map(|text| {
            let mut code = FileTree::default();
            if !text.is_empty() {
                code.insert("a", text.replace("KEY", redact::MARK));
            }
            code
        });
        let after = new.merge_into(&old, |name| Ok(theirs.0.get(name).cloned())).ok()?.after;
        Some(String::from_utf8(after.get("a").unwrap_or_default().to_vec()).unwrap())
    }

    #[test]
    fn edits_in_different_places_are_both_kept() {
        assert_eq!(merged("a\nb\nc", "A\nb\nc", "a\nb\nC").unwrap(), "A\nb\nC");
        assert_eq!(merged("KEY\nb\nc\n", "KEY\nb\nC\n", "sk\nb\nc\n").unwrap(), "sk\nb\nC\n");
        assert_eq!(merged("a", "", "a").unwrap(), "");
    }

    #[test]
    fn nothing_of_the_users_is_overwritten() {
        for [old, new, theirs] in [
            ["a\n", "b\n", "c\n"],
            ["", "b\n", "c\n"],
            ["a\n", "", "c\n"],
            ["a\n", "b\n", ""],
            ["KEY\nb\nc\n", "KEY\nb\nKEY\n", "sk\nb\nc\n"],
        ] {
            assert_eq!(merged(old, new, theirs), None, "{old:?} {new:?} {theirs:?}");
        }
    }
}
