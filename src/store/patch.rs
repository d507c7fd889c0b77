//! The difference between two folders of code, in git's form of a patch.

use std::collections::BTreeSet;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

use super::code::{Code, File};

const CONTEXT_LINES: usize = 3;

impl Code {
    /// For reading: a file that is not text is only named.
    pub fn diff_from(&self, old: &Self) -> String {
        let is_text = |file: &File| str::from_utf8(&file.bytes).is_ok();
        let describe =
            |change: Change<'_>| match change.old.into_iter().chain(change.new).all(is_text) {
                true => String::from_utf8_lossy(&change.patch()).into_owned(),
                false => {
                    let [from, to] = change.sides();
                    format!("{}Binary files {from} and {to} differ\n", change.header())
                }
            };
        self.changes_from(old).map(describe).collect()
    }

    /// For `git apply`, which then gives these files byte for byte, whatever they hold.
    pub fn patch_from(&self, old: &Self) -> Vec<u8> {
        self.changes_from(old).flat_map(|change| change.patch()).collect()
    }

    fn changes_from<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = Change<'a>> {
        let names: BTreeSet<_> = old.0.keys().chain(self.0.keys()).collect();
        let change =
            |name: &'a String| Change { name, old: old.0.get(name), new: self.0.get(name) };
        names.into_iter().map(change).filter(|change| change.old != change.new)
    }
}

struct Change<'a> {
    name: &'a str,
    old: Option<&'a File>,
    new: Option<&'a File>,
}

impl Change<'_> {
    fn header(&self) -> String {
        let mode = |file: &File| if file.executable { "100755" } else { "100644" };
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
    fn patch(&self) -> Vec<u8> {
        let [old, new] = [self.old, self.new].map(|file| {
            Vec::from_iter(
                file.iter().flat_map(|it| it.bytes.split_inclusive(|&byte| byte == b'\n')),
            )
        });
        let hunks =
            group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES);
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
