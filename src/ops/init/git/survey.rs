//! Which tests pass, and which only sometimes.
//!
//! A task with no `tests/expected.txt` is *surveyed*: its script runs the tests three times, and
//! reports the share of those in which each passed.

use std::collections::{BTreeMap, BTreeSet};

use super::task::DropReason;
use crate::types::Graded;

/// Before each test's name in the report, which also has a `reward`.
const PREFIX: &str = "test ";

#[derive(Default)]
pub struct TestSurvey {
    shares: BTreeMap<String, f64>,
    pub output: String,
    /// The tests ran out of time.
    pub is_late: bool,
}

/// What comes of a survey before a change and one after it.
pub struct TestChange {
    /// They always fail before it, and always pass after.
    pub fail_to_pass: BTreeSet<String>,
    /// Those, and those that always pass. A solution must pass them all.
    pub expected: BTreeSet<String>,
    pub flaky: BTreeSet<String>,
}

impl From<Graded> for TestSurvey {
    fn from(tested: Graded) -> Self {
        let grade = match tested {
            Ok(grade) => grade,
            Err(failure) => return Self { output: failure.message, ..Self::default() },
        };
        let named =
            |(name, share): (String, f64)| Some((name.strip_prefix(PREFIX)?.to_owned(), share));
        let shares = grade.metrics.into_iter().filter_map(named).collect();
        Self { shares, output: grade.feedback.unwrap_or_default(), is_late: grade.is_late }
    }
}

impl TestSurvey {
    pub fn is_empty(&self) -> bool {
        self.shares.is_empty()
    }

    pub fn passing(&self) -> impl Iterator<Item = &String> {
        self.shares.iter().filter(|(_, share)| **share == 1.0).map(|(name, _)| name)
    }

    pub fn change_from(&self, before: &Self) -> TestChange {
        let both = self.shares.iter().chain(&before.shares);
        let flaky: BTreeSet<_> = both
            .filter(|(_, share)| 0.0 < **share && **share < 1.0)
            .map(|(name, _)| name.clone())
            .collect();
        let expected: BTreeSet<_> =
            self.passing().filter(|it| !flaky.contains(*it)).cloned().collect();
        let failed = |name: &&String| before.shares.get(*name) != Some(&1.0);
        TestChange {
            fail_to_pass: expected.iter().filter(failed).cloned().collect(),
            expected,
            flaky,
        }
    }

    /// Why the change that this follows is no task, if it is none.
    pub fn why_no_task(&self, change: &TestChange) -> Option<DropReason> {
        let fails = self.is_empty() || self.shares.values().any(|share| *share == 0.0);
        change.fail_to_pass.is_empty().then_some(match change.flaky.is_empty() {
            false => DropReason::Flaky,
            true if fails => DropReason::FailAfter,
            true => DropReason::PassBefore,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(shares: &[(&str, f64)]) -> TestSurvey {
        let shares = shares.iter().map(|(name, share)| ((*name).to_owned(), *share)).collect();
        TestSurvey { shares, ..TestSurvey::default() }
    }

    #[test]
    fn a_test_that_ever_wavers_counts_for_nothing() {
        let before = survey(&[("old", 1.0), ("was", 0.3), ("is", 0.0), ("broken", 0.0)]);
        let after =
            survey(&[("old", 1.0), ("was", 1.0), ("is", 0.6), ("broken", 0.0), ("new", 1.0)]);
        let TestChange { fail_to_pass, expected, flaky } = after.change_from(&before);
        let names = [fail_to_pass, expected, flaky].map(|names| Vec::from_iter(names).join(" "));
        assert_eq!(names, ["new", "new old", "is was"]);
    }
}
