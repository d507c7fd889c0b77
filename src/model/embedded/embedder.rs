//! An embedding model of the sentence-transformers kind: BERT, then pooling, then a unit length.

use metaharness_inference::{Bert, BertConfig};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::ModelSource;
use super::{DownloadProgress, read_json, unreadable};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{Env, Project};

pub struct Embedder {
    bert: Bert,
    tokenizer: Tokenizer,
    /// A text's vector is its first token's state, and not the mean of all.
    takes_first: bool,
    normalizes: bool,
}

/// `config.json`.
#[derive(Deserialize)]
struct StoredBertConfig {
    vocab_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
}

/// `sentence_bert_config.json`.
#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: usize,
}

/// One of `modules.json`.
#[derive(Deserialize)]
struct PipelineStep {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Embedder {
    pub async fn load(
        name: &str,
        project: &Project,
        env: &Env,
        progress: &(dyn Fn(DownloadProgress) + Send + Sync),
    ) -> Result<Self> {
        let source = ModelSource::locate(name, project, env)?;
        let file = async |file: &str| source.file(file, progress).await;
        let lacks = |what: &str| {
            Error::Input(format!(
                "{name} has {what}, which the embedded engine cannot run; serve it with Ollama or llama.cpp"
            ))
        };

        let path = file("config.json").await?;
        let config: Value = read_json(&path)?;
        let is_absolute =
            config["position_embedding_type"].as_str().is_none_or(|kind| kind == "absolute");
        if config["model_type"] != "bert" || config["hidden_act"] != "gelu" || !is_absolute {
            return Err(lacks("an architecture other than plain BERT"));
        }
        let config =
            StoredBertConfig::deserialize(config).map_err(|cause| unreadable(&path, cause))?;

        let steps: Vec<PipelineStep> = read_json(&file("modules.json").await?)?;
        let classes = Vec::from_iter(steps.iter().filter_map(|step| step.class.rsplit('.').next()));
        let normalizes = match classes[..] {
            ["Transformer", "Pooling"] => false,
            ["Transformer", "Pooling", "Normalize"] => true,
            _ => return Err(lacks("steps beyond pooling")),
        };
        if !steps[1].path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(lacks("its pooling in another folder"));
        }
        let pooling: Map<String, Value> =
            read_json(&file(&format!("{}/config.json", steps[1].path)).await?)?;
        let modes = pooling.iter().filter(|(_, is_on)| **is_on == true);
        let modes = Vec::from_iter(modes.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")));
        let takes_first = match modes[..] {
            ["mean_tokens"] => false,
            ["cls_token"] => true,
            _ => return Err(lacks("pooling other than the mean or the first token")),
        };

        let SentenceConfig { max_seq_length } =
            read_json(&file("sentence_bert_config.json").await?)?;
        let path = file("tokenizer.json").await?;
        let mut tokenizer =
            Tokenizer::from_file(&path).map_err(|cause| unreadable(&path, cause))?;
        let max_length = max_seq_length.min(config.max_position_embeddings);
        let truncation = TruncationParams { max_length, ..TruncationParams::default() };
        (tokenizer.with_padding(None).with_truncation(Some(truncation)))
            .map_err(|cause| unreadable(&path, cause))?;
        if tokenizer.get_vocab_size(true) > config.vocab_size {
            return Err(unreadable(&path, "it has more tokens than the model"));
        }

        let path = file("model.safetensors").await?;
        let config = BertConfig {
            vocabulary: config.vocab_size,
            window: config.max_position_embeddings,
            token_types: config.type_vocab_size,
            layers: config.num_hidden_layers,
            hidden: config.hidden_size,
            intermediate: config.intermediate_size,
            heads: config.num_attention_heads,
            norm_epsilon: config.layer_norm_eps,
        };
        let bytes = std::fs::read(&path).or_cannot("read", &path)?;
        let bert = Bert::parse(&bytes, config).map_err(|cause| unreadable(&path, cause))?;
        Ok(Self { bert, tokenizer, takes_first, normalizes })
    }

    pub fn dimensions(&self) -> usize {
        self.bert.config().hidden
    }

    /// A vector for each text, and the tokens of all. A text that is too long is read up to the limit.
    pub fn embed(&self, texts: &[String]) -> Result<(Vec<Vec<f32>>, u64)> {
        let embed = |text: &String| {
            let encoded = (self.tokenizer.encode(text.trim(), true)).map_err(|cause| {
                Error::Fault(format!("cannot tokenize a text to embed: {cause}"))
            })?;
            let mut vector = self.bert.pooled(encoded.get_ids(), self.takes_first);
            if self.normalizes {
                let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
                vector.iter_mut().for_each(|x| *x /= length);
            }
            Ok((vector, encoded.len() as u64))
        };
        let embedded: Vec<_> = texts.par_iter().map(embed).collect::<Result<_>>()?;
        let tokens = embedded.iter().map(|(_, tokens)| tokens).sum();
        Ok((embedded.into_iter().map(|(vector, _)| vector).collect(), tokens))
    }
}
