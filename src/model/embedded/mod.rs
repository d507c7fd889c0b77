//! A language model that runs inside this process, so that a first search
//! needs no key, no server and no GPU.
//!
//! An [`EmbeddedEngine`] is a handle on one worker thread, which serves all callers
//! together. From the outside in:
//!
//! - `hub` finds the model's files, and downloads them the first time.
//! - `chat` turns messages into tokens, and `reply` scores into text.
//! - `scheduler` chooses the tokens of each pass through the model, and
//!   `prefixes` spares it those that an earlier request has read.
//! - `config` reads the model's shape. Its arithmetic is in the crate `metaharness-inference`.
//!
//! An [`Embedder`] is a second, much smaller model, which turns texts into vectors.

mod chat;
mod config;
mod embedder;
#[cfg(test)]
mod fixture;
mod hub;
mod prefixes;
#[cfg(test)]
mod reference;
mod reply;
mod scheduler;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use metaharness_inference::{Llama, LlamaConfig};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use self::chat::{ChatTokenizer, TokenizerConfig};
use self::config::read_llama_config;
pub use self::embedder::Embedder;
use self::hub::ModelSource;
use self::scheduler::{GenerationJob, Scheduler};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::{Env, Project};

/// The model that messages suggest in place of one that cannot be run.
const KNOWN_GOOD: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// How far the download of one file has come, in bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DownloadProgress {
    pub file: String,
    pub done: u64,
    pub total: Option<u64>,
}

/// A conversation, and how to continue it.
#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    /// Pairs of role and text.
    pub messages: Vec<(String, String)>,
    pub max_tokens: u32,
    /// Zero always takes the likeliest token.
    pub temperature: f64,
    /// The reply ends just before the first of these to appear in it.
    pub stop: Vec<String>,
    /// Equal prompts with equal seeds get equal replies.
    pub seed: u64,
}

/// The model's reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Completion {
    pub text: String,
    pub input_tokens: u64,
    /// Includes the token that ended the reply.
    pub output_tokens: u64,
    /// The reply ran into `max_tokens`, or into the end of the window.
    pub cut_short: bool,
}

/// Why a prompt got no reply.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum GenerateError {
    /// The prompt leaves no room for even one token of reply.
    #[error("a prompt of {tokens} tokens leaves no room in the model's window of {window}")]
    TooLong { tokens: usize, window: usize },
    #[error(transparent)]
    Fault(#[from] Error),
}

/// A loaded model. Concurrent calls share its passes, which makes each one
/// cheaper and changes no reply.
#[derive(Debug)]
pub struct EmbeddedEngine {
    // Fields drop in order: closing the queue is what lets the worker end.
    jobs: mpsc::Sender<GenerationJob>,
    _worker: WorkerThread,
}

impl EmbeddedEngine {
    /// Loads a local folder, or a hub repository such as
    /// `HuggingFaceTB/SmolLM2-360M-Instruct`. Once a repository's files are
    /// cached, this neither touches the network nor calls `progress`.
    pub async fn load(
        name: &str,
        project: &Project,
        env: &Env,
        progress: &(dyn Fn(DownloadProgress) + Send + Sync),
    ) -> Result<EmbeddedEngine> {
        let source = ModelSource::locate(name, project, env)?;
        let file = |file| source.file(file, progress);

        // The weights come last, so that an unusable model is refused before
        // the long download and not after it.
        let config = read_llama_config(name, &file("config.json").await?)?;
        let settings: TokenizerConfig = read_json(&file("tokenizer_config.json").await?)?;
        let template = match settings.template() {
            Some(template) => template.to_owned(),
            None => {
                let path = file("chat_template.jinja").await?;
                std::fs::read_to_string(&path).or_cannot("read", &path)?
            }
        };
        let tokenizer = file("tokenizer.json").await?;
        let weights = file("model.safetensors").await?;

        let scheduler = tokio::task::spawn_blocking(move || {
            let chat = ChatTokenizer::load(&tokenizer, template, &settings, &config)?;
            Scheduler::new(read_llama(&weights, config)?, chat)
        });
        Self::start(scheduler.await.or_fault(format!("cannot load {name}"))??)
    }

    fn start(scheduler: Scheduler) -> Result<EmbeddedEngine> {
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("embedded-model".into())
            .spawn(move || scheduler.serve(&queue))
            .or_fault("cannot start the embedded model's thread")?;
        Ok(EmbeddedEngine { jobs, _worker: WorkerThread(Some(thread)) })
    }

    /// Continues a conversation. Dropping the future cancels the work.
    pub async fn generate(&self, prompt: Prompt) -> Result<Completion, GenerateError> {
        let stopped = || Error::Fault("the embedded model crashed; resume the run".into());
        let (caller, outcome) = oneshot::channel();
        let job = GenerationJob { prompt, caller };
        self.jobs.send(job).map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }
}

/// Joins the thread when dropped. No call outlives its engine, so the wait is
/// one pass at most.
#[derive(Debug)]
struct WorkerThread(Option<JoinHandle<()>>);

impl Drop for WorkerThread {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take() {
            // A panic has already reached the callers, as a fault.
            let _ = thread.join();
        }
    }
}

fn read_llama(path: &Path, config: LlamaConfig) -> Result<Llama> {
    // Mapping the file would save a copy, but cannot be done in safe code.
    let bytes = std::fs::read(path).or_cannot("read", path)?;
    Llama::parse(&bytes, config).map_err(|cause| unreadable(path, cause))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).or_cannot("read", path)?;
    serde_json::from_slice(&bytes).map_err(|cause| unreadable(path, cause))
}

/// A model's file is there, but does not hold what it should.
fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input(format!(
        "cannot use {}: {cause}. If the file is damaged, delete it and fetch it again; \
         otherwise choose a Llama chat model, such as {KNOWN_GOOD}",
        path.display()
    ))
}
