//! The models that a provider offers, and their prices.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::spec::{Endpoint, ModelSpec, Provider};
use super::wire;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Env;
use crate::types::Price;

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelListing {
    pub id: String,
    /// `None` where it is unknown, or depends on where a router sends the call.
    pub price: Option<Price>,
    pub context_window: Option<u32>,
    pub max_tokens: Option<u32>,
    /// Whether it can be an agent, where the provider says.
    pub tools: Option<bool>,
}

/// A provider's models, priced as a run would price them.
pub async fn list(endpoint: &Endpoint, env: &Env) -> Result<Vec<ModelListing>> {
    if endpoint.provider == Provider::Embedded {
        let id = |size| format!("HuggingFaceTB/SmolLM2-{size}-Instruct");
        let (price, context_window, tools) = (Some(Price::FREE), Some(8192), Some(false));
        let listing =
            |size| ModelListing { id: id(size), price, context_window, max_tokens: None, tools };
        return Ok(["135M", "360M", "1.7B"].map(listing).into());
    }
    let mut listings = fetch(endpoint).await?;
    let known = match endpoint.provider {
        Provider::OpenRouter => Vec::new(),
        _ => price_list(endpoint, env).await,
    };
    for listing in listings.iter_mut().filter(|listing| listing.price.is_none()) {
        let listed = find(&known, endpoint.provider, &listing.id).and_then(|known| known.price);
        let is_free = endpoint.is_local() && endpoint.provider != Provider::OpenRouter;
        listing.price = listed.or(is_free.then_some(Price::FREE));
    }
    Ok(listings)
}

/// Fills in the price and the limits that the user did not give.
pub async fn complete(spec: &mut ModelSpec, env: &Env) {
    if spec.price.is_some() {
        return;
    }
    let known = price_list(&spec.endpoint, env).await;
    let listing = find(&known, spec.endpoint.provider, &spec.id);
    let listed = listing.and_then(|listing| listing.price);
    spec.price = listed.or(spec.endpoint.is_local().then_some(Price::FREE));
    spec.is_assumed_free = spec.price != listed && !spec.endpoint.provider.runs_models_locally();
    spec.context_window =
        spec.context_window.or(listing.and_then(|listing| listing.context_window));
    spec.longest_reply = listing.and_then(|listing| listing.max_tokens);
}

/// `name@digest` for a model of Ollama's, where `ollama pull` changes the weights under a name.
pub(super) async fn digest(spec: &ModelSpec) -> Option<String> {
    let asked =
        (spec.endpoint.provider == Provider::Ollama).then(|| get(&spec.endpoint, "../api/tags"));
    let tags = asked?.await.ok()?;
    let names = [spec.id.clone(), format!("{}:latest", spec.id)];
    let model = wire::items(&tags["models"])
        .find(|listed| names.iter().any(|name| listed["name"] == *name))?;
    Some(format!("{}@{}", spec.id, model["digest"].as_str()?.get(..12)?))
}

/// What is left of the key's own spending limit, if it has one. Only OpenRouter says.
pub async fn credit_left(endpoint: &Endpoint) -> Option<f64> {
    let asked = endpoint.provider == Provider::OpenRouter && endpoint.key.is_some();
    asked.then(|| get(endpoint, "key"))?.await.ok()?["data"]["limit_remaining"].as_f64()
}

/// OpenRouter's list, which also prices OpenAI's and Anthropic's models. If it
/// cannot be had, the price stays unknown, and the budget says what to do.
async fn price_list(endpoint: &Endpoint, env: &Env) -> Vec<ModelListing> {
    let source = match endpoint.provider {
        Provider::OpenRouter => Some(endpoint.clone()),
        _ if endpoint.is_local() => None,
        _ => Endpoint::usual(Provider::OpenRouter, env).ok(),
    };
    match source {
        Some(source) => fetch(&source).await.unwrap_or_default(),
        None => Vec::new(),
    }
}

/// OpenRouter writes `claude-sonnet-4-5-20250929` as `anthropic/claude-sonnet-4.5`.
fn find<'a>(
    listings: &'a [ModelListing],
    provider: Provider,
    id: &str,
) -> Option<&'a ModelListing> {
    let named = |name: &str| {
        listings.iter().find(|listing| listing.id.replace('.', "-") == name.replace('.', "-"))
    };
    if provider == Provider::OpenRouter {
        // Suffixes that only choose among hosts are not listed.
        return named(id)
            .or_else(|| named(id.strip_suffix(":nitro").or(id.strip_suffix(":floor"))?));
    }
    let undated = id.rfind("-20").map_or(id, |date| &id[..date]);
    named(&format!("{provider}/{id}")).or_else(|| named(&format!("{provider}/{undated}")))
}

async fn fetch(endpoint: &Endpoint) -> Result<Vec<ModelListing>> {
    let body = get(endpoint, "models").await?;
    Ok(wire::items(&body["data"]).filter_map(listing).collect())
}

async fn get(endpoint: &Endpoint, path: &str) -> Result<Value> {
    let failed = format!("cannot get {}/{path}", endpoint.address());
    let mut url = endpoint.url(path);
    if endpoint.provider == Provider::Anthropic {
        url.set_query(Some("limit=1000"));
    }
    let request = wire::client(endpoint)?.get(url).timeout(TIMEOUT);
    let response = request.send().await.map_err(reqwest::Error::without_url).or_fault(&failed)?;
    if !response.status().is_success() {
        return Err(Error::Fault(format!(
            "{failed}: HTTP {}; check the address and the key",
            response.status()
        )));
    }
    response.json().await.or_fault(&failed)
}

fn listing(model: &Value) -> Option<ModelListing> {
    let number = |value: &Value| value.as_u64().and_then(|number| u32::try_from(number).ok());
    let parameters = model["supported_parameters"].as_array();
    Some(ModelListing {
        id: model["id"].as_str()?.to_owned(),
        price: price(&model["pricing"]),
        context_window: number(&model["context_length"]).or(number(&model["max_model_len"])),
        max_tokens: number(&model["top_provider"]["max_completion_tokens"]),
        tools: parameters.map(|parameters| parameters.iter().any(|name| name == "tools")),
    })
}

/// Rates are listed as decimal strings, in dollars a token. A router's are -1.
fn price(pricing: &Value) -> Option<Price> {
    let rate = |name: &str| format!("{}e6", pricing[name].as_str()?).parse().ok();
    let price = Price {
        input: rate("prompt")?,
        output: rate("completion")?,
        cached_input: rate("input_cache_read"),
    };
    price.is_valid().then_some(price)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dated_name_finds_its_price_and_a_router_has_none() {
        let pricing = json!({"prompt": "0.000003", "completion": "0.000015", "overrides": [{}]});
        let listed = [
            json!({"id": "anthropic/claude-sonnet-4.5", "pricing": pricing}),
            json!({"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}}),
        ];
        let listings: Vec<_> = listed.iter().filter_map(listing).collect();
        let found = find(&listings, Provider::Anthropic, "claude-sonnet-4-5-20250929").unwrap();
        assert_eq!(found.price, Some(Price { input: 3.0, output: 15.0, cached_input: None }));
        assert_eq!(listings[1].price, None);
    }
}
