//! Which model plays which role: the fixed model and the rest of the menu, the judges and the three agents.

use std::collections::BTreeMap;

use super::file::DomainFile;
use crate::error::{Error, Result};
use crate::model::{ModelConfig, ModelSpec, Provider, catalog};
use crate::runtime::Env;
use crate::types::{AgentModels, ModelChoice, ProposerKind, RunOptions};

#[derive(Clone)]
pub struct ModelRoles {
    pub fixed: Option<ModelSpec>,
    /// `[models]`.
    pub menu: BTreeMap<String, ModelSpec>,
    pub kind: ProposerKind,
    pub proposer: Option<ModelSpec>,
    pub reviewer: Option<ModelSpec>,
    pub adjudicator: Option<ModelSpec>,
    pub judges: Vec<ModelSpec>,
}

impl ModelRoles {
    pub async fn choose(config: &DomainFile, options: &RunOptions, env: &Env) -> Result<Self> {
        let choice = &options.models;
        let for_scoring = Self::for_scoring(config, choice, env).await?;
        let [proposer, reviewer, adjudicator] = Self::agents(config, choice, env);
        let kind = options.proposer.or(config.proposer.kind).unwrap_or(match &proposer.name {
            _ if !config.proposer.command.is_empty() => ProposerKind::Command,
            Some(_) => ProposerKind::Agent,
            None => ProposerKind::Tuner,
        });
        let proposer = match kind.properties().is_our_agent {
            true => Self::agent(proposer, choice, env).await?,
            false => None,
        };
        let unless = |is_off, model| if is_off { ModelConfig::default() } else { model };
        let reviewer = Self::agent(unless(options.no_review, reviewer), choice, env).await?;
        let adjudicator =
            Self::agent(unless(options.no_adjudicator, adjudicator), choice, env).await?;
        Ok(Self { kind, proposer, reviewer, adjudicator, ..for_scoring })
    }

    /// Only those that scores depend on. No agent's model is looked up, so none needs a key.
    pub async fn for_scoring(config: &DomainFile, choice: &ModelChoice, env: &Env) -> Result<Self> {
        let (fixed, mut menu) = (Self::fixed(config, choice, env).await?, BTreeMap::new());
        for (key, model) in &config.models {
            let spec = steady(Self::priced(model.clone(), choice, env).await?)?;
            menu.extend(spec.map(|spec| (key.clone(), spec)));
        }
        Ok(Self {
            fixed,
            menu,
            judges: Self::judges(config, choice, env).await?,
            kind: ProposerKind::Tuner,
            proposer: None,
            reviewer: None,
            adjudicator: None,
        })
    }

    async fn judges(
        config: &DomainFile,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Vec<ModelSpec>> {
        let mut judges = Vec::new();
        for model in config.evaluator.judge.iter().flat_map(|rubric| &rubric.models) {
            judges.extend(steady(Self::priced(model.clone(), choice, env).await?)?);
        }
        Ok(judges)
    }

    /// The model that harnesses call, if the domain has one.
    pub async fn fixed(
        config: &DomainFile,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Option<ModelSpec>> {
        let model = flagged(config.model.clone(), choice.fixed.as_deref());
        steady(Self::priced(model, choice, env).await?)
    }

    /// The model that `config` names, with its price where one can be found.
    pub async fn priced(
        config: ModelConfig,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Option<ModelSpec>> {
        let Some(mut spec) = ModelSpec::resolve(config, &choice.prices, env)? else {
            return Ok(None);
        };
        catalog::complete(&mut spec, env).await;
        Ok(Some(spec))
    }

    /// The model that `config` names, if it can be an agent.
    pub async fn agent(
        config: ModelConfig,
        choice: &ModelChoice,
        env: &Env,
    ) -> Result<Option<ModelSpec>> {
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
    pub fn agents(config: &DomainFile, choice: &ModelChoice, env: &Env) -> [ModelConfig; 3] {
        let mut proposer = config.proposer.model.clone();
        proposer.name = proposer.name.or_else(|| env.get("OPENROUTER_MODEL"));
        let [reviewer, adjudicator] = [&config.reviewer.model, &config.adjudicator.model]
            .map(|config| config.clone().or(&proposer));
        [proposer, reviewer, adjudicator].map(|model| flagged(model, choice.agents.as_deref()))
    }

    /// Who does the agents' work, in a sentence or two.
    pub fn describe(&self) -> String {
        let part = |spec: &Option<ModelSpec>, otherwise: &str| {
            spec.as_ref().map_or(otherwise.to_owned(), |spec| spec.name.clone())
        };
        let proposer = part(&self.proposer, self.kind.properties().description);
        let parts = format!(
            "Proposer: {proposer}. Review: {}. Adjudication: {}.",
            part(&self.reviewer, "the checks alone"),
            part(&self.adjudicator, "by the numbers"),
        );
        match (self.kind, &self.reviewer) {
            (ProposerKind::Tuner, None) => {
                format!("{parts} Pass --model to let an LLM rewrite the code.")
            }
            _ => parts,
        }
    }

    /// As a run records them.
    pub fn agent_names(&self) -> AgentModels {
        let name = |spec: &Option<ModelSpec>| spec.as_ref().map(|spec| spec.name.clone());
        AgentModels {
            kind: self.kind,
            proposer: name(&self.proposer),
            reviewer: name(&self.reviewer),
            adjudicator: name(&self.adjudicator),
        }
    }

    pub fn for_harnesses(&self) -> impl Iterator<Item = &ModelSpec> {
        self.fixed.iter().chain(self.menu.values())
    }

    pub fn all(&self) -> impl Iterator<Item = &ModelSpec> {
        let agents = [&self.proposer, &self.reviewer, &self.adjudicator].into_iter().flatten();
        self.for_harnesses().chain(agents).chain(&self.judges)
    }
}

/// For a model that scores depend on.
fn steady(spec: Option<ModelSpec>) -> Result<Option<ModelSpec>> {
    match spec {
        Some(spec) if spec.is_router() => Err(Error::Input(format!(
            "{} is a router: it may pick a different model for each call, so scores could not \
             be compared. Name one model in its place; `metaharness models` lists them",
            spec.name
        ))),
        spec => Ok(spec),
    }
}

fn flagged(config: ModelConfig, flag: Option<&str>) -> ModelConfig {
    match flag {
        Some(name) => config.renamed(name),
        None => config,
    }
}
