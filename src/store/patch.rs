//! The difference between two folders of code, in git's form of a patch.

use std::collections::BTreeSet;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

use super::file_tree::{FileEntry, FileTree};
use crate::error::{Error, Result};
use crate::runtime::redact;

const CONTEXT_LINES: usize = 3;

impl FileTree {
    /// For reading: a file that is not text is only named.
    pub fn diff_from(&self, old: &Self) -> String {
        let is_text = |file: &FileEntry| str::from_utf8(&file.bytes).is_ok();
        let describe =
            |change: FileChange<'_>| match change.old.into_iter().chain(change.new).all(is_text) {
                true => String::from_utf8_lossy(&change.patch(CONTEXT_LINES)).into_owned(),
                false => {
                    let [from, to] = change.sides();
                    format!("{}Binary files {from} and {to} differ\n", change.header())
                }
            };
        self.changes_from(old).map(describe).collect()
    }

    /// For `git apply`, which then gives these files byte for byte, whatever they hold.
    ///
    /// The user's file still has any key that was struck out of ours, so no hunk may show that line.
    pub fn patch_from(&self, old: &Self) -> Result<Vec<u8>> {
        let shows_key = |patch: &[u8]| {
            let patch = String::from_utf8_lossy(patch);
            patch.lines().any(|line| !line.starts_with('+') && line.contains(redact::MARK))
        };
        let patch = |change: FileChange<'_>| {
            let mut patches = (1..=CONTEXT_LINES).rev().map(|context| change.patch(context));
            patches.find(|patch| !shows_key(patch)).ok_or_else(|| {
                Error::Input(format!(
                    "{} was changed beside a key that the seed holds, so no patch would apply; \
                     export it without --patch, and copy the change by hand",
                    change.name
                ))
            })
        };
        Ok(self.changes_from(old).map(patch).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The files that are new, or differ.
    pub fn changed_from(&self, old: &Self) -> Self {
        let changed = self.0.iter().filter(|(name, file)| old.0.get(*name) != Some(file));
        Self(changed.map(|(name, file)| (name.clone(), file.clone())).collect())
    }

    /// The names of the files that only `old` has.
    pub fn lacks_of<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a str> {
        old.0.keys().filter(|name| !self.0.contains_key(*name)).map(String::as_str)
    }

    pub fn changes_from<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = FileChange<'a>> {
        let names: BTreeSet<_> = old.0.keys().chain(self.0.keys()).collect();
        let change =
            |name: &'a String| FileChange { name, old: old.0.get(name), new: self.0.get(name) };
        names.into_iter().map(change).filter(|change| change.old != change.new)
    }
}

/// A file that was added, removed or changed.
pub struct FileChange<'a> {
    pub name: &'a str,
    pub old: Option<&'a FileEntry>,
    pub new: Option<&'a FileEntry>,
}

impl FileChange<'_> {
    fn header(&self) -> String {
        let mode = |file: &FileEntry| if file.executable { "100755" } else { "100644" };
        let modes = match (self.old.map(mode), self.new.map(mode)) {
            (None, Some(new)) => format!("new file mode {new}\n"),
            (Some(old), None) => format!("deleted file mode {old}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        format!("diff --git {} {}\n{modes}", self.path('a'), self.path('b'))
    }

    fn sides(&self) -> [String; 2] {
        [(self.old, 'a'), (self.new, 'b')]
            .map(|(file, side)| file.map_or("/dev/null".to_owned(), |_| self.path(side)))
    }

    /// Quoted as in C, where it has to be.
    fn path(&self, side: char) -> String {
        let is_special = |c: char| c.is_ascii_control() || "\"\\".contains(c);
        if !self.name.contains(|c| is_special(c) || c == ' ') {
            return format!("{side}/{}", self.name);
        }
        let escape = |c: char| if is_special(c) { format!("\\{:03o}", c as u8) } else { c.into() };
        format!("\"{side}/{}\"", self.name.chars().map(escape).collect::<String>())
    }

    /// Only a line feed ends a line for git, so the files are not split as text would be.
    fn patch(&self, context: usize) -> Vec<u8> {
        let [old, new] = [self.old, self.new].map(|file| {
            Vec::from_iter(
                file.iter().flat_map(|file| file.bytes.split_inclusive(|&byte| byte == b'\n')),
            )
        });
        let hunks = group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), context);
        let (mut patch, [from, to]) = (self.header().into_bytes(), self.sides());
        if !hunks.is_empty() {
            patch.extend(format!("--- {from}\n+++ {to}\n").bytes());
        }
        for hunk in &hunks {
            patch.extend(format!("{}\n", UnifiedHunkHeader::new(hunk)).bytes());
            for line in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
                patch.extend(line.tag().to_string().bytes().chain(line.value().iter().copied()));
                if !line.value().ends_with(b"\n") {
                    patch.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        patch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(old: &str, new: &str) -> Result<String> {
        let [old, new] = [old, new].map(|text| {
            let mut code = FileTree::default();
            code.insert("a.py", text.replace("KEY", redact::MARK));
            code
        });
        Ok(String::from_utf8(new.patch_from(&old)?).unwrap())
    }

    #[test]
    fn a_line_whose_key_was_struck_out_is_never_context() {
        assert!(patch("KEY\na\nb\n", "KEY\na\nc\n").unwrap().ends_with("@@\n a\n-b\n+c\n"));
        assert!(patch("KEY\nb\n", "KEY\nc\n").is_err());
    }
}
