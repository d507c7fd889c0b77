//! Puts the embedded models behind the same call as any provider.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::embedded::{DownloadProgress, EmbeddedEngine, Embedder, GenerateError, Prompt};
use super::message::{AssistantTurn, FinishReason, HttpReply, Request, TokenCounts};
use super::proxied::ProxiedRequest;
use super::request::ModelRequest;
use super::spec::ModelSpec;
use super::wire::{BilledUsage, ProviderError, ProviderErrorKind, ProviderReply, items};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::AppContext;
use crate::types::{Event, ProviderApi};

/// For a request that sets no cap.
const REPLY_TOKENS: u32 = 1024;

pub struct InProcess {
    id: String,
    engine: InProcessEngine,
    context: AppContext,
}

enum InProcessEngine {
    Language(EmbeddedEngine),
    /// Every domain has one, so it is downloaded only when it is called.
    Embedding(OnceCell<Arc<Embedder>>),
}

/// As much of chat completions as the embedded model has.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainChat {
    messages: Vec<Value>,
    #[serde(alias = "max_completion_tokens")]
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    seed: Option<u64>,
    #[serde(default)]
    stop: Value,
    #[serde(rename = "model")]
    _model: IgnoredAny,
}

type Answered = Result<ProviderReply, ProviderError>;

impl InProcess {
    pub async fn load(spec: &ModelSpec, context: &AppContext) -> Result<Self> {
        let engine = match spec.embeds() {
            true => InProcessEngine::Embedding(OnceCell::new()),
            false => {
                let AppContext { project, env, .. } = context;
                let loaded = EmbeddedEngine::load(&spec.id, project, env, &progress(context)).await;
                InProcessEngine::Language(loaded?)
            }
        };
        Ok(Self { id: spec.id.clone(), engine, context: context.clone() })
    }

    pub async fn send(&self, request: &ModelRequest) -> Result<Answered> {
        let is_embedding = request.api() == Some(ProviderApi::Embeddings);
        Ok(match (&self.engine, request) {
            _ if !request.attachments().is_empty() => {
                Err(refusal("an embedded model reads no images or files"))
            }
            (InProcessEngine::Language(engine), ModelRequest::Built(request)) => {
                async { generate(engine, built_prompt(request)?).await }.await
            }
            (InProcessEngine::Language(engine), ModelRequest::Proxied(request))
                if !is_embedding =>
            {
                async { Ok(self.as_chat(generate(engine, chat_prompt(request)?).await?)) }.await
            }
            (InProcessEngine::Embedding(embedder), ModelRequest::Proxied(request))
                if is_embedding =>
            {
                let (AppContext { project, env, .. }, progress) =
                    (&self.context, progress(&self.context));
                let load =
                    async || Embedder::load(&self.id, project, env, &progress).await.map(Arc::new);
                self.embed(embedder.get_or_try_init(load).await?, &request.body).await?
            }
            _ => Err(refusal(&format!("{} does not serve this API", self.id))),
        })
    }

    fn as_chat(&self, reply: ProviderReply) -> ProviderReply {
        let TokenCounts { input, output, .. } =
            reply.bill.map(|bill| bill.tokens).unwrap_or_default();
        let reason = if reply.finish == FinishReason::Length { "length" } else { "stop" };
        let message = json!({"role": "assistant", "content": reply.turn.content});
        let body = json!({
            "id": "embedded",
            "object": "chat.completion",
            "created": 0,
            "model": self.id,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
        });
        ProviderReply { http: Some(http(&body)), ..reply }
    }

