//! Gets a domain ready for harnesses to run on, in a search or outside one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::revision;
use crate::brake::Brake;
use crate::domain::Domain;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::evaluate::{Bench, Contention, Packages, Workshop};
use crate::hash;
use crate::model::{Cache, Caps, Connection, Ledger, Meter, Model, Spec};
use crate::sandbox::Sandbox;
use crate::store::{Code, Events, Manifest, Run, looks};

/// What the command line lends to all work.
pub struct Host {
    pub env: Env,
    pub events: Events,
    pub brake: Brake,
}

impl Host {
    pub fn meter(&self, ledger: Ledger) -> Meter {
        Meter { ledger: Arc::new(ledger), brake: self.brake.clone(), events: self.events.clone() }
    }
}

/// A bench without its books: all that can be refused before anything is written.
pub struct Rig {
    pub domain: Domain,
    pub sandbox: Sandbox,
    workshop: Option<Workshop>,
    model: Option<Arc<Connection>>,
    judges: Vec<Arc<Connection>>,
    packages: Packages,
}

impl Rig {
    /// `owner` labels the containers; those left under that label are removed.
    pub async fn open(
        domain: Domain,
        fixed: Option<Spec>,
        no_docker: bool,
        owner: &str,
        host: &Host,
    ) -> Result<Self> {
        if domain.config.limits.dollars_per_task.is_some()
            && fixed.as_ref().is_some_and(|spec| spec.price.is_none())
        {
            return Err(Error::Input(
                "limits.dollars_per_task needs the fixed model's price; pass --price".into(),
            ));
        }
        let open = async {
            let settings = domain.config.sandbox.settings(no_docker, &host.env);
            let sandbox = Sandbox::open(&settings, owner, &|text| host.events.notice(text)).await?;
            if sandbox.description().has_network && !domain.config.sandbox.allow_network {
                return Err(Error::Input(
                    "this cluster does not enforce the NetworkPolicy, so a harness could reach the network; \
                     apply deploy/kubernetes.yaml under a network plugin that enforces it, or if harnesses \
                     may have a network, set sandbox.allow_network = true"
                        .into(),
                ));
            }
            sandbox.sweep(owner).await?;
            let model = match fixed {
                Some(spec) => Some(Connection::open(spec, &host.events).await?),
                None => None,
            };
            let packages = Packages::new(domain.config.sandbox.temp, &host.events);
            let workshop = Workshop::open(&domain, &settings, &sandbox, &host.events).await?;
            if let Some(workshop) = &workshop {
                workshop.environments.sweep(owner).await?;
            }
            Ok(Self { domain, sandbox, workshop, model, judges: Vec::new(), packages })
        };
        tokio::select! {
            rig = open => rig,
            reason = host.brake.stopped() => Err(reason),
        }
    }

    /// Readies the judges that the evaluator asks for.
    pub async fn judged_by(mut self, judges: &[Spec], host: &Host) -> Result<Self> {
        for judge in judges {
            self.judges.push(Connection::open(judge.clone(), &host.events).await?);
        }
        Ok(self)
    }

    /// Installs what these harnesses require.
    pub async fn supply(&self, harnesses: impl Iterator<Item = &Code>, host: &Host) -> Result<()> {
        for code in harnesses {
            tokio::select! {
                packages = self.packages.of(code, &self.sandbox) => drop(packages?),
                reason = host.brake.stopped() => return Err(reason),
            }
        }
        Ok(())
    }

    pub fn bench(self, cache: Cache, meter: Meter) -> Bench {
        let Self { domain, sandbox, workshop, model, judges, packages } = self;
        let metered = |connection| Model::new(connection, &meter);
        let (model, judges) = (model.map(metered), judges.into_iter().map(metered).collect());
        Bench {
            domain,
            sandbox,
            workshop,
            model,
            judges,
            packages,
            cache,
            meter,
            contention: Contention::default(),
        }
    }

    /// A bench that books to a run's ledger, and logs to its events.
    pub(super) fn bench_for(self, run: &Run, manifest: &Manifest, host: &Host) -> Result<Bench> {
        host.events.keep_in(&run.events_path())?;
        let caps = Caps { dollars: manifest.budget, task_runs: manifest.settings.max_task_runs };
        let cache = match manifest.settings.no_cache {
            true => Cache::private(run.sealed_path().join("cache")),
            false => Cache::shared()?,
        };
        looks::register(manifest.test_hash(), self.domain.tasks.test_fingerprints())?;
        Ok(self.bench(
            cache.pinned_by(run.served_path()),
            host.meter(Ledger::open(&run.ledger_path(), caps)?),
        ))
    }
}

/// All that a score depends on, by the name that a refusal uses.
pub(super) fn hashes(domain: &Domain, fixed: Option<&Spec>) -> BTreeMap<String, String> {
    let mut hashes = domain.hashes();
    let identity = fixed.map(Spec::identity).unwrap_or_default();
    hashes.insert("fixed model".to_owned(), hash::of_json(&identity));
    hashes
}

/// Scores from before and after a change must never be compared.
pub(super) fn refuse_changes(
    run: &Run,
    manifest: &Manifest,
    domain: &Domain,
    fixed: Option<&Spec>,
) -> Result<()> {
    let now = hashes(domain, fixed);
    let changed = manifest.hashes.iter().filter(|&(name, was)| now.get(name) != Some(was));
    let describe = |(name, _): (&String, _)| match name.as_str() {
        "fixed model" => {
            format!("the fixed model or its sampling (it was {})", manifest.model["name"])
        }
        name => format!("the {name}"),
    };
    let mut changed: Vec<_> = changed.map(describe).collect();
    let price = fixed.and_then(|spec| spec.price).map(|it| (it.input, it.output));
    let old_price = manifest.price.map(|it| (it.input, it.output));
    if let Some((input, output)) =
        old_price.filter(|_| old_price != price && manifest.weighs("dollars"))
    {
        changed.push(format!(
            "the fixed model's price (it was {input},{output}, which --price can keep)"
        ));
    }
    if changed.is_empty() {
        return revision::refuse_stale_scores(run, manifest, domain);
    }
    Err(Error::Input(format!(
        "run `{0}` cannot go on, because its scores would not be comparable. Changed: {1}. \
         Undo that, or start a new run from its frontier with `metaharness optimize --from {0}`",
        run.name(),
        changed.join("; ")
    )))
}
