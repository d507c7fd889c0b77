//! Readies an [`Evaluator`]: all that can be refused, before anything is written or spent.

use std::sync::Arc;

use futures::future::try_join_all;

use super::Evaluator;
use super::menu::ModelMenu;
use crate::config::Settings;
use crate::containers::TaskContainers;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{CostMeter, Model, ModelConnection, ModelSpec, ReplyCache};
use crate::runtime::{AppContext, ContentionGuard};
use crate::sandbox::{PythonPackages, Sandbox};
use crate::store::{AttachmentStore, FileTree};
use crate::types::{Attachment, Split};

pub struct EvaluatorBuilder {
    pub domain: Domain,
    pub sandbox: Sandbox,
    containers: Option<TaskContainers>,
    model: Option<Arc<ModelConnection>>,
    menu: Vec<(String, Arc<ModelConnection>)>,
    embedder: Arc<ModelConnection>,
    judges: Vec<Arc<ModelConnection>>,
    attachments: AttachmentStore,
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
            refuse_unmetered_models(&domain, settings)?;
            let sandbox = open_sandbox(&domain, settings, owner, context).await?;
            let connect =
                async |spec: &ModelSpec| ModelConnection::open(spec.clone(), context).await;
            let model = match &settings.models.fixed {
                Some(spec) => Some(connect(spec).await?),
                None => None,
            };
            let mut menu = Vec::new();
            for (key, spec) in &settings.models.menu {
                menu.push((key.clone(), connect(spec).await?));
            }
            let embedder = connect(&ModelSpec::keyless_embedder()?).await?;
            let containers = open_containers(&domain, settings, owner, context).await?;
            let judges = try_join_all(settings.models.judges.iter().map(connect)).await?;
            let packages = PythonPackages::new(domain.config.sandbox.temp, context);
            for code in harnesses {
                packages.of(domain.requirements(code)?, &sandbox).await?;
            }
            let attachments = AttachmentStore::of(&context.project);
            Ok(Self {
                domain,
                sandbox,
                containers,
                model,
                menu,
                embedder,
                judges,
                attachments,
                packages,
            })
        };
        tokio::select! {
            builder = open => builder,
            reason = context.control.stopped() => Err(reason),
        }
    }

    pub fn build(self, cache: ReplyCache, meter: CostMeter) -> Evaluator {
        let Self {
            domain,
            sandbox,
            containers,
            model,
            menu,
            embedder,
            judges,
            attachments,
            packages,
        } = self;
        let metered = |connection| Model::new(connection, &meter);
        let examples = domain.tasks.of(Split::Train).iter();
        Evaluator {
            menu: ModelMenu {
                fixed: model.map(metered),
                others: menu.into_iter().map(|(key, model)| (key, metered(model))).collect(),
                embedder: metered(embedder),
                written_name: domain.config.model.name.clone(),
            },
            judges: judges.into_iter().map(metered).collect(),
            train_files: examples.flat_map(|task| Attachment::all_in(&task.input)).collect(),
            contention: ContentionGuard::default(),
            domain,
            sandbox,
            containers,
            packages,
            cache,
            meter,
            attachments,
        }
    }
}

/// A call that went straight to a model's server would be outside the budget and the figures.
fn refuse_unmetered_models(domain: &Domain, settings: &Settings) -> Result<()> {
    for spec in settings.models.all() {
        let server = spec.endpoint.server();
        let mut allowed = domain.config.sandbox.allow_hosts.iter();
        if let Some(address) = allowed.find(|it| server.iter().any(|server| server.is_same_as(it)))
        {
            return Err(Error::Input(format!(
                "sandbox.allow_hosts names {address}, the server of {}, where calls would not be \
                 metered; remove it, and have the app take its address from OPENAI_BASE_URL or \
                 ANTHROPIC_BASE_URL",
                spec.name
            )));
        }
    }
    Ok(())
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
    let (config, agent) =
        (&domain.config.sandbox, domain.outside_agent(settings.models.fixed.as_ref())?);
    let containers =
        TaskContainers::open(tests, agent, config, &settings.sandbox, owner, context).await?;
    containers.environments.sweep(owner).await?;
    containers.install_packages(&domain.tasks).await.map(|()| Some(containers))
}
