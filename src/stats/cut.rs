//! When to stop scoring a candidate: only once its first tasks show that the
//! rest very probably cannot bring it level with a rival.

use super::interval::Estimate;

/// Fewer tasks say too little about their own spread.
const FIRST_LOOK: usize = 10;

/// Standard errors. It is passed by luck at about one look in thirty by a
/// candidate that would end level, and far more rarely by a better one.
const Z_PRUNE: f64 = 1.8;

/// After how many of `total` tasks to look. Each look waits for the slowest
/// task before it, so they grow apart.
pub fn looks(total: usize) -> impl Iterator<Item = usize> {
    let all = std::iter::successors(Some(FIRST_LOOK), |count| Some(count * 3 / 2));
    all.take_while(move |count| count * 10 <= total * 8)
}

/// The most that a lead over `seen` tasks could plausibly be over all `total`.
/// `swing` is what one task can move it by: a run of equal differences has no
/// spread, so one such surprise is allowed for.
pub fn best_case(lead: Estimate, seen: usize, total: usize, swing: f64) -> f64 {
    let unseen = 1.0 - seen as f64 / total as f64;
    let error = lead.error.unwrap_or(f64::INFINITY).hypot(swing / seen as f64);
    lead.mean + Z_PRUNE * error * unseen.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_always_leaves_a_fifth_to_save() {
        assert_eq!(looks(100).collect::<Vec<_>>(), [10, 15, 22, 33, 49, 73]);
        assert_eq!(looks(12).count(), 0);
    }

    #[test]
    fn a_tie_or_a_single_group_is_never_hopeless() {
        let lead = |mean, error| best_case(Estimate { mean, error, groups: 10 }, 10, 100, 1.0);
        assert!(
            lead(0.0, Some(0.0)) > 0.0 && lead(-1.0, None) > 0.0 && lead(-0.3, Some(0.15)) > 0.0
        );
        assert!(lead(-0.5, Some(0.17)) < 0.0);
    }
}
