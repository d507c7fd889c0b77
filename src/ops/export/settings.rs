//! An export's `settings.json`: all that the gateway knew when it sent the harness's requests.

use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::evaluate::REPLY_TOKENS;
use crate::model::{KEYLESS_EMBEDDER, Provider, ServedModels, THINKING_MARKS, THINKING_TOKENS};
use crate::store::Run;
use crate::types::{FixedModel, Manifest, ProviderApi};

pub fn settings(run: &Run, manifest: &Manifest, command: Option<&[String]>) -> Result<Value> {
    let embedder = FixedModel {
        name: KEYLESS_EMBEDDER.to_owned(),
        api: Some(ProviderApi::Embeddings),
        ..FixedModel::default()
    };
    let has_embedder = manifest.menu.values().any(|model| model.api == embedder.api);
    let models = (manifest.model.iter().map(|model| ("default", model)))
        .chain(manifest.menu.iter().map(|(key, model)| (key.as_str(), model)))
        .chain((!has_embedder).then_some(("default", &embedder)));
    let served = ServedModels::open(run.served_path());
    let models =
        models.map(|(key, model)| of_model(key, model, &served)).collect::<Result<Vec<_>>>()?;
    Ok(json!({
        "version": 2,
        "models": models,
        "written_name": manifest.written_model,
        "usual_max_tokens": REPLY_TOKENS,
        "longest_reply": manifest.longest_reply.unwrap_or(u32::MAX),
        "reply_tokens": manifest.reply_tokens,
        "thinking_marks": THINKING_MARKS,
        "file_fields": manifest.file_fields,
        "command": command,
    }))
}

fn of_model(key: &str, model: &FixedModel, served: &ServedModels) -> Result<Value> {
    let (provider, id) = Provider::split(&model.name)?;
    // An embedded model needs a server now, and any will speak as OpenAI does.
    let is_embedded = provider == Provider::Embedded;
    let provider = if is_embedded { Provider::OpenAi } else { provider };
    let own_key = provider.variable("API_KEY");
    let is_official = model.address.as_deref().is_some_and(|address| provider.owns(address));
    let headers =
        provider.header_variables().iter().map(|&(header, name)| (header.to_owned(), name.into()));
    Ok(json!({
        "key": key,
        "name": model.name,
        "id": id,
        "provider": provider,
        "api": model.api.unwrap_or(provider.usual_api()),
        "has_one_api": model.api.is_some() || is_embedded,
        "quirks": served.quirks_of(&model.name),
        "base_url": model.address,
        "base_url_variable": provider.variable("BASE_URL"),
        "provider_key_variable": own_key,
        "key_variable": model.key_variable.as_ref().or(is_official.then_some(&own_key)),
        "header_variables": Map::from_iter(headers),
        "temperature": model.temperature.or(is_embedded.then_some(0.0)),
        "max_tokens": model.max_tokens,
        "reasoning_effort": model.reasoning_effort,
        "routing": model.routing.as_ref().filter(|_| provider == Provider::OpenRouter),
        "thinking_tokens": model.thinking_tokens.unwrap_or(THINKING_TOKENS),
        "context_window": model.context_window,
        "longest_reply": model.longest_reply,
    }))
}
