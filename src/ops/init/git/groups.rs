//! Keeps near duplicates in one split: a change and its revert, one fix on two branches, or two faults
//! that break the same tests. What is learnt from one would otherwise pass for a gain on the other.

use std::collections::BTreeSet;

use super::runner::TestRunner;
use super::task::DraftTask;

/// Two tasks are near duplicates if they share this much of all their marks.
const MIN_OVERLAP: f64 = 0.5;

/// A shorter line, such as `else:`, marks nothing.
const MIN_LINE_LEN: usize = 8;

/// For each task, the name of the first of its group.
pub fn of(tasks: &[DraftTask], runner: &TestRunner) -> Vec<String> {
    let firsts = firsts(&Vec::from_iter(tasks.iter().map(|task| marks(task, runner))));
    firsts.into_iter().map(|first| tasks[first].name()).collect()
}

fn marks<'a>(task: &'a DraftTask, runner: &TestRunner) -> BTreeSet<&'a str> {
    let names_its_tests = !matches!(runner, TestRunner::Plain { .. });
    if task.is_planted() && names_its_tests {
        return task.fail_to_pass.iter().map(String::as_str).collect();
    }
    let lines = task.code_lines('+').chain(task.code_lines('-')).map(str::trim);
    lines.filter(|line| line.len() >= MIN_LINE_LEN).collect()
}

fn firsts(marks: &[BTreeSet<&str>]) -> Vec<usize> {
    let mut firsts = Vec::from_iter(0..marks.len());
    for (one, other) in (0..marks.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
        let (shared, all) =
            (marks[one].intersection(&marks[other]), marks[one].union(&marks[other]));
        if shared.count() as f64 / all.count() as f64 >= MIN_OVERLAP {
            let (kept, joined) = (firsts[one].min(firsts[other]), firsts[one].max(firsts[other]));
            firsts.iter_mut().filter(|first| **first == joined).for_each(|first| *first = kept);
        }
    }
    firsts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_joins_the_groups_of_two_that_it_is_like() {
        let marks =
            ["a b", "x y", "c d", "a b c d", "", ""].map(|it| it.split_whitespace().collect());
        assert_eq!(firsts(&marks), [0, 1, 0, 0, 4, 5]);
    }
}
