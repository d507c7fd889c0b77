//! What no candidate may change: frozen files, the text around marked regions,
//! and the packages that were installed for the seeds. Nor may it add a file that
//! would be loaded in place of one of those.

use std::path::Path;

use crate::store::FileTree;
use crate::text::{self, regex};

const START: &str = "EVOLVE-BLOCK-START";
const END: &str = "EVOLVE-BLOCK-END";

/// What `code` changed that it may not, if anything.
pub fn breach(
    code: &FileTree,
    parent: &FileTree,
    seeds: &[FileTree],
    frozen: &[String],
) -> Option<String> {
    if let Some(name) = frozen.iter().find(|name| code.get(name) != parent.get(name)) {
        return Some(format!("{name} is frozen, and must stay exactly as it was"));
    }
    let protected: Vec<_> = frozen.iter().map(String::as_str).chain(marked(parent)).collect();
    for (new, _) in code.files().filter(|(name, _)| parent.get(name).is_none()) {
        let source = |name| String::from_utf8_lossy(parent.get(name).unwrap_or_default());
        if let Some(name) = protected.iter().find(|name| shadows(new, name, &source(name))) {
            return Some(format!(
                "{new} could be loaded in place of {name}, which is frozen, or of what it imports; give it another name"
            ));
        }
    }
    let wanted = code.get(FileTree::REQUIREMENTS);
    if wanted.is_some() && seeds.iter().all(|seed| seed.get(FileTree::REQUIREMENTS) != wanted) {
        let name = FileTree::REQUIREMENTS;
        return Some(format!(
            "{name} must be one of the seeds': nothing is installed during a search"
        ));
    }
    let moved =
        |name: &&str| code.get(name).and_then(outside) != parent.get(name).and_then(outside);
    let name = marked(parent).find(moved)?;
    Some(format!("{name} may change only between its {START} and {END} lines, which must stay"))
}

/// Whether a new file could be loaded in place of a frozen one, of a package that holds it, or of a
/// module that it imports. Some file systems ignore case.
fn shadows(new: &str, frozen: &str, frozen_source: &str) -> bool {
    let (new, frozen) = (new.to_lowercase(), frozen.to_lowercase());
    let replaces_entry = new == FileTree::LAUNCH && frozen == FileTree::ENTRY;
    let Some((new_module, frozen_module)) = module(&new).zip(module(&frozen)) else {
        return new == frozen || replaces_entry;
    };
    let is_new = |name: &String| {
        name.split('.').next().is_some_and(|top| top.eq_ignore_ascii_case(new_module))
    };
    let is_imported =
        || frozen.ends_with(".py") && text::python_imports(frozen_source).iter().any(is_new);
    Path::new(frozen_module).starts_with(new_module) || is_imported()
}

/// The name by which Python, Node, Perl or Ruby would load a file, if one would.
fn module(name: &str) -> Option<&str> {
    let loadable = regex!(
        r"^(.+?)(?:/(?:__init__|index))?\.(?:py[cd]?|(?:[\w-]+\.)?so|[cm]?[jt]s|node|pmc?|rb)$"
    );
    Some(loadable.captures(name)?.get(1)?.as_str())
}

/// The files that have regions.
pub fn marked(code: &FileTree) -> impl Iterator<Item = &str> {
    code.files().filter(|(_, file)| outside(&file.bytes).is_some()).map(|(name, _)| name)
}

/// The marks and the lines around them; `None` of a file with no marks. An
/// editor may change line endings and blank lines, so those do not count.
fn outside(bytes: &[u8]) -> Option<Vec<&str>> {
    let is_mark = |line: &str, mark| line.trim_matches(|c: char| !c.is_alphanumeric()) == mark;
    let (mut kept, mut is_inside, mut has_marks) = (Vec::new(), false, false);
    for line in str::from_utf8(bytes).ok()?.lines().map(str::trim_end) {
        is_inside &= !is_mark(line, END);
        kept.extend(Some(line).filter(|line| !is_inside && !line.is_empty()));
        is_inside |= is_mark(line, START);
        has_marks |= is_inside;
    }
    has_marks.then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(before: &str, inside: &str, after: &str) -> FileTree {
        let mut code = FileTree::default();
        code.insert("a.py", format!("{before}\n# {START}\n{inside}\n# {END}\n{after}\n"));
        code
    }

    #[test]
    fn no_new_file_is_loaded_in_place_of_a_frozen_one() {
        let source = "import os, numpy.linalg as la\nfrom json import loads";
        for new in [
            "app/core/__init__.py",
            "app/core.cpython-311.so",
            "app.py",
            "App/Core.py",
            "json.py",
            "numpy/__init__.py",
        ] {
            assert!(shadows(new, "app/core.py", source), "{new}");
        }
        for new in ["app/core.txt", "app/core2.py", "core.py", "app/other.py", "la.py"] {
            assert!(!shadows(new, "app/core.py", source), "{new}");
        }
        assert!(shadows("harness.toml", "harness.py", ""));
    }

    #[test]
    fn only_the_inside_of_a_region_may_change() {
        let allowed = |code: FileTree| breach(&code, &program("a", "b", "c"), &[], &[]).is_none();
        assert!(allowed(program("a\r", "x\ny", "c")));
        assert!(!allowed(program("a", "b", "d")));
        assert!(!allowed(program("a", &format!("b\n# {END}\nc\n# {START}"), "d")));
        assert!(!allowed(FileTree::default()));
    }
}
