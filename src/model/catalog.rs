//! The models that a provider offers, and their prices.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::names::family;
use super::provider::Provider;
use super::quirks::Quirk;
use super::spec::ModelSpec;
use super::wire;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Env;
use crate::types::{Price, PriceTier};

const TIMEOUT: Duration = Duration::from_secs(20);

/// By their addresses. A list is large, and each role's model is looked up in it.
static PRICE_LISTS: Mutex<BTreeMap<String, Arc<[ModelListing]>>> = Mutex::new(BTreeMap::new());

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ModelListing {
    pub id: String,
    /// `None` where it is unknown, or depends on where a router sends the call.
    pub price: Option<Price>,
    pub context_window: Option<u32>,
    pub max_tokens: Option<u32>,
    /// Whether it can be an agent, where the provider says.
    pub tools: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retires: Option<Date>,
    /// OpenRouter drops a temperature that the model does not take, without a word.
    #[serde(skip)]
    ignores_temperature: bool,
}

/// A provider's models, priced as a run would price them.
pub async fn list(endpoint: &Endpoint, env: &Env) -> Result<Vec<ModelListing>> {
    if endpoint.provider == Provider::Embedded {
        let listing = |size| ModelListing {
            id: format!("HuggingFaceTB/SmolLM2-{size}-Instruct"),
            price: Some(Price::FREE),
            context_window: Some(8192),
            tools: Some(false),
            ..ModelListing::default()
        };
        return Ok(["135M", "360M", "1.7B"].map(listing).into());
    }
    let mut listings = fetch(endpoint).await?;
    let known = match endpoint.provider {
        _ if endpoint.is_local() => Arc::default(),
        Provider::OpenRouter => Arc::default(),
        _ => price_list(endpoint, env).await,
    };
    for listing in listings.iter_mut().filter(|listing| listing.price.is_none()) {
        let listed =
            find(&known, endpoint.provider, &listing.id).and_then(|known| known.price.clone());
        let is_free = endpoint.is_local() && endpoint.provider != Provider::OpenRouter;
        listing.price = listed.or(is_free.then_some(Price::FREE));
    }
    Ok(listings)
}

/// Fills in the price and the limits that the user did not give.
pub async fn complete(spec: &mut ModelSpec, env: &Env) {
    // A server on this machine may be a gateway to a hosted model.
    let is_hosted = !spec.endpoint.provider.runs_models_locally()
        && (!spec.endpoint.is_loopback() || spec.has_paid_name());
    let known = if is_hosted { price_list(&spec.endpoint, env).await } else { Arc::default() };
    let listing = find(&known, spec.endpoint.provider, &spec.id).cloned().unwrap_or_default();
    spec.price = spec.price.take().or(listing.price);
    if spec.price.is_none() && spec.endpoint.is_local() {
        spec.price = Some(Price::FREE);
        spec.is_assumed_free = !spec.endpoint.provider.runs_models_locally();
    }
    spec.context_window = spec.context_window.or(listing.context_window);
    (spec.longest_reply, spec.retires) = (listing.max_tokens, listing.retires);
    let is_routed = spec.endpoint.provider == Provider::OpenRouter;
    spec.quirks.add((is_routed && listing.ignores_temperature).then_some(Quirk::NoTemperature));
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
async fn price_list(endpoint: &Endpoint, env: &Env) -> Arc<[ModelListing]> {
    let source = match endpoint.provider {
        Provider::OpenRouter => Ok(endpoint.clone()),
        _ => Endpoint::usual(Provider::OpenRouter, env),
    };
    let Ok(source) = source else { return Arc::default() };
    if let Some(known) = PRICE_LISTS.lock().get(&source.address()) {
        return Arc::clone(known);
    }
    let fetched = Arc::from(fetch(&source).await.unwrap_or_default());
    PRICE_LISTS.lock().insert(source.address(), Arc::clone(&fetched));
    fetched
}

/// OpenRouter writes `claude-haiku-4-5-20251001` as `anthropic/claude-haiku-4.5`.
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
        let base = [":nitro", ":floor", ":exacto"].iter().find_map(|end| id.strip_suffix(end));
        return named(id).or_else(|| named(base?));
    }
    named(&format!("{provider}/{id}")).or_else(|| named(&format!("{provider}/{}", family(id))))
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
    let takes = |parameter: &str| {
        Some(model["supported_parameters"].as_array()?.iter().any(|name| name == parameter))
    };
    Some(ModelListing {
        id: model["id"].as_str()?.to_owned(),
        price: price(&model["pricing"]),
        context_window: number(&model["context_length"]).or(number(&model["max_model_len"])),
        max_tokens: number(&model["top_provider"]["max_completion_tokens"]),
        tools: takes("tools"),
        retires: model["expiration_date"].as_str().and_then(|day| day.get(..10)?.parse().ok()),
        ignores_temperature: takes("temperature") == Some(false),
    })
}

/// An override with no `min_prompt_tokens` holds at some hours of the day. A run may meet those
/// hours, so the dearer price is taken.
fn price(pricing: &Value) -> Option<Price> {
    let mut price = rates(pricing, None)?;
    for listed in wire::items(&pricing["overrides"]) {
        let inherited = price.tiers.last().map_or(&price, |tier| &tier.price);
        let other = rates(listed, Some(inherited))?;
        let above = listed["min_prompt_tokens"].as_u64().unwrap_or(0);
        let usual = price.for_prompt(above + 1);
        if other.input > usual.input || other.output > usual.output {
            price.tiers.push(PriceTier { above, price: other });
        }
    }
    price.tiers.sort_by_key(|tier| tier.above);
    price.is_valid().then_some(price)
}

/// Rates are listed as decimal strings, in dollars a token. A router's are -1.
fn rates(listed: &Value, inherited: Option<&Price>) -> Option<Price> {
    let rate = |name: &str| format!("{}e6", listed[name].as_str()?).parse().ok();
    Some(Price {
        input: rate("prompt").or(inherited.map(|price| price.input))?,
        output: rate("completion").or(inherited.map(|price| price.output))?,
        cached_input: rate("input_cache_read"),
        cache_write: rate("input_cache_write"),
        tiers: Vec::new(),
    })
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
        assert_eq!(found.price, Some(Price::flat(3.0, 15.0)));
        assert_eq!(listings[1].price, None);
    }

    #[test]
    fn a_long_prompt_has_its_tier_and_a_discount_by_the_hour_is_not_counted_on() {
        let overrides = json!([
            {"utc_start": 1630, "utc_end": 30, "prompt": "0.0000005"},
            {"min_prompt_tokens": 100_000, "prompt": "0.000005"},
        ]);
        let listed =
            json!({"prompt": "0.000001", "completion": "0.000002", "overrides": overrides});
        let price = price(&listed).unwrap();
        assert_eq!(price.for_prompt(100_000).input, 1.0);
        assert_eq!(price.for_prompt(100_001), &Price::flat(5.0, 2.0));
    }
}
