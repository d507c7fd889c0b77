//! The matrix product on a GPU, with the `cuda` or `metal` feature.
//!
//! Only the products go there. Attention and the caches stay on the processor,
//! so the rows cross for each matrix.

use std::sync::LazyLock;

use candle_core::{DType, Device, Result, Tensor};

/// Without its feature, each of these is an error.
pub static GPU: LazyLock<Option<Device>> =
    LazyLock::new(|| Device::new_cuda(0).or_else(|_| Device::new_metal(0)).ok());

/// Weights of outputs by inputs, in f32 so that replies are the processor's, rounding aside.
pub struct Matrix(Tensor);

impl Matrix {
    pub fn new(weights: &Tensor, device: &Device) -> Result<Self> {
        weights.to_dtype(DType::F32)?.to_device(device).map(Self)
    }

    pub fn apply(&self, rows: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let rows = Tensor::from_vec(rows.concat(), (rows.len(), self.0.dim(1)?), self.0.device())?;
        rows.matmul(&self.0.t()?)?.to_vec2()
    }
}
