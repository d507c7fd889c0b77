//! Which model plays which part, and what they may spend between them.

use crate::domain::Config;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::model::{ModelConfig, Provider, Spec, catalog};
use crate::store::{Budget, ModelChoice, Options, ProposerKind};

/// In dollars, where any model is paid.
pub const DEFAULT_BUDGET: f64 = 10.0;

#[derive(Clone)]
pub struct Cast {
    pub fixed: Option<Spec>,
    pub kind: ProposerKind,
    pub proposer: Option<Spec>,
    pub reviewer: Option<Spec>,
    pub adjudicator: Option<Spec>,
    pub judges: Vec<Spec>,
}

impl Cast {
    pub async fn choose(config: &Config, options: &Options, env: &Env) -> Result<Self> {
        let choice = &options.models;
        let fixed = Self::fixed(config, choice, env).await?;
        let [proposer, reviewer, adjudicator] = Self::agents(config, choice, env);
        let kind = options.proposer.or(config.proposer.kind).unwrap_or(match &proposer.name {
            _ if !config.proposer.command.is_empty() => ProposerKind::Command,
            Some(_) => ProposerKind::Agent,
            None => ProposerKind::Tuner,
        });
        let proposer = match kind {
            ProposerKind::Agent => {
                Some(Self::agent(proposer, choice, env).await?.ok_or_else(no_model)?)
            }
            _ => None,
        };
        let unless = |is_off, model| if is_off { ModelConfig::default() } else { model };
        let reviewer = Self::agent(unless(options.no_review, reviewer), choice, env).await?;
        let adjudicator =
            Self::agent(unless(options.no_adjudicator, adjudicator), choice, env).await?;
        let judges = Self::judges(config, choice, env).await?;
        Ok(Self { fixed, kind, proposer, reviewer, adjudicator, judges })
    }

    pub async fn judges(config: &Config, choice: &ModelChoice, env: &Env) -> Result<Vec<Spec>> {
        let mut judges = Vec::new();
        for model in config.evaluator.judge.iter().flat_map(|rubric| &rubric.models) {
            judges.extend(steady(Self::priced(model.clone(), choice, env).await?)?);
        }
        Ok(judges)
    }

    /// The model that harnesses call, if the domain has one.
    pub async fn fixed(config: &Config, choice: &ModelChoice, env: &Env) -> Result<Option<Spec>> {
        let model = flagged(config.model.clone(), choice.fixed.as_deref());
        steady(Self::priced(model, choice, env).await?)
    }

