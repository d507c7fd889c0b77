//! Finds a coding task's solution, or its hidden tests, in a candidate's files.
//!
//! A proposer reads the diffs that passed. In tasks from a repository's history, it also reads later
//! code that holds the solutions of held-out tasks. So every split is searched, line by line.

use serde_json::Value;

use crate::dataset::TaskFolder;
use crate::dataset::code_lines::telling;
use crate::error::Result;

/// One or two lines of a longer solution may be an idiom of the project's.
const MAX_LINES: usize = 2;

/// What a candidate says that the seeds do not.
pub struct NewText<'a> {
    pub text: String,
    pub is_given: &'a dyn Fn(&str) -> bool,
}

impl NewText<'_> {
    pub fn carries_part_of(&self, task: &TaskFolder) -> Result<bool> {
        let read = |name| task.files(name, "/".as_ref());
        let (solution, tests) = (read("solution")?, read("tests")?);
        let [solution, tests] =
            [solution, tests].map(|files| telling(files.files().map(|it| it.1)));
        if !solution.iter().chain(&tests).any(|line| self.has(line)) {
            return Ok(false);
        }
        let environment = read("environment")?;
        let names = environment.paths().filter_map(|path| path.to_str()?.strip_prefix('/'));
        let visible = telling(environment.files().map(|it| it.1).chain(names.map(str::as_bytes)));
        let tests = Vec::from_iter(tests.difference(&visible));
        Ok(self.carries(&Vec::from_iter(solution.difference(&visible)))
            || tests.iter().filter(|line| self.has(line)).count() > MAX_LINES)
    }

    /// `steps` are the trace of a task that was solved.
    pub fn carries_diff_in(&self, steps: &[Value]) -> bool {
        let diff =
            steps.iter().filter(|step| step["type"] == "diff").filter_map(|it| it["text"].as_str());
        let added = diff.flat_map(str::lines).filter_map(|line| line.strip_prefix('+'));
        self.carries(&Vec::from_iter(&telling(added.map(str::as_bytes))))
    }

    fn carries(&self, solution: &[&String]) -> bool {
        let found = solution.iter().filter(|line| self.has(line)).count();
        found > MAX_LINES || found > 0 && found == solution.len()
    }

    fn has(&self, line: &str) -> bool {
        self.text.contains(line) && !(self.is_given)(line)
    }
}
