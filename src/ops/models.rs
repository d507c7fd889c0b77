//! `models`: what a provider offers, and at what price.

use serde::Serialize;

use crate::error::Result;
use crate::model::catalog::{self, ModelListing};
use crate::model::{Endpoint, ModelConfig, Provider};
use crate::runtime::AppContext;
use crate::types::Price;

#[derive(Serialize)]
pub struct NamedModel {
    /// As `--model` takes it.
    pub name: String,
    #[serde(flatten)]
    pub listing: ModelListing,
}

/// `server` may give a `base_url`, and the variable that holds its key.
pub async fn list_models(
    context: &AppContext,
    provider: Provider,
    server: &ModelConfig,
    free_only: bool,
) -> Result<Vec<NamedModel>> {
    let endpoint = Endpoint::new(provider, server, &context.env)?;
    // OpenRouter's list is public.
    if provider != Provider::OpenRouter {
        endpoint.require_key(&format!("listing the models of {provider}"))?;
    }
    let mut listings = catalog::list(&endpoint, &context.env).await?;
    listings.retain(|listing| !free_only || listing.price.as_ref().is_some_and(Price::is_free));
    listings.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(listings
        .into_iter()
        .map(|listing| NamedModel { name: format!("{provider}:{}", listing.id), listing })
        .collect())
}