    /// The model that `config` names, with its price where one can be found.
    pub async fn priced(
        config: ModelConfig,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Option<Spec>> {
        let Some(mut spec) = Spec::resolve(config, &choice.prices, env)? else { return Ok(None) };
        catalog::complete(&mut spec, env).await;
        Ok(Some(spec))
    }

    /// The model that `config` names, if it can be an agent.
    pub async fn agent(
        config: ModelConfig,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Option<Spec>> {
        match Self::priced(config, choice, env).await? {
            Some(spec) if spec.endpoint.provider == Provider::Embedded => {
                Err(Error::Input(format!(
                    "{} is too small to be an agent; pass it as --fixed-model, and give --model a \
             stronger one or leave it out",
                    spec.name
                )))
            }
            spec => Ok(spec),
        }
    }

    /// The proposer's, the reviewer's and the adjudicator's settings.
    pub fn agents(config: &Config, choice: &ModelChoice, env: &Env) -> [ModelConfig; 3] {
        let mut proposer = config.proposer.model.clone();
        proposer.name = proposer.name.or_else(|| env.get("OPENROUTER_MODEL"));
        let [reviewer, adjudicator] =
            [&config.reviewer.model, &config.adjudicator.model].map(|it| it.clone().or(&proposer));
        [proposer, reviewer, adjudicator].map(|model| flagged(model, choice.agents.as_deref()))
    }

    /// Who does the agents' work, in a sentence or two.
    pub fn describe(&self) -> String {
        let part = |spec: &Option<Spec>, otherwise: &str| {
            spec.as_ref().map_or(otherwise.to_owned(), |spec| spec.name.clone())
        };
        let proposer = match self.kind {
            ProposerKind::Command => "your command".to_owned(),
            ProposerKind::Claude => "Claude Code".to_owned(),
            ProposerKind::Codex => "Codex".to_owned(),
            ProposerKind::Manual => "you".to_owned(),
            ProposerKind::Calibration => "known changes to the first seed".to_owned(),
            ProposerKind::Agent | ProposerKind::Tuner => {
                part(&self.proposer, "the tuner, which only varies the seeds' knobs")
            }
        };
        let parts = format!(
            "Proposer: {proposer}. Review: {}. Adjudication: {}.",
            part(&self.reviewer, "the checks alone"),
            part(&self.adjudicator, "by the numbers"),
        );
        match (self.kind, &self.reviewer) {
            (ProposerKind::Tuner, None) => {
                format!("{parts} No agents' model is named; pass --model to have new code written.")
            }
            _ => parts,
        }
    }

    /// The cap in dollars, over the models and an outside agent alike.
    pub fn cap(&self, budget: Budget, config: &Config) -> Result<Option<f64>> {
        match (self.kind, budget) {
            (ProposerKind::Codex, Budget::Default | Budget::Dollars(_)) if config.proposer.price.is_none() => Err(Error::Input(
                "codex reports tokens but no cost, so no budget could be kept; set proposer.price = \
                 { input = .., output = .. } in dollars per million tokens, or pass `--budget none`".into(),
            )),
            (kind, _) => cap_beside(budget, self.all(), matches!(kind, ProposerKind::Claude | ProposerKind::Codex)),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Spec> {
        [&self.fixed, &self.proposer, &self.reviewer, &self.adjudicator]
            .into_iter()
            .flatten()
            .chain(&self.judges)
    }
}

/// For a model that scores depend on.
fn steady(spec: Option<Spec>) -> Result<Option<Spec>> {
    match spec {
        Some(spec) if spec.is_router() => Err(Error::Input(format!(
            "{} is a router: it may pick a different model for each call, so scores could not \
             be compared. Name one model in its place; `metaharness models` lists them",
            spec.name
        ))),
        spec => Ok(spec),
    }
}

/// The cap in dollars. One that could not be enforced is refused.
///
/// A model on this machine may be a gateway to a paid one. Under a budget that was asked for, it
/// passes as free only if it has no paid model's name, and another model explains that budget.
pub fn cap<'a>(budget: Budget, models: impl IntoIterator<Item = &'a Spec>) -> Result<Option<f64>> {
    cap_beside(budget, models, false)
}

/// `has_paid_program` says that the proposer's program costs money too.
fn cap_beside<'a>(
    budget: Budget,
    models: impl IntoIterator<Item = &'a Spec>,
    has_paid_program: bool,
) -> Result<Option<f64>> {
    let models: Vec<_> = models.into_iter().filter(|_| budget != Budget::None).collect();
    let is_paid =
        has_paid_program || models.iter().any(|it| it.price.is_some_and(|price| !price.is_free()));
    for spec in models {
        let is_doubtful = spec.is_assumed_free && (!is_paid || spec.has_paid_name());
        if spec.price.is_none() || is_doubtful && budget != Budget::Default {
            return Err(Error::Input(format!(
                "the price of {0} is unknown, so no budget could be kept; give it in dollars per \
                 million tokens with `--price {0}=IN,OUT` (0,0 if it is free), or pass `--budget none`",
                spec.name
            )));
        }
    }
    Ok(match budget {
        Budget::Default => is_paid.then_some(DEFAULT_BUDGET),
        Budget::None => None,
        Budget::Dollars(dollars) => Some(dollars),
    })
}

fn flagged(config: ModelConfig, flag: Option<&str>) -> ModelConfig {
    match flag {
        Some(name) => config.renamed(name),
        None => config,
    }
}

fn no_model() -> Error {
    Error::Input(
        "a proposer of kind \"agent\" needs a model; pass --model, set proposer.model in the \
         domain file, or set OPENROUTER_MODEL"
            .into(),
    )
}
