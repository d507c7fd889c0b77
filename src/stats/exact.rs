//! The interval of a paired difference, held to an exact test.
//!
//! Student's interval needs many groups that differ. With four wins and 296 ties it excludes zero,
//! though four heads in a row come one time in sixteen. So zero is excluded only if a sign-flip
//! test agrees: were the two harnesses alike, each group's difference could as well have had the
//! other sign. For right-or-wrong scores, that is the exact form of McNemar's test.

use std::collections::BTreeMap;

use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};

use super::interval::{Estimate, ROUNDING, TAIL};

/// With fewer groups that differ, no exact test can reject.
pub const MIN_DIFFERING: usize = 6;

/// Up to this many groups, every choice of signs is tried. Past it, `DRAWS` are.
const MAX_ENUMERATED: usize = 16;
const DRAWS: usize = 10_000;

/// The 95% interval of the mean of `(group, difference)` pairs. It takes two groups or more.
pub fn interval(differences: &[(&str, f64)]) -> Option<(f64, f64)> {
    let (low, high) = Estimate::of(differences.iter().copied())?.interval()?;
    if low <= 0.0 && high >= 0.0 {
        return Some((low, high));
    }
    let sign = low.signum();
    let mut sums = BTreeMap::<_, f64>::new();
    differences.iter().for_each(|&(group, lead)| *sums.entry(group).or_default() += sign * lead);
    let leads: Vec<_> = sums.into_values().filter(|sum| sum.abs() > ROUNDING).collect();
    if chance(&leads) <= TAIL {
        return Some((low, high));
    }
    let near_end = sign * (least_lead(&leads) / differences.len() as f64).min(0.0) + 0.0;
    Some((low.min(near_end), high.max(near_end)))
}

/// How often random signs give a sum as great as that of `leads`.
fn chance(leads: &[f64]) -> f64 {
    let is_even = leads.iter().all(|lead| (lead.abs() - leads[0].abs()).abs() < ROUNDING);
    let losses = leads.iter().filter(|lead| **lead < 0.0).count() as u64;
    if let Some(coins) = Binomial::new(0.5, leads.len() as u64).ok().filter(|_| is_even) {
        return coins.cdf(losses);
    }
    // The sum is no less where those that were flipped come to nothing or less.
    let reaches = |is_flipped: &mut dyn FnMut(usize) -> bool| {
        let flipped = leads.iter().enumerate().filter(|(place, _)| is_flipped(*place));
        flipped.map(|(_, lead)| lead).sum::<f64>() <= ROUNDING
    };
    if leads.len() <= MAX_ENUMERATED {
        let choices = 1_u32 << leads.len();
        let reaching = (0..choices).filter(|signs| reaches(&mut |place| signs >> place & 1 == 1));
        return reaching.count() as f64 / f64::from(choices);
    }
    let mut rng = fastrand::Rng::with_seed(0);
    let reaching = (0..DRAWS).filter(|_| reaches(&mut |_| rng.bool()));
    // The observed signs count as a draw, which keeps a sampled test exact.
    (reaching.count() + 1) as f64 / (DRAWS + 1) as f64
}

/// The sum of `leads`, were the share of wins at the low end of its Clopper-Pearson interval.
fn least_lead(leads: &[f64]) -> f64 {
    let wins = leads.iter().filter(|lead| **lead > 0.0).count() as f64;
    let share =
        Beta::new(wins, leads.len() as f64 - wins + 1.0).map_or(0.0, |beta| beta.inverse_cdf(TAIL));
    (2.0 * share - 1.0) * leads.iter().map(|lead| lead.abs()).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use statrs::distribution::Discrete;

    use super::*;

    fn of(differences: impl IntoIterator<Item = f64>) -> (f64, f64) {
        let named: Vec<_> =
            (0..).zip(differences).map(|(n, lead): (u32, _)| (n.to_string(), lead)).collect();
        interval(&Vec::from_iter(named.iter().map(|(name, lead)| (name.as_str(), *lead)))).unwrap()
    }

    fn of_tally(wins: usize, losses: usize, ties: usize) -> (f64, f64) {
        of([vec![1.0; wins], vec![-1.0; losses], vec![0.0; ties]].concat())
    }

    #[test]
    fn it_takes_six_wins_however_many_tasks_tie() {
        assert!(of_tally(4, 0, 296).0 < 0.0 && of_tally(5, 0, 295).0 < 0.0);
        assert!(of_tally(0, 4, 296).1 > 0.0);
        assert!(of_tally(MIN_DIFFERING, 0, 294).0 > 0.0);
    }

    /// The simulation in docs/results.md. A task that differs falls to either harness by chance.
    #[test]
    fn false_claims_are_rare_at_every_size() {
        const RUNS: usize = 2_000;
        let mut rng = fastrand::Rng::with_seed(12);
        let mut claims = |tasks: usize, differing: f64| {
            let is_claimed = |_: &usize| {
                let mut difference =
                    || f64::from(rng.f64() < differing) * if rng.bool() { 1.0 } else { -1.0 };
                of((0..tasks).map(|_| difference())).0 > 0.0
            };
            (0..RUNS).filter(is_claimed).count()
        };
        let table = [20, 100, 300].map(|tasks| [0.02, 0.25].map(|share| claims(tasks, share)));
        assert!(table.as_flattened().iter().all(|claims| claims * 20 <= RUNS));
        insta::assert_snapshot!(format!("{table:?}"), @"[[0, 2], [2, 27], [14, 41]]");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), cases: 64, ..ProptestConfig::default() })]

        /// Summed over every way in which the differing tasks could fall.
        #[test]
        fn equal_harnesses_are_told_apart_one_time_in_twenty_at_most(differing in 0..40usize, ties in 2..300usize) {
            let coins = Binomial::new(0.5, differing as u64).unwrap();
            let excludes_zero = |&wins: &usize| {
                let (low, high) = of_tally(wins, differing - wins, ties);
                low > 0.0 || high < 0.0
            };
            let rate: f64 = (0..=differing).filter(excludes_zero).map(|wins| coins.pmf(wins as u64)).sum();
            prop_assert!(rate <= 0.05, "{rate}");
        }

        #[test]
        fn so_are_those_with_partial_credit(sizes in prop::collection::vec(0.01..1.0_f64, 1..8), ties in 1..60usize) {
            let is_claimed = |signs: &u32| {
                let signed = sizes.iter().enumerate().map(|(n, size)| if signs >> n & 1 == 1 { -size } else { *size });
                of(signed.chain(vec![0.0; ties])).0 > 0.0
            };
            let choices = 1 << sizes.len();
            prop_assert!((0..choices).filter(is_claimed).count() as f64 <= TAIL * f64::from(choices));
        }
    }
}
