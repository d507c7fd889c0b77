//! `models`: what a provider offers, and at what price.

use serde::Serialize;

use super::Exit;
use super::output::{Output, table};
use crate::error::Result;
use crate::model::catalog::{self, Listing};
use crate::model::{Endpoint, ModelConfig, Provider};
use crate::search::Host;
use crate::store::Price;

#[derive(clap::Args)]
pub struct Args {
    /// Whose models to list
    #[arg(default_value = "openrouter")]
    provider: Provider,
    /// The server, in place of the provider's own
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds that server's key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// Only those that cost nothing
    #[arg(long)]
    free_only: bool,
}

#[derive(Serialize)]
struct Named {
    /// As `--model` takes it.
    name: String,
    #[serde(flatten)]
    listing: Listing,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let config = ModelConfig {
        base_url: args.base_url.clone(),
        api_key_env: args.api_key_env.clone(),
        ..ModelConfig::default()
    };
    let endpoint = Endpoint::new(args.provider, &config, &host.env)?;
    // OpenRouter's list is public.
    if args.provider != Provider::OpenRouter {
        endpoint.require_key(&format!("listing the models of {}", args.provider))?;
    }
    let mut listings = catalog::list(&endpoint, &host.env).await?;
    listings.retain(|listing| !args.free_only || listing.price.is_some_and(Price::is_free));
    listings.sort_by(|one, other| one.id.cmp(&other.id));
    let name =
        |listing: Listing| Named { name: format!("{}:{}", args.provider, listing.id), listing };
    output.print(&listings.into_iter().map(name).collect::<Vec<_>>(), |models| render(models))
}

fn render(models: &[Named]) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("?".to_owned(), |value| value.to_string())
    }
    let row = |Named { name, listing }: &Named| {
        let (input, output) = listing.price.map(|price| (price.input, price.output)).unzip();
        let tools = listing.tools.map(|tools| if tools { "yes" } else { "no" });
        vec![name.clone(), cell(input), cell(output), cell(listing.context_window), cell(tools)]
    };
    match models {
        [] => "No model matches.".to_owned(),
        _ => table(&["model", "$/M in", "$/M out", "context", "tools"], 1, models.iter().map(row)),
    }
}
