//! From a test's name in a report to its source.

use std::path::Path;

use crate::store::FileTree;

/// Of a test's source, from its first line on.
const SHOWN_LINES: usize = 30;

/// Such as `tests.test_cache.CacheTest::test_clear[2]`, or `lib::parse::bad_value`.
pub struct TestId<'a>(pub &'a str);

impl<'a> TestId<'a> {
    /// Several files may have a test of this name. One that the id names is preferred.
    pub fn source_in(&self, tests: &FileTree) -> Option<String> {
        let is_named = |file: &str| {
            let stem = Path::new(file).file_stem().unwrap_or_default();
            self.parts().0.split(['.', ':', '/']).any(|part| part == stem)
        };
        let found = tests
            .files()
            .filter_map(|(name, _)| Some((name, self.definition_in(&tests.text(name)?)?)));
        found.min_by_key(|(name, _)| !is_named(name)).map(|(_, source)| source)
    }

    /// The lines from where `source` defines this test: within its class or module, if it has that.
    pub fn definition_in(&self, source: &str) -> Option<String> {
        let (scope, name) = self.parts();
        let owner = scope.rsplit(['.', ':']).next().unwrap_or_default();
        let openings =
            [format!("class {owner}("), format!("class {owner}:"), format!("mod {owner} ")];
        let within = openings.iter().find_map(|it| source.find(it)).map(|start| &source[start..]);
        let is_definition =
            |line: &&str| ['(', '\'', '"'].iter().any(|end| line.contains(&format!("{name}{end}")));
        within.into_iter().chain([source]).find_map(|source| {
            let lines = source.lines().skip_while(|line| !is_definition(line)).take(SHOWN_LINES);
            Some(Vec::from_iter(lines).join("\n")).filter(|text| !text.is_empty())
        })
    }

    /// What it is within, and its own name without parameters.
    fn parts(&self) -> (&'a str, &'a str) {
        let bare = self.0.split_once('[').map_or(self.0, |(bare, _)| bare);
        bare.rsplit_once("::").unwrap_or(("", bare))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_told_from_its_namesakes_by_its_file_and_its_class() {
        let mut tests = FileTree::default();
        tests.insert("tests/test_a.py", "class B(T):\n def test_it(): 1");
        tests.insert("tests/test_b.py", "class A:\n def test_it(): 2\nclass B:\n def test_it(): 3");
        let source = |id| TestId(id).source_in(&tests);
        assert_eq!(source("tests.test_b.B::test_it[x::y]").unwrap(), " def test_it(): 3");
        assert_eq!(source("tests.test_c.Inherits::test_it").unwrap(), " def test_it(): 1");
        assert_eq!(source("tests.test_b::test_other"), None);
    }
}
