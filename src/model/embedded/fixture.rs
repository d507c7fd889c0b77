//! A tiny model with random weights, so that tests need no download.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use metaharness_inference::{Llama, LlamaConfig};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::chat::ChatTokenizer;
use super::config::read_llama_config;
use super::scheduler::Scheduler;
use super::{EmbeddedEngine, Prompt, read_json, read_llama};
use crate::error::Result;
use crate::runtime::{Env, Project};

pub const WINDOW: usize = 200;
/// Each of these is one token, and they are all that the model knows.
pub const ALPHABET: &str = "abcdefghijklmnopqrstuvwxyz :>";
/// Adds one token to each message, and one to the whole.
pub const TEMPLATE: &str = "{% for message in messages %}{{ message.content }}:{% endfor %}\
                            {% if add_generation_prompt %}>{% endif %}";

/// A model's folder. It has no end token, so replies run to their limit.
pub struct TinyModel {
    folder: TempDir,
    pub tensors: HashMap<String, Tensor>,
}

impl TinyModel {
    pub fn new() -> TinyModel {
        let model = TinyModel { folder: TempDir::new().unwrap(), tensors: random_tensors() };
        candle_core::safetensors::save(&model.tensors, model.path("model.safetensors")).unwrap();
        model.write(
            "config.json",
            &json!({
                "model_type": "llama",
                "vocab_size": ALPHABET.len(),
                "max_position_embeddings": WINDOW,
                "num_hidden_layers": 2,
                "hidden_size": 16,
                "intermediate_size": 20,
                "num_attention_heads": 4,
                "num_key_value_heads": 2,
            }),
        );
        let vocabulary: Map<_, _> = (ALPHABET.chars().zip(0..))
            .map(|(letter, token)| (letter.to_string(), json!(token)))
            .collect();
        model.write(
            "tokenizer.json",
            &json!({
                "model": { "type": "BPE", "vocab": vocabulary, "merges": [] },
                "decoder": { "type": "Fuse" },
            }),
        );
        model.write("tokenizer_config.json", &json!({ "chat_template": TEMPLATE }));
        model
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Changes one setting in one of the JSON files.
    pub fn with(self, file: &str, key: &str, value: Value) -> TinyModel {
        let mut settings: Value = read_json(&self.path(file)).unwrap();
        settings[key] = value;
        self.write(file, &settings);
        self
    }

    pub fn config(&self) -> LlamaConfig {
        read_llama_config("tiny", &self.path("config.json")).unwrap()
    }

    pub fn llama(&self) -> Llama {
        read_llama(&self.path("model.safetensors"), self.config()).unwrap()
    }

    pub fn scheduler(&self) -> Scheduler {
        let settings = read_json(&self.path("tokenizer_config.json")).unwrap();
        let tokenizer = self.path("tokenizer.json");
        let chat = ChatTokenizer::load(&tokenizer, TEMPLATE.into(), &settings, &self.config());
        Scheduler::new(self.llama(), chat.unwrap()).unwrap()
    }

    pub async fn engine(&self) -> Result<EmbeddedEngine> {
        EmbeddedEngine::load(
            self.folder.path().to_str().unwrap(),
            &Project::new(""),
            &Env::default(),
            &|_| (),
        )
        .await
    }

    fn write(&self, file: &str, json: &Value) {
        std::fs::write(self.path(file), json.to_string()).unwrap();
    }
}

/// Asks for twelve greedy tokens, in two tokens more than `text` has letters.
pub fn prompt(text: &str) -> Prompt {
    Prompt {
        messages: vec![("user".into(), text.into())],
        max_tokens: 12,
        temperature: 0.0,
        stop: Vec::new(),
        seed: 0,
    }
}

/// Random text, the same for the same length.
pub fn letters(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.lowercase()).collect()
}

fn random_tensors() -> HashMap<String, Tensor> {
    let mut shapes = vec![
        ("model.embed_tokens".to_owned(), vec![ALPHABET.len(), 16]),
        ("model.norm".to_owned(), vec![16]),
        ("lm_head".to_owned(), vec![ALPHABET.len(), 16]),
    ];
    for layer in 0..2 {
        let parts = [
            ("input_layernorm", vec![16]),
            ("self_attn.q_proj", vec![16, 16]),
            ("self_attn.k_proj", vec![8, 16]),
            ("self_attn.v_proj", vec![8, 16]),
            ("self_attn.o_proj", vec![16, 16]),
            ("post_attention_layernorm", vec![16]),
            ("mlp.gate_proj", vec![20, 16]),
            ("mlp.up_proj", vec![20, 16]),
            ("mlp.down_proj", vec![16, 20]),
        ];
        shapes.extend(parts.map(|(part, shape)| (format!("model.layers.{layer}.{part}"), shape)));
    }
    let mut random = fastrand::Rng::with_seed(1);
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let values = (0..shape.iter().product()).map(|_: usize| random.f32() * 2.0 - 1.0);
        let tensor = Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap();
        let tensor = tensor.to_dtype(DType::BF16).unwrap();
        (format!("{name}.weight"), tensor)
    });
    tensors.collect()
}
