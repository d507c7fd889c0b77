//! Pareto dominance over any number of objectives.

use ndarray::{ArrayView1, ArrayView2, Zip};

/// The rows that no other row dominates, in order. A row is a candidate and a
/// column an objective, on which higher is better. Equal rows all stay.
pub fn frontier(points: ArrayView2<'_, f64>) -> Vec<usize> {
    let undominated =
        |&row: &usize| !points.rows().into_iter().any(|other| dominates(other, points.row(row)));
    (0..points.nrows()).filter(undominated).collect()
}

fn dominates(one: ArrayView1<'_, f64>, other: ArrayView1<'_, f64>) -> bool {
    Zip::from(one).and(other).all(|a, b| a >= b) && one != other
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn brute_force(rows: &[Vec<i8>]) -> Vec<usize> {
        let beats = |a: &[i8], b: &[i8]| {
            let better = (0..a.len()).filter(|&k| a[k] > b[k]).count();
            let worse = (0..a.len()).filter(|&k| a[k] < b[k]).count();
            better > 0 && worse == 0
        };
        (0..rows.len()).filter(|&i| rows.iter().all(|row| !beats(row, &rows[i]))).collect()
    }

    proptest! {
        // So few distinct values make ties common.
        #[test]
        fn equals_brute_force(
            (width, rows) in (1..=4usize).prop_flat_map(|w| (Just(w), vec(vec(-2..3i8, w), 0..30)))
        ) {
            let points = Array2::from_shape_fn((rows.len(), width), |(i, k)| f64::from(rows[i][k]));
            prop_assert_eq!(frontier(points.view()), brute_force(&rows));
        }
    }
}
