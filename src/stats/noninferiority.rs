//! How much worse one harness could be than another.
//!
//! Student's interval is too narrow where the two seldom differ: two losses in 100 tasks would show
//! that fewer than 5 in 100 are lost. So this bound allows for one more group, lost as badly as a group
//! can be, and takes a low quantile of the mean under random weights (Gaffke's bound). With losses and
//! ties alone, that is Clopper and Pearson's exact bound.

use std::collections::BTreeMap;

use super::interval::TAIL;

const DRAWS: usize = 10_000;

/// The low end of a 95% interval for the mean of `(group, difference)` pairs, each of which is
/// `-span` at worst. `None` of nothing.
pub fn lower_bound(differences: &[(&str, f64)], span: f64) -> Option<f64> {
    bound_by(differences, span, DRAWS)
}

fn bound_by(differences: &[(&str, f64)], span: f64, draws: usize) -> Option<f64> {
    let mut groups = BTreeMap::<_, (f64, f64)>::new();
    for &(group, difference) in differences {
        let (sum, size) = groups.entry(group).or_default();
        (*sum, *size) = (*sum + difference, *size + 1.0);
    }
    let usual_size = super::mean(groups.values().map(|&(_, size)| size))?;
    let groups = Vec::from_iter(groups.into_values().chain([(-span * usual_size, usual_size)]));
    let mut rng = fastrand::Rng::with_seed(0);
    let weighted_mean = |_| {
        let (sum, size) = groups.iter().fold((0.0, 0.0), |(sum, size), group| {
            let weight = -(1.0 - rng.f64()).ln();
            (sum + weight * group.0, size + weight * group.1)
        });
        sum / size
    };
    let mut means = Vec::from_iter((0..draws).map(weighted_mean));
    Some(*means.select_nth_unstable_by((TAIL * draws as f64) as usize, f64::total_cmp).1)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use statrs::distribution::{Beta, ContinuousCDF};

    use super::*;

    fn of_tally(wins: usize, losses: usize, tasks: usize, draws: usize) -> f64 {
        let names = Vec::from_iter((0..tasks).map(|n| n.to_string()));
        let values = [vec![1.0; wins], vec![-1.0; losses], vec![0.0; tasks - wins - losses]];
        let pairs = Vec::from_iter(names.iter().map(String::as_str).zip(values.concat()));
        bound_by(&pairs, 1.0, draws).unwrap()
    }

    #[test]
    fn with_no_wins_it_is_clopper_and_pearsons_bound() {
        for losses in [0, 2, 10] {
            let exact = Beta::new(losses as f64 + 1.0, 100.0 - losses as f64).unwrap();
            let (ours, exact) = (of_tally(0, losses, 100, DRAWS), -exact.inverse_cdf(1.0 - TAIL));
            assert!((ours - exact).abs() < 0.003, "{ours} {exact}");
        }
    }

    /// The simulation in docs/results.md: the winner is truly worse by exactly the margin.
    #[test]
    fn false_claims_of_no_worse_are_rare_at_every_size() {
        const RUNS: usize = 1_000;
        const MARGIN: f64 = 0.05;
        let (mut rng, mut bounds) = (fastrand::Rng::with_seed(16), HashMap::new());
        let mut claims = |tasks: usize, won: f64| {
            let is_claimed = |_: &usize| {
                let draws = Vec::from_iter((0..tasks).map(|_| rng.f64()));
                let wins = draws.iter().filter(|&&draw| draw < won).count();
                let losses = draws.iter().filter(|&&draw| draw > 1.0 - won - MARGIN).count();
                let bound = bounds.entry((wins, losses, tasks));
                *bound.or_insert_with(|| of_tally(wins, losses, tasks, 400)) > -MARGIN
            };
            (0..RUNS).filter(is_claimed).count()
        };
        let table = [30, 100, 300].map(|tasks| [0.0, 0.1].map(|won| claims(tasks, won)));
        assert!(table.as_flattened().iter().all(|claims| claims * 20 <= RUNS));
        insta::assert_snapshot!(format!("{table:?}"), @"[[0, 16], [6, 15], [35, 20]]");
    }
}
