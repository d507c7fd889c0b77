//! The matrix product, where nearly all of the time goes.
//!
//! A general library's product wants f32 weights, and rearranges them on every call. That
//! costs more than the arithmetic when only a few tokens are decoded. Here the
//! weights are arranged once and stay in bf16, as models are published, which
//! halves the memory that a pass must stream. They widen to f32 in registers,
//! so no precision is lost.
//!
//! Each output is summed in one fixed order, whatever the other rows are, so
//! batching changes no bit of a result.

use std::array;

use half::bf16;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// A bf16 is the upper half of an f32.
const UPPER_HALF: u32 = 0xffff_0000;

/// A matrix of weights, applied to many rows at once.
pub struct Linear {
    /// Detected at run time, so that one binary suits every processor.
    arch: Arch,
    /// How many f32 fit in a vector of `arch`.
    lanes: usize,
    outputs: usize,
    /// A panel makes `2 * lanes` outputs. For each input it has one vector of
    /// words, whose lower halves weigh the first `lanes` outputs, and whose
    /// upper halves weigh the rest.
    panels: Vec<Vec<u32>>,
}

impl Linear {
    /// Arranges a row of `inputs` weights for each output. They are rounded to bf16.
    pub fn new(weights: &[f32], inputs: usize) -> Linear {
        Self::for_arch(weights, inputs, Arch::new())
    }

    fn for_arch(weights: &[f32], inputs: usize, arch: Arch) -> Linear {
        let lanes = arch.dispatch(SimdWidth);
        let panels = weights.par_chunks(2 * lanes * inputs).map(|rows| pack(rows, inputs, lanes));
        Linear { arch, lanes, outputs: weights.len() / inputs, panels: panels.collect() }
    }

    /// The weights of one output, which is how an embedding is looked up.
    pub fn row(&self, output: usize) -> Vec<f32> {
        let (panel, column) = (output / (2 * self.lanes), output % (2 * self.lanes));
        let shift = if column < self.lanes { 16 } else { 0 };
        self.panels[panel]
            .chunks_exact(self.lanes)
            .map(|words| f32::from_bits((words[column % self.lanes] << shift) & UPPER_HALF))
            .collect()
    }

    /// Maps each row of inputs to a row of outputs.
    pub fn apply(&self, rows: &[Vec<f32>]) -> Vec<Vec<f32>> {
        if rows.is_empty() {
            return Vec::new();
        }
        // Threads split the panels and not the rows, so that each weight is
        // fetched from memory once.
        let width = 2 * self.lanes;
        let mut blocks = vec![0.0; self.panels.len() * rows.len() * width];
        blocks
            .par_chunks_mut(rows.len() * width)
            .zip(&self.panels)
            .for_each(|(block, panel)| self.arch.dispatch(MatrixProduct { rows, panel, block }));

        let gather = |row: usize| {
            let mut outputs = Vec::with_capacity(self.panels.len() * width);
            for piece in blocks.chunks_exact(width).skip(row).step_by(rows.len()) {
                outputs.extend_from_slice(piece);
            }
            outputs.truncate(self.outputs);
            outputs
        };
        (0..rows.len()).map(gather).collect()
    }
}

/// Makes a panel of up to `2 * lanes` rows. Those missing weigh nothing.
fn pack(rows: &[f32], inputs: usize, lanes: usize) -> Vec<u32> {
    let mut panel = vec![0; inputs * lanes];
    for (column, row) in rows.chunks_exact(inputs).enumerate() {
        let shift = if column < lanes { 0 } else { 16 };
        for (words, &weight) in panel.chunks_exact_mut(lanes).zip(row) {
            words[column % lanes] |= u32::from(bf16::from_f32(weight).to_bits()) << shift;
        }
    }
    panel
}

struct SimdWidth;

impl WithSimd for SimdWidth {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

/// Fills `block` with one panel's outputs, row after row.
struct MatrixProduct<'a> {
    rows: &'a [Vec<f32>],
    panel: &'a [u32],
    block: &'a mut [f32],
}

// Only code inlined into `dispatch` is compiled for the detected instructions.
impl WithSimd for MatrixProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A row needs two registers, and half of them can be spared for sums.
        if S::REGISTER_COUNT >= 32 {
            self.by_tiles::<S, 8>(simd);
        } else {
            self.by_tiles::<S, 4>(simd);
        }
    }
}

impl MatrixProduct<'_> {
    #[inline(always)]
    fn by_tiles<S: Simd, const ROWS: usize>(self, simd: S) {
        let (panel, _) = S::as_simd_u32s(self.panel);
        let (block, _) = S::as_mut_simd_f32s(self.block);
        let (block, _) = block.as_chunks_mut::<2>();
        for (rows, outputs) in self.rows.chunks(ROWS).zip(block.chunks_mut(ROWS)) {
            // A short tile repeats its last row. The waste hides behind the
            // wait for memory, and saves a kernel for each height.
            let tile = array::from_fn(|row| rows[row.min(rows.len() - 1)].as_slice());
            let sums = multiply::<S, ROWS>(simd, tile, panel);
            outputs.copy_from_slice(&sums[..rows.len()]);
        }
    }
}

#[inline(always)]
fn multiply<S: Simd, const ROWS: usize>(
    simd: S,
    mut tile: [&[f32]; ROWS],
    panel: &[S::u32s],
) -> [[S::f32s; 2]; ROWS] {
    // Checks the bounds here, once, and not in the loop.
    for row in &mut tile {
        *row = &row[..panel.len()];
    }
    let (half, mask) = (simd.splat_u32s(16), simd.splat_u32s(UPPER_HALF));
    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
    for (input, &words) in panel.iter().enumerate() {
        let lower = simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(words, half));
        let upper = simd.transmute_f32s_u32s(simd.and_u32s(words, mask));
        for (row, [first, second]) in tile.iter().zip(&mut sums) {
            let value = simd.splat_f32s(row[input]);
            *first = simd.mul_add_e_f32s(value, lower, *first);
            *second = simd.mul_add_e_f32s(value, upper, *second);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    use super::*;

    /// Small whole numbers, whose products are exact however they are summed.
    fn whole_numbers(rows: usize, columns: usize) -> Tensor {
        let mut random = fastrand::Rng::with_seed(rows as u64);
        let values = (0..rows * columns).map(|_| f32::from(random.i8(-9..=9)));
        Tensor::from_vec(values.collect(), (rows, columns), &Device::Cpu).unwrap()
    }

    #[test]
    fn ragged_shapes_match_candle_on_every_instruction_set() {
        let mut archs = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        archs.extend(pulp::x86::V3::try_new().map(Arch::V3));

        let weights = whole_numbers(53, 7);
        for arch in archs {
            let linear = Linear::for_arch(&weights.to_vec2().unwrap().concat(), 7, arch);
            let looked_up: Vec<_> = (0..53).map(|output| linear.row(output)).collect();
            assert_eq!(looked_up, weights.to_vec2::<f32>().unwrap());
            for height in [1, 8, 11] {
                let rows = whole_numbers(height, 7);
                let expected = rows.matmul(&weights.t().unwrap()).unwrap();
                assert_eq!(
                    linear.apply(&rows.to_vec2().unwrap()),
                    expected.to_vec2::<f32>().unwrap()
                );
            }
        }
    }
}
