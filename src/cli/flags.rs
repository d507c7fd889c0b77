//! Flags that several commands share.

use std::num::NonZeroU8;

use super::pick;
use crate::domain::{self, Domain};
use crate::error::Result;
use crate::search::{Entrant, Host, Terms, Trial};
use crate::store::{Budget, DomainSource, Events, ModelChoice, Price, Run};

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
    pub fn locate(&self, events: &Events) -> Result<DomainSource> {
        let source = domain::locate(self.domain.as_deref())?;
        if let (None, DomainSource::Bundled(name)) = (&self.domain, &source) {
            events.notice(format!(
                "There is no {} here, so this is a demonstration, on the bundled `{name}` domain. \
                 For a job of your own, run `metaharness init FILE`.",
                domain::DOMAIN_FILE
            ));
        }
        Ok(source)
    }
}

#[derive(clap::Args)]
pub struct MoneyFlags {
    /// The most to spend on all models together [default: 10, where any model is paid]
    #[arg(long, value_name = "DOLLARS|none", value_parser = budget)]
    pub budget: Option<Budget>,
    /// A model's price, in dollars per million input and output tokens; may be repeated
    #[arg(long, value_name = "MODEL=IN,OUT", value_parser = price)]
    price: Vec<(String, Price)>,
}

impl MoneyFlags {
    pub fn budget(&self) -> Budget {
        self.budget.unwrap_or(Budget::Default)
    }

    pub fn choice(&self, agents: Option<String>, fixed: Option<String>) -> ModelChoice {
        ModelChoice { agents, fixed, prices: self.price.iter().cloned().collect() }
    }
}

/// For scoring harnesses outside a run.
#[derive(clap::Args)]
pub struct TrialFlags {
    #[command(flatten)]
    pub domain: DomainFlags,
    #[command(flatten)]
    money: MoneyFlags,
    /// Reuse no stored reply
    #[arg(long)]
    no_cache: bool,
}

impl TrialFlags {
    pub fn terms(&self) -> Terms {
        Terms {
            models: self.money.choice(None, self.domain.fixed_model.clone()),
            budget: self.money.budget(),
            no_docker: self.domain.no_docker,
            no_cache: self.no_cache,
        }
    }

    /// A trial of the harnesses that `names` stand for.
    pub async fn open(
        &self,
        names: &[String],
        repeats: Option<NonZeroU8>,
        host: &Host,
    ) -> Result<Trial> {
        let domain = Domain::repeated(&self.domain.locate(&host.events)?, repeats)?;
        let entrant =
            |name: &String| Ok(Entrant { name: name.clone(), code: pick::harness(name, &domain)? });
        let entrants = names.iter().map(entrant).collect::<Result<_>>()?;
        Trial::open(domain, entrants, &self.terms(), host).await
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
    pub fn find(&self) -> Result<Run> {
        Run::find(self.name.as_deref().or(self.run.as_deref()))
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
        let price = Price { input: amount(input)?, output: amount(output)?, cached_input: None };
        Some((model.trim().to_owned(), price))
    };
    parse().ok_or("write MODEL=IN,OUT, such as openai:my-model=0.10,0.40")
}
