//! Arithmetic on one token's row, in loops that the compiler can vectorize.
//!
//! What is marked `inline(always)` runs inside [`Arch::dispatch`], and only
//! inlined code is compiled for the instructions that it detects.

use std::f32::consts::LOG2_E;

use pulp::Arch;

/// Scales a row to a root mean square of one, then by `weights`.
pub fn rms_norm(row: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let squares = fold(row, 0.0, |x| x * x, |a, b| a + b);
    let scale = (squares / row.len() as f32 + epsilon).sqrt().recip();
    let weighted = row.iter().zip(weights);
    weighted.map(|(x, weight)| x * scale * weight).collect()
}

/// Replaces a row with its second half, gated by the SiLU of its first.
pub fn swiglu(row: &mut Vec<f32>) {
    let width = row.len() / 2;
    let (gates, values) = row.split_at_mut(width);
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for (gate, value) in gates.iter_mut().zip(values) {
                *gate = *gate / (1.0 + exp(-*gate)) * *value;
            }
        },
    );
    row.truncate(width);
}

/// Replaces scores with the softmax of their multiples by a positive `scale`.
#[inline(always)]
pub fn softmax(scores: &mut [f32], scale: f32) {
    let highest = fold(scores, f32::NEG_INFINITY, |x| x, f32::max);
    for score in scores.iter_mut() {
        *score = exp((*score - highest) * scale);
    }
    let share = fold(scores, 0.0, |x| x, |a, b| a + b).recip();
    for score in scores {
        *score *= share;
    }
}

/// The turn that tells attention a token's position.
pub struct RotaryEmbedding(Vec<(f32, f32)>);

impl RotaryEmbedding {
    pub fn at(position: usize, frequencies: &[f32]) -> RotaryEmbedding {
        let angles = frequencies.iter().map(|rate| rate * position as f32);
        RotaryEmbedding(angles.map(f32::sin_cos).collect())
    }

    /// Turns each head, pairing the dimensions of its first and second halves.
    pub fn apply(&self, heads: &mut [f32]) {
        for head in heads.chunks_exact_mut(2 * self.0.len()) {
            let (xs, ys) = head.split_at_mut(self.0.len());
            for ((x, y), (sin, cos)) in xs.iter_mut().zip(ys).zip(&self.0) {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            }
        }
    }
}

/// Folds in independent lanes. The compiler may not reorder floating-point
/// operations, so it would run a plain fold one element at a time.
#[inline(always)]
fn fold(
    values: &[f32],
    zero: f32,
    map: impl Fn(f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut lanes = [zero; 16];
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, map(value));
        }
    }
    let rest = rest.iter().map(|&value| map(value));
    lanes.into_iter().chain(rest).fold(zero, join)
}

/// `f32::exp` calls into libm, which keeps a loop from being vectorized. This
/// splits `e^x` into `2^n * e^r` with a small `r`, and sums a series for `e^r`.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    /// ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    const SERIES: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    // Beyond this nothing changes a sum, and products of the result would be
    // subnormal, which some processors handle a hundred times more slowly.
    let x = x.clamp(-50.0, 50.0);
    let rounded = x * LOG2_E + ROUNDER;
    let n = rounded - ROUNDER;
    let r = x - n * LN_2.0 - n * LN_2.1;
    let power_of_two = f32::from_bits((rounded.to_bits() << 23).wrapping_add(1f32.to_bits()));
    power_of_two * SERIES.iter().fold(1.0 / 720.0, |sum, term| sum * r + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (-5000..=5000).map(|step| step as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-6, "at {x}");
        }
    }

    #[test]
    fn softmax_survives_extreme_scores() {
        let mut scores = [-1e30, 1e30, 1e30];
        softmax(&mut scores, 1.0);
        assert!(scores[0] < 1e-20);
        assert_eq!(scores[1..], [0.5, 0.5]);
    }
}
