//! Compares texts word by word.

/// "no" is not in "know", nor "12" in "120".
pub fn contains(answer: &str, expected: &str) -> bool {
    let joins = |one: Option<char>, next: Option<char>| {
        [one, next].iter().all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    answer.match_indices(expected).any(|(start, _)| {
        let (before, after) = (&answer[..start], &answer[start + expected.len()..]);
        !joins(before.chars().last(), expected.chars().next())
            && !joins(expected.chars().last(), after.chars().next())
    })
}

/// As reading-comprehension benchmarks count it: without punctuation or English articles.
pub fn f1(answer: &str, expected: &str) -> f64 {
    let words = |text: &str| -> Vec<String> {
        let kept: String =
            text.chars().filter(|c| c.is_alphanumeric() || c.is_whitespace()).collect();
        kept.split_whitespace()
            .filter(|word| !["a", "an", "the"].contains(word))
            .map(str::to_owned)
            .collect()
    };
    let (given, mut wanted) = (words(answer), words(expected));
    if wanted.is_empty() {
        return f64::from(answer == expected);
    }
    let total = given.len() + wanted.len();
    let mut take = |word: &&String| {
        wanted.iter().position(|other| other == *word).map(|at| wanted.swap_remove(at)).is_some()
    };
    2.0 * given.iter().filter(&mut take).count() as f64 / total as f64
}
