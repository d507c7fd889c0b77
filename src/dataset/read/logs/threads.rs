//! Which turns of a log are of one conversation.
//!
//! Turns are tied by their session and their trace. One with no session is tied by its *opening*: the
//! user's messages up to the first that is the conversation's own, and no greeting or worked example.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::LoggedTurn;
use crate::hash;

/// Messages that go on in this many ways begin many conversations.
const MIN_BRANCHES: usize = 5;
const NAME_DIGITS: usize = 12;

/// Of each turn's thread. A thread is named by its longest turn, so alike in any log of it.
pub fn names(turns: &[LoggedTurn]) -> Vec<String> {
    let openings = openings(turns);
    let keys = turns
        .iter()
        .zip(&openings)
        .map(|(turn, opening)| (turn.session.as_ref().unwrap_or(opening), &turn.trace));
    let mut joined = HashMap::new();
    for (key, trace) in keys.clone() {
        let roots =
            BTreeSet::from_iter(trace.iter().chain([key]).map(|key| root(&mut joined, key)));
        joined.extend(roots.first().copied().zip(roots.iter().nth(1).copied()));
    }
    let roots = Vec::from_iter(keys.map(|(key, _)| root(&mut joined, key)));
    let mut longest = HashMap::<_, (usize, String)>::new();
    for (root, turn) in roots.iter().zip(turns) {
        let this = (turn.said_by("user").count(), hash::of_json(&json!([turn.input, turn.reply])));
        let known = longest.entry(root).or_default();
        *known = std::mem::take(known).max(this);
    }
    roots.iter().map(|root| longest[root].1[..NAME_DIGITS].to_owned()).collect()
}

fn openings(turns: &[LoggedTurn]) -> Vec<String> {
    // For each turn, a hash of the user's first message, of the first two, and so on.
    let prefixes = |turn: &LoggedTurn| {
        Vec::from_iter(turn.said_by("user").scan(String::new(), |before, message| {
            *before = hash::of_bytes(before.clone() + &hash::of_json(message));
            Some(before.clone())
        }))
    };
    let paths = Vec::from_iter(turns.iter().map(prefixes));
    let mut branches = HashMap::<_, HashSet<_>>::new();
    for step in paths.iter().flat_map(|path| path.windows(2)) {
        branches.entry(&step[0]).or_default().insert(&step[1]);
    }
    let opening = |(path, turn): (&Vec<String>, &LoggedTurn)| {
        let is_common = |step: &&[String]| branches[&step[0]].len() >= MIN_BRANCHES;
        let own = path.windows(2).rfind(is_common).map(|step| &step[1]).or(path.first());
        own.cloned().unwrap_or_else(|| hash::of_json(&turn.input))
    };
    paths.iter().zip(turns).map(opening).collect()
}

/// Each key on the way is then joined to it directly.
fn root<'a>(joined: &mut HashMap<&'a str, &'a str>, key: &'a str) -> &'a str {
    let mut way = Vec::from_iter(std::iter::successors(Some(key), |key| joined.get(key).copied()));
    let root = way.pop().unwrap_or(key);
    joined.extend(way.into_iter().map(|key| (key, root)));
    root
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::read::RowPosition;

    /// The user's messages are parted by spaces.
    fn turn(said: &str, session: Option<usize>) -> LoggedTurn {
        let messages =
            said.split(' ').map(|text| json!({"role": "user", "content": text})).collect();
        let turn = LoggedTurn::new(RowPosition::Line(1), &messages, &json!(format!("{session:?}")));
        turn.unwrap().within(session.map(|id| json!(id.to_string())).as_ref(), None)
    }

    fn count(turns: impl Iterator<Item = LoggedTurn>) -> usize {
        BTreeSet::from_iter(names(&Vec::from_iter(turns))).len()
    }

    #[test]
    fn a_greeting_or_a_worked_example_ties_no_conversations_together() {
        let two_turns = |n| [format!("shot shot2 q{n}"), format!("shot shot2 q{n} more")];
        assert_eq!(count((0..9).flat_map(two_turns).map(|said| turn(&said, None))), 9);
        assert_eq!(count((0..9).map(|n| turn("Hi", Some(n)))), 9);
    }

    #[test]
    fn a_long_conversation_is_one_thread() {
        assert_eq!(count((1..30).map(|n| turn("on ".repeat(n).trim(), None))), 1);
        assert_eq!(count((0..9).map(|n| turn(&format!("q{n}"), Some(1)))), 1);
    }
}
