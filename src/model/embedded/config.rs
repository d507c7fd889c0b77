//! A model's shape, read from its `config.json`.
//!
//! A variant that we do not implement is refused here. Ignoring its setting
//! would load without complaint, and then write nonsense.

use std::num::NonZeroUsize;
use std::path::Path;

use metaharness_inference::{AttentionHeads, LlamaConfig};
use serde::Deserialize;

use super::{KNOWN_GOOD, read_json};
use crate::error::{Error, Result};

/// Reads the configuration of the model that the user called `name`.
pub fn read_llama_config(name: &str, path: &Path) -> Result<LlamaConfig> {
    // Other architectures name their sizes differently, so the type is
    // read alone first, or the complaint would be about a missing field.
    let ModelType { model_type } = read_json(path)?;
    let config = match model_type.as_str() {
        "llama" => read_json::<StoredConfig>(path)?.validate(),
        other => Err(format!("the architecture {other:?}")),
    };
    config.map_err(|feature| {
        Error::Input(format!(
            "{name} has {feature}, which the embedded engine cannot run. Choose a Llama \
             model such as {KNOWN_GOOD}, or serve this one with Ollama"
        ))
    })
}

#[derive(Deserialize)]
struct ModelType {
    model_type: String,
}

/// The file as `transformers` writes it. What is absent has its default there.
#[derive(Deserialize)]
struct StoredConfig {
    vocab_size: NonZeroUsize,
    max_position_embeddings: NonZeroUsize,
    num_hidden_layers: NonZeroUsize,
    hidden_size: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: Option<NonZeroUsize>,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    rms_norm_eps: Option<f32>,
    rope_theta: Option<f32>,
    rope_scaling: Option<RopeConfig>,
    /// Replaces the two fields above from `transformers` 5 on.
    rope_parameters: Option<RopeConfig>,
    eos_token_id: Option<EndTokens>,
    #[serde(default)]
    tie_word_embeddings: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

#[derive(Deserialize)]
struct RopeConfig {
    rope_type: Option<String>,
    rope_theta: Option<f32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum EndTokens {
    One(u32),
    Many(Vec<u32>),
}

impl StoredConfig {
    /// The error names the feature that is not supported.
    fn validate(self) -> Result<LlamaConfig, String> {
        if self.attention_bias || self.mlp_bias {
            return Err("biases in its layers".into());
        }
        if let Some(activation) = self.hidden_act.filter(|name| name != "silu") {
            return Err(format!("the activation {activation:?}"));
        }
        let theta = match self.rope_parameters.or(self.rope_scaling) {
            None => self.rope_theta,
            Some(rope) if rope.rope_type.as_deref() == Some("default") => {
                rope.rope_theta.or(self.rope_theta)
            }
            Some(_) => return Err("scaled rotary positions".into()),
        }
        .unwrap_or(10_000.0);

        let query = self.num_attention_heads.get();
        let key_value = self.num_key_value_heads.map_or(query, NonZeroUsize::get);
        let size = self.head_dim.unwrap_or(self.hidden_size.get() / query);
        if size == 0 || !size.is_multiple_of(2) || !query.is_multiple_of(key_value) {
            return Err(format!("{query} query heads and {key_value} key heads of size {size}"));
        }

        Ok(LlamaConfig {
            vocabulary: self.vocab_size.get(),
            window: self.max_position_embeddings.get(),
            layers: self.num_hidden_layers.get(),
            hidden: self.hidden_size.get(),
            intermediate: self.intermediate_size.get(),
            heads: AttentionHeads { query, key_value, size },
            norm_epsilon: self.rms_norm_eps.unwrap_or(1e-6),
            frequencies: (0..size / 2)
                .map(|pair| theta.powf(-2.0 * pair as f32 / size as f32))
                .collect(),
            tied_embeddings: self.tie_word_embeddings,
            end_tokens: match self.eos_token_id {
                None => Vec::new(),
                Some(EndTokens::One(token)) => vec![token],
                Some(EndTokens::Many(tokens)) => tokens,
            },
        })
    }
}
