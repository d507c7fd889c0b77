//! A model's weights, as its safetensors file holds them.

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

/// The error says what is wrong with the file.
pub type WeightsResult<T> = std::result::Result<T, String>;

pub struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    pub fn parse(bytes: &'a [u8]) -> WeightsResult<Self> {
        SafeTensors::deserialize(bytes).map(Self).map_err(|cause| cause.to_string())
    }

    /// The values of `{name}.weight`, row by row. It must have this shape.
    pub fn get(&self, name: &str, shape: &[usize]) -> WeightsResult<Vec<f32>> {
        self.named(&format!("{name}.weight"), shape)
    }

    pub fn named(&self, name: &str, shape: &[usize]) -> WeightsResult<Vec<f32>> {
        let tensor = self.0.tensor(name).map_err(|_| format!("cannot find tensor {name}"))?;
        if tensor.shape() != shape {
            return Err(format!("shape mismatch for {name}: {:?}, not {shape:?}", tensor.shape()));
        }
        let bytes = tensor.data();
        match tensor.dtype() {
            Dtype::BF16 => Ok(decode(bytes, |value| bf16::from_le_bytes(value).into())),
            Dtype::F16 => Ok(decode(bytes, |value| f16::from_le_bytes(value).into())),
            Dtype::F32 => Ok(decode(bytes, f32::from_le_bytes)),
            other => Err(format!("{name} is of type {other:?}, which cannot be read")),
        }
    }
}

fn decode<const WIDTH: usize>(bytes: &[u8], value: impl Fn([u8; WIDTH]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(value).collect()
}
