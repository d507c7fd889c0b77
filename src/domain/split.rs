//! Divides one file's tasks among the splits, by a hash of each task's group.
//!
//! A group's split depends on nothing else, so no edit to the file can carry a
//! task that the agents have seen into the test.

use std::collections::BTreeMap;

use super::config::Sizes;
use super::tasks::Task;
use crate::hash;
use crate::store::Split;

/// Test gets the larger share, as the one claim rests on it.
fn split_of(group: &str, salt: &str) -> Split {
    match hash::to_number(&format!("{salt}\0{group}")) % 10 {
        0..3 => Split::Train,
        3..5 => Split::Search,
        5..7 => Split::Validation,
        _ => Split::Test,
    }
}

/// A task with an environment is costly, and gives `learn` nothing, so none goes to train.
fn third_of(group: &str, salt: &str) -> Split {
    let splits = [Split::Search, Split::Validation, Split::Test];
    splits[(hash::to_number(&format!("{salt}\0{group}")) % 3) as usize]
}

/// A salt that divides these few tasks with an environment evenly.
pub fn balancing_salt(names: &[&str]) -> String {
    let unevenness = |salt: &String| {
        let size = |split| names.iter().filter(|name| third_of(name, salt) == split).count();
        Split::ALL.map(size).map(|size| size * size).iter().sum::<usize>()
    };
    (0..100).map(|number: u8| number.to_string()).min_by_key(unevenness).unwrap_or_default()
}

/// A split with more than its size keeps a sample, also chosen by hash.
pub fn divide(tasks: Vec<Task>, salt: &str, sizes: Sizes) -> BTreeMap<Split, Vec<Task>> {
    let mut splits = BTreeMap::<_, Vec<_>>::new();
    for task in tasks {
        let choose = if task.environment.is_some() { third_of } else { split_of };
        splits.entry(choose(&task.group, salt)).or_default().push(task);
    }
    for (split, tasks) in &mut splits {
        tasks.sort_by_cached_key(|task| hash::to_number(&format!("{salt}\0sample\0{}", task.id)));
        tasks.truncate(match split {
            Split::Train => sizes.train,
            Split::Search => sizes.search,
            Split::Validation => sizes.validation,
            Split::Test => sizes.test,
        });
        tasks.shrink_to_fit();
    }
    splits
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn tasks(groups: &[u8]) -> Vec<Task> {
        let task = |(id, group): (usize, &u8)| Task {
            group: group.to_string(),
            ..Task::bare(id.to_string(), id.into())
        };
        groups.iter().enumerate().map(task).collect()
    }

    const SMALL: Sizes = Sizes { train: 9, search: 5, validation: 5, test: 7 };

    proptest! {
        #[test]
        fn order_does_not_matter(groups in vec(0..40u8, 0..80), seed: u64, salt in ".{0,3}") {
            let mut shuffled = tasks(&groups);
            fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
            prop_assert_eq!(divide(shuffled, &salt, SMALL), divide(tasks(&groups), &salt, SMALL));
        }

        #[test]
        fn added_rows_move_no_task_and_part_no_group(groups in vec(0..40u8, 0..80), kept in 0..80usize) {
            let before = divide(tasks(&groups[..kept.min(groups.len())]), "", Sizes::default());
            let after = divide(tasks(&groups), "", Sizes::default());
            for (split, tasks) in &before {
                prop_assert!(tasks.iter().all(|task| after[split].contains(task)));
                let mut elsewhere = after.iter().filter(|(other, _)| *other != split).flat_map(|(_, tasks)| tasks);
                prop_assert!(elsewhere.all(|other| tasks.iter().all(|task| task.group != other.group)));
            }
        }
    }
}
