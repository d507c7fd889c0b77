//! Readies an [`Evaluator`]: all that can be refused, before anything is written or spent.

use std::sync::Arc;

use futures::future::try_join_all;

use super::Evaluator;
use crate::config::Settings;
use crate::containers::TaskContainers;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{CostMeter, Model, ModelConnection, ModelSpec, ReplyCache};
use crate::runtime::{AppContext, ContentionGuard};
use crate::sandbox::{PythonPackages, Sandbox};
use crate::store::FileTree;

pub struct EvaluatorBuilder {
    pub domain: Domain,
    pub sandbox: Sandbox,
    containers: Option<TaskContainers>,
    model: Option<Arc<ModelConnection>>,
    judges: Vec<Arc<ModelConnection>>,
    packages: PythonPackages,
}

impl EvaluatorBuilder {
    /// Also installs what `harnesses` require. `owner` labels the containers, and those that were
    /// left under that label are removed.
    pub async fn open(
        domain: Domain,
        settings: &Settings,
        harnesses: impl Iterator<Item = &FileTree>,
        owner: &str,
        context: &AppContext,
    ) -> Result<Self> {
        let open = async {
            let sandbox = open_sandbox(&domain, settings, owner, context).await?;
            let connect =
                async |spec: &ModelSpec| ModelConnection::open(spec.clone(), context).await;
            let model = match &settings.models.fixed {
                Some(spec) => Some(connect(spec).await?),
                None => None,
            };
            let containers = open_containers(&domain, settings, owner, context).await?;
            let judges = try_join_all(settings.models.judges.iter().map(connect)).await?;
            let packages = PythonPackages::new(domain.config.sandbox.temp, context);
            for code in harnesses {
                packages.of(code, &sandbox).await?;
            }
            Ok(Self { domain, sandbox, containers, model, judges, packages })
        };
        tokio::select! {
            builder = open => builder,
            reason = context.control.stopped() => Err(reason),
        }
    }

    pub fn build(self, cache: ReplyCache, meter: CostMeter) -> Evaluator {
        let Self { domain, sandbox, containers, model, judges, packages } = self;
        let metered = |connection| Model::new(connection, &meter);
        let (model, judges) = (model.map(metered), judges.into_iter().map(metered).collect());
        let contention = ContentionGuard::default();
        Evaluator { domain, sandbox, containers, model, judges, packages, cache, meter, contention }
    }
}

async fn open_sandbox(
    domain: &Domain,
    settings: &Settings,
    owner: &str,
    context: &AppContext,
) -> Result<Sandbox> {
    let sandbox =
        Sandbox::open(&settings.sandbox, owner, &|text| context.events.notice(text)).await?;
    if sandbox.description().has_network && !domain.config.sandbox.allow_network {
        return Err(Error::Input(
            "this cluster does not enforce the NetworkPolicy, so a harness could reach the network; \
             apply deploy/kubernetes.yaml under a network plugin that enforces it, or if harnesses \
             may have a network, set sandbox.allow_network = true"
                .into(),
        ));
    }
    sandbox.sweep(owner).await.map(|_| sandbox)
}

async fn open_containers(
    domain: &Domain,
    settings: &Settings,
    owner: &str,
    context: &AppContext,
) -> Result<Option<TaskContainers>> {
    let Some(tests) = domain.scorer.environment() else { return Ok(None) };
    let config = &domain.config.sandbox;
    let containers =
        TaskContainers::open(tests, &domain.tasks, config, &settings.sandbox, owner, context)
            .await?;
    containers.environments.sweep(owner).await.map(|_| Some(containers))
}
