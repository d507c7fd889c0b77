//! Faults to plant in working code: one operator or constant turned round, as mutation testing does.

use std::path::Path;

use super::runner::{is_code, is_for_tests};
use crate::hash;

/// What is there, and what takes its place. Most languages share these.
const SWAPS: [(&str, &str); 22] = [
    (" == ", " != "),
    (" != ", " == "),
    (" === ", " !== "),
    (" !== ", " === "),
    (" <= ", " < "),
    (" >= ", " > "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + ", " - "),
    (" - ", " + "),
    (" += ", " -= "),
    (" -= ", " += "),
    (" and ", " or "),
    (" or ", " and "),
    (" && ", " || "),
    (" || ", " && "),
    (" is not ", " is "),
    ("if not ", "if "),
    (" True", " False"),
    (" False", " True"),
    (" true", " false"),
    (" false", " true"),
];

/// Code there is seldom what the tests run.
const ASIDE: [&str; 9] = [
    "docs",
    "doc",
    "examples",
    "benches",
    "benchmarks",
    "scripts",
    "vendor",
    "setup.py",
    "build.rs",
];

pub struct PlantedFault {
    pub path: String,
    /// From 0.
    line: usize,
    column: usize,
    swap: (&'static str, &'static str),
}

impl PlantedFault {
    /// One for each line that can take one, in an order that is fixed and unrelated to the code's.
    pub fn all_in(files: Vec<String>, folder: &Path) -> Vec<Self> {
        let is_source = |path: &String| {
            is_code(path)
                && !is_for_tests(path)
                && !path.split('/').any(|part| ASIDE.contains(&part))
        };
        let mut faults = Vec::new();
        for path in
            files.into_iter().filter(is_source).filter(|path| !folder.join(path).is_symlink())
        {
            let source = std::fs::read_to_string(folder.join(&path)).unwrap_or_default();
            faults.extend(Self::in_source(&path, &source));
        }
        faults.sort_by_cached_key(Self::name);
        faults
    }

    fn in_source(path: &str, source: &str) -> Vec<Self> {
        let (mut faults, mut is_in_docstring) = (Vec::new(), false);
        let lines = source.lines().take_while(|line| !line.starts_with("#[cfg(test)]"));
        for (line, text) in lines.enumerate() {
            let marks = text.matches("\"\"\"").count();
            is_in_docstring ^= marks % 2 == 1;
            if is_in_docstring || marks > 0 || text.trim_start().starts_with(['*', '/']) {
                continue;
            }
            let is_in_code = |before: &str| {
                ['"', '\''].iter().all(|quote| before.matches(*quote).count() % 2 == 0)
                    && !before.contains('#')
                    && !before.contains("//")
            };
            let place = |swap: &(&'static str, &'static str)| {
                let column = text.find(swap.0).filter(|column| is_in_code(&text[..*column]))?;
                Some(Self { path: path.to_owned(), line, column, swap: *swap })
            };
            faults.extend(SWAPS.iter().filter_map(place).min_by_key(Self::name));
        }
        faults
    }

    pub fn name(&self) -> String {
        let place = format!("{}:{}:{}", self.path, self.line, self.column);
        format!("fault-{}", &hash::of_bytes(place)[..8])
    }

    pub fn planted_in(&self, source: &str) -> String {
        let start: usize = source.split_inclusive('\n').take(self.line).map(str::len).sum();
        let (before, after) = source.split_at(start + self.column);
        before.to_owned() + &after.replacen(self.swap.0, self.swap.1, 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_gets_a_fault() {
        let source = "\"\"\"a or b\r\nc or d\"\"\"\r\nx = 'é + b'  # c - d\r\nif é == b:\r\n";
        let faults = PlantedFault::in_source("a.py", source);
        let planted = Vec::from_iter(faults.iter().map(|fault| fault.planted_in(source)));
        assert_eq!(planted, [source.replace("==", "!=")]);
    }
}
