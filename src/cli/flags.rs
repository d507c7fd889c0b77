//! Flags that several commands share.

use crate::error::Result;
use crate::ops::EvalOptions;
use crate::types::{Budget, ModelChoice, Price};

#[derive(clap::Args)]
pub struct DomainFlags {
    /// A metaharness.toml, its folder, or a bundled domain [default: ./metaharness.toml, else handbook]
    #[arg(long, value_name = "NAME|PATH")]
    pub domain: Option<String>,
    /// The model that harnesses call, in place of the domain's
    #[arg(long, value_name = "MODEL")]
    pub fixed_model: Option<String>,
    /// Use the native Linux sandbox
    #[arg(long)]
    pub no_docker: bool,
}

impl DomainFlags {
    /// `agents` names the agents' model.
    pub fn options(&self, money: &BudgetFlags, agents: Option<String>) -> EvalOptions {
        EvalOptions {
            domain: self.domain.clone(),
            models: money.choice(agents, self.fixed_model.clone()),
            budget: money.budget.unwrap_or(Budget::Default),
            no_docker: self.no_docker,
            no_cache: false,
        }
    }
}

#[derive(clap::Args)]
pub struct BudgetFlags {
    /// The most to spend on all models together [default: 10, where any model is paid]
    #[arg(long, value_name = "DOLLARS|none", value_parser = budget)]
    pub budget: Option<Budget>,
    /// A model's price, in dollars per million input and output tokens; may be repeated
    #[arg(long, value_name = "MODEL=IN,OUT", value_parser = price)]
    price: Vec<(String, Price)>,
}

impl BudgetFlags {
    pub fn choice(&self, agents: Option<String>, fixed: Option<String>) -> ModelChoice {
        ModelChoice { agents, fixed, prices: self.price.iter().cloned().collect() }
    }
}

/// For scoring harnesses outside a run.
#[derive(clap::Args)]
pub struct EvalFlags {
    #[command(flatten)]
    pub domain: DomainFlags,
    #[command(flatten)]
    money: BudgetFlags,
    /// Reuse no stored reply
    #[arg(long)]
    no_cache: bool,
}

impl EvalFlags {
    pub fn options(&self) -> EvalOptions {
        EvalOptions { no_cache: self.no_cache, ..self.domain.options(&self.money, None) }
    }
}

#[derive(clap::Args)]
pub struct RunName {
    /// The run [default: the latest]
    #[arg(value_name = "RUN")]
    name: Option<String>,
    /// The run, written as for `optimize`
    #[arg(long, value_name = "RUN", conflicts_with = "name")]
    run: Option<String>,
}

impl RunName {
    pub fn get(&self) -> Option<&str> {
        self.name.as_deref().or(self.run.as_deref())
    }
}

#[derive(clap::Args)]
pub struct RunFlag {
    /// The run [default: the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
}

impl RunFlag {
    pub fn get(&self) -> Option<&str> {
        self.run.as_deref()
    }
}

pub fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("write a number, such as 0.8")
}

fn amount(text: &str) -> Option<f64> {
    finite(text.trim().trim_start_matches('$')).ok().filter(|&dollars| dollars >= 0.0)
}

fn budget(text: &str) -> Result<Budget, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Budget::None);
    }
    amount(text).map(Budget::Dollars).ok_or("write dollars, such as 2.50, or `none`")
}

fn price(text: &str) -> Result<(String, Price), &'static str> {
    let parse = || {
        let (model, rates) = text.rsplit_once('=')?;
        let (input, output) = rates.split_once(',')?;
        let price = Price::flat(amount(input)?, amount(output)?);
        Some((model.trim().to_owned(), price))
    };
    parse().ok_or("write MODEL=IN,OUT, such as openai:my-model=0.10,0.40")
}
