//! Starts or resumes a run. Whatever can be refused is refused before a new
//! run's folder exists, and before an old run's is changed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::inherit::Inheritance;
use super::operator::Operator;
use super::propose::{Instructions, Proposer};
use super::{Cast, Host, Rig, Search, caveats, reserve, rig, seeds};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{Connection, Meter, Model, Spec};
use crate::store::{
    DomainSource, Event, FORMAT_VERSION, Manifest, Options, ProposerKind, Run, SCORING_REVISION,
    SPLIT_REVISION, Split,
};
use crate::web::{Guard, Reach, Web};

impl Search {
    /// Resumes `run` if it exists, with these options in place of its own.
    pub async fn open(
        run: Run,
        source: &DomainSource,
        options: Options,
        host: &Host,
    ) -> Result<Self> {
        let lock = if run.exists() { Some(run.lock().await?) } else { None };
        let earlier = lock.as_ref().map(|_| run.manifest()).transpose()?;
        let domain = match &earlier {
            Some(earlier) => {
                run.recover()?.into_iter().for_each(|note| host.events.warn(note));
                Domain::for_run(source, earlier)?
            }
            None => Domain::load(source)?,
        };
        let is_empty =
            |split: &Split| domain.has_environments() && domain.tasks.of(*split).is_empty();
        if let Some(split) =
            [Split::Search, Split::Validation, Split::Test].into_iter().find(is_empty)
        {
            return Err(Error::Input(format!(
                "the {split} split is empty; add tasks, change `tasks.salt`, or give each split a folder"
            )));
        }
        let start = match (&earlier, &options.from) {
            (Some(_), _) => Inheritance::default(),
            (None, Some(old)) => Inheritance::from_run(&Run::find(Some(old))?, &domain)?,
            (None, None) => Inheritance { seeds: domain.seeds()?, ..Inheritance::default() },
        };
        let cast = Cast::choose(&domain.config, &options, &host.env).await?;
        if let Some(earlier) = &earlier {
            rig::refuse_changes(&run, earlier, &domain, cast.fixed.as_ref())?;
        }
        let instructions = Instructions::read(&domain)?;
        let open_web = || Web::new(Guard::new(Reach::Public, Vec::new(), &host.env)?, &host.env);
        let web =
            (cast.kind == ProposerKind::Agent && !options.no_web).then(open_web).transpose()?;
        let mut manifest = manifest(&domain, &cast, options, &start)?;
        match earlier {
            Some(earlier) => {
                manifest = manifest.continuing(earlier);
                manifest.add_caveats(caveats::of_edited_seeds(&manifest, &domain));
            }
            None => {
                let seeds = start.seeds.iter().map(|(name, code)| (name.as_str(), code));
                manifest.add_caveats(caveats::of_answers_held(&domain, seeds));
            }
        }

        let no_docker = manifest.settings.no_docker;
        let rig = Rig::open(domain, cast.fixed.clone(), no_docker, &manifest.id, host).await?;
        let rig = rig.judged_by(&cast.judges, host).await?;
        rig.supply(start.seeds.iter().map(|(_, code)| code), host).await?;
        let equipment = Proposer::equip(&cast, &rig.domain, &manifest, host).await?;
        manifest.sandbox = json!(rig.sandbox.description());
        manifest.add_caveats(caveats::of(&rig, &equipment).into_iter().chain(start.caveat.clone()));

        let resumed = lock.is_some();
        let lock = match lock {
            Some(lock) => run.save_manifest(&manifest).map(|()| lock)?,
            None => {
                run.create(|draft| seeds::plant(draft, &manifest, &rig.domain, &start))?;
                run.lock().await?
            }
        };
        let bench = rig.bench_for(&run, &manifest, host)?;
        host.events.emit(Event::Started { run: run.name().to_owned(), resumed });
        announce(&manifest, &cast, &bench.domain, host);
        let [proposer, reviewer, adjudicator] = connect(&cast, &bench.meter).await?;
        Ok(Self {
            operator: Operator::new(&run, &bench.meter)?,
            proposer: equipment.with(proposer),
            instructions,
            web,
            reviewer,
            adjudicator,
            run,
            manifest,
            bench,
            _lock: lock,
        })
    }
}

