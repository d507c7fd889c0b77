//! The flags, the domain file and the variables, resolved once. A flag wins over the file, and the
//! file over a variable. Keys that only the file can set stay in [`DomainFile`].

use super::budget::cap_beside;
use super::file::DomainFile;
use super::roles::ModelRoles;
use crate::error::{Error, Result};
use crate::runtime::Env;
use crate::sandbox::SandboxSettings;
use crate::types::RunOptions;

pub struct Settings {
    pub options: RunOptions,
    pub models: ModelRoles,
    pub sandbox: SandboxSettings,
    /// The cap in dollars, over the models and an outside agent alike.
    pub budget: Option<f64>,
    /// Task runs that each proposer may spend on its drafts.
    pub tries: usize,
}

impl Settings {
    pub async fn for_search(file: &DomainFile, options: RunOptions, env: &Env) -> Result<Self> {
        Self::with(ModelRoles::choose(file, &options, env).await?, file, options, env)
    }

    /// For work that only scores harnesses.
    pub async fn for_scoring(file: &DomainFile, options: RunOptions, env: &Env) -> Result<Self> {
        Self::with(ModelRoles::for_scoring(file, &options.models, env).await?, file, options, env)
    }

    fn with(models: ModelRoles, file: &DomainFile, options: RunOptions, env: &Env) -> Result<Self> {
        let is_unpriced = models.for_harnesses().any(|spec| spec.price.is_none());
        if is_unpriced && file.limits.dollars_per_task.is_some() {
            return Err(Error::Input(
                "limits.dollars_per_task needs the price of each model that harnesses call; pass --price".into(),
            ));
        }
        Ok(Self {
            sandbox: file.sandbox.settings(options.no_docker, env),
            budget: cap_beside(options.budget, models.all(), models.kind.properties().is_paid)?,
            tries: options.tries.unwrap_or(file.proposer.tries),
            models,
            options,
        })
    }
}
