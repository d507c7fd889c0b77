//! Divides tasks among the splits, by a hash of each task's group.
//!
//! A group's split depends on nothing else, so no edit to a file can carry a task that the agents
//! have seen into the test. The one exception is a group that [`cover_labels`] gives to train.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::tasks::Task;
use crate::hash;
use crate::types::Split;

pub type Splits = BTreeMap<Split, Vec<Task>>;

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

pub fn divide(tasks: Vec<Task>, salt: &str) -> Splits {
    let mut splits = Splits::new();
    for task in tasks {
        let choose = if task.environment.is_some() { third_of } else { split_of };
        splits.entry(choose(&task.group, salt)).or_default().push(task);
    }
    splits
}

/// Takes each split that a data set lacks out of its train split, and says which those were.
pub fn fill_from_train(splits: &mut Splits, salt: &str) -> Vec<Split> {
    let lacking: Vec<_> =
        Split::ALL.into_iter().filter(|split| !splits.contains_key(split)).collect();
    for task in splits.remove(&Split::Train).unwrap_or_default() {
        let split = Some(split_of(&task.group, salt)).filter(|split| lacking.contains(split));
        splits.entry(split.unwrap_or(Split::Train)).or_default().push(task);
    }
    lacking
}

/// Puts tasks in the order, also by hash, in which a split with too many keeps them.
pub fn sort_for_sampling(tasks: &mut [Task], salt: &str) {
    tasks.sort_by_cached_key(|task| hash::to_number(&format!("{salt}\0sample\0{}", task.id)));
}

/// Gives train a group with each label that it lacks, since a harness could never answer with it.
/// The group comes from the first of `donors` that has one. A label's only group stays where it is.
pub fn cover_labels(splits: &mut Splits, donors: &[Split], labels: impl Fn(&Task) -> Vec<String>) {
    let mut groups = HashMap::<_, HashSet<_>>::new();
    for task in splits.values().flatten() {
        for label in labels(task) {
            groups.entry(label).or_default().insert(task.group.clone());
        }
    }
    let mut train = splits.remove(&Split::Train).unwrap_or_default();
    let mut known: HashSet<_> = train.iter().flat_map(&labels).collect();
    for (_, tasks) in splits.iter_mut().filter(|(split, _)| donors.contains(split)) {
        let (mut given, all) =
            (HashSet::new(), HashSet::<_>::from_iter(tasks.iter().map(|task| &task.group)));
        for task in tasks.iter() {
            let is_wanted = |label: &String| !known.contains(label) && groups[label].len() > 1;
            if labels(task).iter().any(is_wanted) && given.len() + 1 < all.len() {
                known.extend(labels(task));
                given.insert(task.group.clone());
            }
        }
        train.extend(tasks.extract_if(.., |task| given.contains(&task.group)));
    }
    splits.insert(Split::Train, train);
}

/// Keeps the first `size` tasks, and after them the first with each label that those lack.
pub fn sample(tasks: &mut Vec<Task>, size: usize, labels: impl Fn(&Task) -> Vec<String>) {
    let rest = tasks.split_off(size.min(tasks.len()));
    let mut known: HashSet<_> = tasks.iter().flat_map(&labels).collect();
    let is_new = |task: &Task| {
        let count = known.len();
        known.extend(labels(task));
        size > 0 && known.len() > count
    };
    tasks.extend(rest.into_iter().filter(is_new));
    tasks.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn tasks(groups: &[u8]) -> Vec<Task> {
        let task = |(id, group): (usize, &u8)| Task {
            group: group.to_string(),
            expected: (group % 15).into(),
            ..Task::bare(id.to_string(), id.into())
        };
        groups.iter().enumerate().map(task).collect()
    }

    fn label(task: &Task) -> Vec<String> {
        vec![task.expected.to_string()]
    }

    fn covered(tasks: Vec<Task>, salt: &str) -> Splits {
        let mut splits = divide(tasks, salt);
        splits.values_mut().for_each(|tasks| sort_for_sampling(tasks, salt));
        cover_labels(&mut splits, &Split::ALL, label);
        splits.values_mut().for_each(|tasks| sample(tasks, 5, label));
        splits
    }

    proptest! {
        #[test]
        fn order_does_not_matter(groups in vec(0..40u8, 0..80), seed: u64, salt in ".{0,3}") {
            let mut shuffled = tasks(&groups);
            fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
            prop_assert_eq!(covered(shuffled, &salt), covered(tasks(&groups), &salt));
        }

        #[test]
        fn added_rows_move_no_task_and_part_no_group(groups in vec(0..40u8, 0..80), kept in 0..80usize) {
            let before = divide(tasks(&groups[..kept.min(groups.len())]), "");
            let after = divide(tasks(&groups), "");
            for (split, tasks) in &before {
                prop_assert!(tasks.iter().all(|task| after[split].contains(task)));
                let mut elsewhere = after.iter().filter(|(other, _)| *other != split).flat_map(|(_, tasks)| tasks);
                prop_assert!(elsewhere.all(|other| tasks.iter().all(|task| task.group != other.group)));
            }
        }

        #[test]
        fn train_has_every_label_of_a_few_rows(salt in "[a-z]{4}") {
            let splits = covered(tasks(&Vec::from_iter(0..60)), &salt);
            let labels: HashSet<_> = splits[&Split::Train].iter().flat_map(label).collect();
            prop_assert_eq!(labels.len(), 15);
        }
    }
}