fn manifest(
    domain: &Domain,
    cast: &Cast,
    settings: Options,
    start: &Inheritance,
) -> Result<Manifest> {
    let name = |spec: &Option<Spec>| spec.as_ref().map(|spec| spec.name.clone());
    let mut model = cast.fixed.as_ref().map(Spec::identity).unwrap_or_default();
    if let Some(spec) = cast.fixed.as_ref().filter(|spec| spec.address().is_some()) {
        model["address"] = spec.address().into();
        model["key_variable"] = spec.endpoint.key_variable().into();
    }
    Ok(Manifest {
        version: FORMAT_VERSION,
        split_revision: SPLIT_REVISION,
        scoring_revision: SCORING_REVISION,
        id: format!("{:016x}", fastrand::u64(..)),
        created: Timestamp::now(),
        domain: domain.source.clone(),
        hashes: rig::hashes(domain, cast.fixed.as_ref()),
        seeds: start.seeds.iter().map(|(_, code)| code.hash()).collect(),
        tasks: Split::ALL.map(|split| (split, domain.tasks.of(split).len())).into(),
        objectives: domain.config.objectives.clone(),
        constraints: domain.config.constraints.clone(),
        longest_reply: Some(domain.config.limits.longest_reply()),
        margin: domain.config.select.margin,
        model,
        price: cast.fixed.as_ref().and_then(|spec| spec.price),
        agents: json!({
            "kind": cast.kind,
            "proposer": name(&cast.proposer),
            "reviewer": name(&cast.reviewer),
            "adjudicator": name(&cast.adjudicator),
        }),
        sandbox: Value::Null,
        budget: cast.cap(settings.budget, &domain.config)?,
        caveats: Vec::new(),
        settings,
    })
}

/// Agents on one model share its connection, and so its limit on concurrency.
async fn connect(cast: &Cast, meter: &Meter) -> Result<[Option<Model>; 3]> {
    let mut models: [Option<Model>; 3] = Default::default();
    for (part, spec) in [&cast.proposer, &cast.reviewer, &cast.adjudicator].into_iter().enumerate()
    {
        let Some(spec) = spec else { continue };
        let known = models.iter().flatten().find(|model| model.spec() == spec).cloned();
        models[part] = Some(match known {
            Some(model) => model,
            None => Model::new(Connection::open(spec.clone(), &meter.events).await?, meter),
        });
    }
    Ok(models)
}

fn announce(manifest: &Manifest, cast: &Cast, domain: &Domain, host: &Host) {
    let sizes = manifest.tasks.iter().map(|(split, size)| format!("{size} {split}"));
    let tasks = match domain.config.tasks {
        Some(_) => format!("Tasks: {}.", sizes.collect::<Vec<_>>().join(", ")),
        None => "A single problem, with no test.".to_owned(),
    };
    let fixed = cast.fixed.as_ref().map_or("none", |spec| &spec.name);
    let sandbox = manifest.sandbox["kind"].as_str().unwrap_or_default();
    let budget = manifest.budget.map_or("none".to_owned(), |dollars| format!("${dollars}"));
    host.events
        .notice(format!("{tasks} Fixed model: {fixed}. Sandbox: {sandbox}. Budget: {budget}."));
    host.events.notice(cast.describe());
    let assumed_free = cast.all().filter(|spec| spec.is_assumed_free && manifest.budget.is_some());
    for name in assumed_free.map(|spec| &spec.name).collect::<BTreeSet<_>>() {
        host.events.notice(format!(
            "{name} is on this machine, so it counts as free. If it is not, pass --price."
        ));
    }
    if matches!(cast.kind, ProposerKind::Agent | ProposerKind::Claude) && !manifest.settings.no_web
    {
        host.events.notice("The proposers can use the web. If your tasks are from a public benchmark, its answers may be there: pass --no-web.");
    }
    manifest.caveats.iter().for_each(|caveat| host.events.warn(caveat));
    if let Some(warning) = reserve::too_small(manifest, cast, domain) {
        host.events.warn(warning);
    }
}