    async fn embed(&self, embedder: &Arc<Embedder>, body: &Value) -> Result<Answered> {
        let inputs =
            body["input"].as_array().map_or(std::slice::from_ref(&body["input"]), Vec::as_slice);
        let texts: Option<Vec<_>> =
            inputs.iter().map(|text| text.as_str().map(str::to_owned)).collect();
        let Some(texts) = texts.filter(|texts| !texts.is_empty()) else {
            return Ok(Err(refusal(
                "`input` must be text, or a list of texts: this model has tokens of its own",
            )));
        };
        if body["dimensions"].as_u64().is_some_and(|size| size != embedder.dimensions() as u64) {
            return Ok(Err(refusal(&format!(
                "`dimensions` can only be {}",
                embedder.dimensions()
            ))));
        }
        let embedder = Arc::clone(embedder);
        let embedded = tokio::task::spawn_blocking(move || embedder.embed(&texts)).await;
        let (vectors, input) = embedded.or_fault("the embedded model crashed")??;
        let written = |vector: Vec<f32>| match body["encoding_format"] == "base64" {
            true => json!(
                BASE64_STANDARD.encode(Vec::from_iter(vector.iter().flat_map(|x| x.to_le_bytes())))
            ),
            false => json!(vector),
        };
        let item = |(index, vector)| json!({"object": "embedding", "index": index, "embedding": written(vector)});
        let body = json!({
            "object": "list",
            "model": self.id,
            "data": vectors.into_iter().enumerate().map(item).collect::<Value>(),
            "usage": {"prompt_tokens": input, "total_tokens": input},
        });
        let reply = answered(String::new(), FinishReason::Done, input, 0);
        Ok(Ok(ProviderReply { http: Some(http(&body)), ..reply }))
    }
}

fn built_prompt(request: &Request) -> Result<Prompt, ProviderError> {
    if !request.tools.is_empty() {
        return Err(ProviderError::new(
            ProviderErrorKind::Final,
            "an embedded model cannot use tools, so it cannot be an agent",
        ));
    }
    let turns =
        request.messages.iter().map(|message| (message.role().into(), message.content().into()));
    Ok(Prompt {
        messages: turns.collect(),
        max_tokens: request.max_tokens,
        temperature: request.temperature.unwrap_or(0.0),
        stop: request.stop.clone(),
        seed: request.seed,
    })
}

fn chat_prompt(request: &ProxiedRequest) -> Result<Prompt, ProviderError> {
    let mut body = request.body.clone();
    // SDKs spell these defaults out.
    let is_default = |name: &str, value: &Value| {
        value.is_null()
            || *value == false
            || ["n", "top_p"].contains(&name) && value.as_f64() == Some(1.0)
    };
    body.as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|name, value| !is_default(name, value)));
    let chat = PlainChat::deserialize(body)
        .map_err(|cause| refusal(&format!("an embedded model takes only plain chat: {cause}")))?;
    let texts = |value: &Value| -> Vec<String> {
        let parts = items(value).map(|part| part.get("text").unwrap_or(part));
        parts.chain([value]).filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let turn = |message: &Value| {
        (
            texts(&message["role"]).concat().replace("developer", "system"),
            texts(&message["content"]).concat(),
        )
    };
    Ok(Prompt {
        messages: chat.messages.iter().map(turn).collect(),
        max_tokens: chat.max_tokens.unwrap_or(REPLY_TOKENS),
        temperature: chat.temperature.unwrap_or(0.0),
        stop: texts(&chat.stop),
        seed: chat.seed.unwrap_or(request.seed),
    })
}

async fn generate(engine: &EmbeddedEngine, prompt: Prompt) -> Answered {
    let completion = engine.generate(prompt).await.map_err(|refusal| {
        let kind = match refusal {
            GenerateError::TooLong { .. } => ProviderErrorKind::TooLong,
            GenerateError::Fault(Error::Input(_)) => ProviderErrorKind::Refused,
            GenerateError::Fault(_) => ProviderErrorKind::Final,
        };
        ProviderError::new(kind, refusal.to_string())
    })?;
    let finish = if completion.cut_short { FinishReason::Length } else { FinishReason::Done };
    Ok(answered(completion.text, finish, completion.input_tokens, completion.output_tokens))
}

fn answered(content: String, finish: FinishReason, input: u64, output: u64) -> ProviderReply {
    let tokens = TokenCounts { input, output, ..TokenCounts::default() };
    let turn = AssistantTurn { content, ..AssistantTurn::default() };
    ProviderReply::new(turn, finish, Some(BilledUsage { tokens, dollars: None }))
}

fn http(body: &Value) -> Box<HttpReply> {
    Box::new(HttpReply {
        status: 200,
        content_type: "application/json".into(),
        body: body.to_string(),
    })
}

fn refusal(why: &str) -> ProviderError {
    ProviderError::new(ProviderErrorKind::Refused, why)
}

fn progress(context: &AppContext) -> impl Fn(DownloadProgress) + Send + Sync {
    |DownloadProgress { file, done, total }| {
        context.events.emit(Event::Download { file, done, total })
    }
}
