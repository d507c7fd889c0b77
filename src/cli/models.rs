//! `models`: what a provider offers, and at what price.

use super::exit::Exit;
use super::output::{Output, table};
use crate::error::Result;
use crate::model::{ModelConfig, Provider};
use crate::ops::{self, NamedModel};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct ModelsArgs {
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

pub async fn run(args: ModelsArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let ModelsArgs { provider, base_url, api_key_env, free_only } = args;
    let server = ModelConfig { base_url, api_key_env, ..ModelConfig::default() };
    output.print(&ops::list_models(context, provider, &server, free_only).await?, |models| {
        render(models)
    })
}

fn render(models: &[NamedModel]) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("?".to_owned(), |value| value.to_string())
    }
    let row = |NamedModel { name, listing }: &NamedModel| {
        let (input, output) =
            listing.price.as_ref().map(|price| (price.input, price.output)).unzip();
        let tools = listing.tools.map(|tools| if tools { "yes" } else { "no" });
        vec![name.clone(), cell(input), cell(output), cell(listing.context_window), cell(tools)]
    };
    match models {
        [] => "No model matches.".to_owned(),
        _ => table(&["model", "$/M in", "$/M out", "context", "tools"], 1, models.iter().map(row)),
    }
}
