//! The BERT architecture, for embeddings. It is small, so it stays in f32 and uses `ndarray`.

use std::f32::consts::FRAC_1_SQRT_2;

use ndarray::{Array1, Array2, Axis, s};

use crate::config::BertConfig;
use crate::math::softmax;
use crate::weights::{Weights, WeightsResult};

/// An encoder, ready to run.
pub struct Bert {
    config: BertConfig,
    words: Array2<f32>,
    /// With the embedding of the first token type added, as every token here is of that type.
    positions: Array2<f32>,
    norm: LayerNorm,
    layers: Vec<EncoderLayer>,
}

struct EncoderLayer {
    query: Affine,
    key: Affine,
    value: Affine,
    attention_output: Affine,
    attention_norm: LayerNorm,
    up: Affine,
    down: Affine,
    output_norm: LayerNorm,
}

struct Affine {
    /// A row for each output.
    weights: Array2<f32>,
    bias: Array1<f32>,
}

struct LayerNorm {
    scale: Array1<f32>,
    shift: Array1<f32>,
    epsilon: f32,
}

impl Bert {
    /// Reads a safetensors file's bytes, checking each tensor against `config`.
    pub fn parse(bytes: &[u8], config: BertConfig) -> WeightsResult<Self> {
        let BertConfig { hidden, intermediate, heads, norm_epsilon: epsilon, .. } = config;
        if hidden == 0 || heads == 0 || !hidden.is_multiple_of(heads) || config.token_types == 0 {
            return Err(format!("{heads} heads cannot share a width of {hidden}"));
        }
        let weights = Weights::parse(bytes)?;
        let matrix = |name: &str, rows, columns| {
            let values = weights.get(name, &[rows, columns])?;
            Array2::from_shape_vec((rows, columns), values).map_err(|cause| cause.to_string())
        };
        let bias =
            |name: &str, size| weights.named(&format!("{name}.bias"), &[size]).map(Array1::from);
        let affine = |name: String, outputs, inputs| {
            WeightsResult::Ok(Affine {
                weights: matrix(&name, outputs, inputs)?,
                bias: bias(&name, outputs)?,
            })
        };
        let norm = |name: String| {
            let scale = weights.get(&name, &[hidden])?.into();
            WeightsResult::Ok(LayerNorm { scale, shift: bias(&name, hidden)?, epsilon })
        };
        let layer = |index| {
            let name = |part| format!("encoder.layer.{index}.{part}");
            Ok(EncoderLayer {
                query: affine(name("attention.self.query"), hidden, hidden)?,
                key: affine(name("attention.self.key"), hidden, hidden)?,
                value: affine(name("attention.self.value"), hidden, hidden)?,
                attention_output: affine(name("attention.output.dense"), hidden, hidden)?,
                attention_norm: norm(name("attention.output.LayerNorm"))?,
                up: affine(name("intermediate.dense"), intermediate, hidden)?,
                down: affine(name("output.dense"), hidden, intermediate)?,
                output_norm: norm(name("output.LayerNorm"))?,
            })
        };
        let types = matrix("embeddings.token_type_embeddings", config.token_types, hidden)?;
        Ok(Self {
            words: matrix("embeddings.word_embeddings", config.vocabulary, hidden)?,
            positions: matrix("embeddings.position_embeddings", config.window, hidden)?
                + types.row(0),
            norm: norm("embeddings.LayerNorm".into())?,
            layers: (0..config.layers).map(layer).collect::<WeightsResult<_>>()?,
            config,
        })
    }

    pub fn config(&self) -> &BertConfig {
        &self.config
    }

    /// The last state of the first token, or else the mean of all. The tokens must fit the window.
    pub fn pooled(&self, tokens: &[u32], takes_first: bool) -> Vec<f32> {
        if tokens.is_empty() {
            return vec![0.0; self.config.hidden];
        }
        let rows = Vec::from_iter(tokens.iter().map(|&token| token as usize));
        let embedded =
            self.words.select(Axis(0), &rows) + self.positions.slice(s![..rows.len(), ..]);
        let states = (self.layers.iter()).fold(self.norm.apply(embedded), |states, layer| {
            layer.apply(states, self.config.heads)
        });
        match takes_first {
            true => states.row(0).to_vec(),
            false => (states.sum_axis(Axis(0)) / rows.len() as f32).to_vec(),
        }
    }
}

impl EncoderLayer {
    fn apply(&self, states: Array2<f32>, heads: usize) -> Array2<f32> {
        let [queries, keys, values] =
            [&self.query, &self.key, &self.value].map(|part| part.apply(&states));
        let (mut gathered, size) = (Array2::zeros(states.raw_dim()), states.ncols() / heads);
        for head in (0..heads).map(|head| s![.., head * size..(head + 1) * size]) {
            let mut scores =
                queries.slice(head).dot(&keys.slice(head).t()).as_standard_layout().into_owned();
            for row in scores.rows_mut().into_iter().filter_map(|row| row.into_slice()) {
                softmax(row, (size as f32).sqrt().recip());
            }
            gathered.slice_mut(head).assign(&scores.dot(&values.slice(head)));
        }
        let states = self.attention_norm.apply(states + self.attention_output.apply(&gathered));
        let gelu = |x: f32| x / 2.0 * (1.0 + libm::erff(x * FRAC_1_SQRT_2));
        let widened = self.up.apply(&states).mapv_into(gelu);
        self.output_norm.apply(states + self.down.apply(&widened))
    }
}

impl Affine {
    fn apply(&self, rows: &Array2<f32>) -> Array2<f32> {
        rows.dot(&self.weights.t()) + &self.bias
    }
}

impl LayerNorm {
    fn apply(&self, mut rows: Array2<f32>) -> Array2<f32> {
        for mut row in rows.rows_mut() {
            let width = row.len() as f32;
            row -= row.sum() / width;
            row /= (row.dot(&row) / width + self.epsilon).sqrt();
        }
        rows * &self.scale + &self.shift
    }
}
