//! Starts or resumes a run. Whatever can be refused is refused before a new run's folder exists, and
//! before an old run's settings are changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::briefing::AgentPrompts;
use super::caveats::{self, setup_caveats};
use super::comparable::{refuse_changes, score_hashes};
use super::estimate;
use super::operator::Operator;
use super::propose::{RewriteProposer, open_proposer};
use super::record::RunRecord;
use super::seeds::fill_new_run;
use super::stages::Search;
use super::start::StartingPoint;
use crate::config::{ModelRoles, Settings};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::EvaluatorBuilder;
use crate::model::{Model, ModelConnection, ModelSpec};
use crate::runtime::{AppContext, EventSink, Project};
use crate::store::Run;
use crate::types::{
    DomainSource, Event, FORMAT_VERSION, Manifest, RunOptions, SCORING_REVISION, SPLIT_REVISION,
    Split,
};

impl Search {
    /// Resumes `run` if it exists, with these options in place of its own.
    pub async fn open(
        run: Run,
        source: &DomainSource,
        options: RunOptions,
        context: &AppContext,
    ) -> Result<Self> {
        let lock = if run.exists() { Some(run.lock().await?) } else { None };
        let earlier = lock.as_ref().map(|_| run.manifest()).transpose()?;
        let (mut domain, start) = match &earlier {
            Some(earlier) => {
                run.recover()?.into_iter().for_each(|note| context.events.warn(note));
                (Domain::for_run(&context.project, source, earlier)?, StartingPoint::default())
            }
            None => begin(source, options.from.as_deref(), &context.project)?,
        };
        let settings = Settings::for_search(&domain.config, options, &context.env).await?;
        domain.weigh_dollars_if_prices_differ(&settings.models);
        if let Some(earlier) = &earlier {
            refuse_changes(&run, earlier, &domain, &settings.models)?;
        }
        refuse_unsearchable_app(&domain, &settings)?;
        let briefing = AgentPrompts::new(&domain, &settings)?;

        let id = earlier
            .as_ref()
            .map_or_else(|| format!("{:016x}", fastrand::u64(..)), |earlier| earlier.id.clone());
        let seeds = start.seeds.iter().map(|(_, code)| code);
        let builder = EvaluatorBuilder::open(domain, &settings, seeds, &id, context).await?;
        let [model, reviewer, adjudicator] = connect_agents(&settings.models, context).await?;
        let rewriter = (settings.options.rewrites > 0)
            .then(|| RewriteProposer::new(model.clone()))
            .transpose()?;
        let proposer = open_proposer(&settings, &builder.domain, model, &id, context).await?;
        let mut manifest = manifest(id, &builder, &settings, &start);
        let about_seeds = match earlier {
            Some(earlier) => {
                manifest = manifest.continuing(earlier);
                Vec::from_iter(caveats::of_edited_seeds(&manifest, &builder.domain))
            }
            None => {
                manifest.app = builder.domain.app_files()?.map(|app| app.files.hash());
                let seeds = start.seeds.iter().map(|(name, code)| (name.as_str(), code));
                builder.domain.answers_held(seeds)
            }
        };
        let about_setup = setup_caveats(
            &builder.domain,
            &settings.models,
            &builder.sandbox,
            &context.binary,
            proposer.exposures(&builder.domain),
        );
        manifest.add_caveats(
            [about_seeds, about_setup].concat().into_iter().chain(start.caveat.clone()),
        );

        let resumed = lock.is_some();
        let lock = match lock {
            Some(lock) => run.save_manifest(&manifest).map(|()| lock)?,
            None => {
                run.create(|draft| fill_new_run(draft, &manifest, &builder.domain, &start))?;
                run.lock().await?
            }
        };
        let record = RunRecord::open(run, manifest, lock, context)?;
        let evaluator = record.evaluator(builder)?;
        record.emit(Event::Started { run: record.run.name().to_owned(), resumed });
        announce(&record.manifest, &settings.models, &evaluator.domain, &record.meter.events);
        let metered = |connection: Option<_>| Some(Model::new(connection?, &record.meter));
        Ok(Self {
            operator: Operator::new(&record.run, &record.meter)?,
            reviewer: metered(reviewer),
            adjudicator: metered(adjudicator),
            tries: settings.tries,
            guessed_proposal_cost: estimate::cost_of_a_proposal(&settings.models),
            rewriter,
            record,
            evaluator,
            briefing,
            proposer,
        })
    }
}

/// For a new run. `from` names the run whose frontier gives its seeds.
fn begin(
    source: &DomainSource,
    from: Option<&str>,
    project: &Project,
) -> Result<(Domain, StartingPoint)> {
    let domain = Domain::load(project, source)?;
    let is_empty = |split: &Split| domain.has_environments() && domain.tasks.of(*split).is_empty();
    if let Some(split) = [Split::Search, Split::Validation, Split::Test].into_iter().find(is_empty)
    {
        return Err(Error::Input(format!(
            "the {split} split is empty; add tasks, change `tasks.salt`, or give each split a folder"
        )));
    }
    let start = match from {
        Some(old) => StartingPoint::from_run(&Run::find(project, Some(old))?, &domain)?,
        None => StartingPoint { seeds: domain.seeds()?, ..StartingPoint::default() },
    };
    Ok((domain, start))
}

fn refuse_unsearchable_app(domain: &Domain, settings: &Settings) -> Result<()> {
    let (options, has_tuner) = (&settings.options, settings.models.kind.properties().tunes_knobs);
    let why = match domain.config.app.as_ref().filter(|_| options.iterations != Some(0)) {
        Some(app) if app.editable_names().is_empty() => {
            "no file of the app may change; under [app], add editable = [\"GLOB\"]"
        }
        Some(_) if has_tuner => {
            "it takes an LLM to rewrite an app or a prompt; pass --model, such as \
             --model anthropic:claude-sonnet-5"
        }
        _ => return Ok(()),
    };
    Err(Error::Input(why.to_owned()))
}

fn manifest(
    id: String,
    builder: &EvaluatorBuilder,
    settings: &Settings,
    start: &StartingPoint,
) -> Manifest {
    let (domain, fixed) = (&builder.domain, settings.models.fixed.as_ref());
    Manifest {
        version: FORMAT_VERSION,
        split_revision: SPLIT_REVISION,
        scoring_revision: SCORING_REVISION,
        id,
        created: Timestamp::now(),
        domain: domain.source.clone(),
        options: settings.options.clone(),
        hashes: score_hashes(domain, &settings.models),
        seeds: start.seeds.iter().map(|(_, code)| code.hash()).collect(),
        app: None,
        app_folder: domain.config.app.as_ref().and_then(|app| app.folder.clone()),
        tasks: domain.tasks.sizes(),
        objectives: domain.config.objectives.clone(),
        constraints: domain.config.constraints.clone(),
        longest_reply: Some(domain.config.limits.longest_reply()),
        reply_tokens: domain.config.limits.reply_tokens.map(Into::into),
        file_fields: domain.tasks.file_columns.fields().to_vec(),
        job: domain.job(),
        metric: Some(domain.scorer.describe()),
        allow_hosts: domain.config.sandbox.allow_hosts.clone(),
        margin: domain.config.select.margin,
        model: fixed.map(ModelSpec::as_fixed_model),
        written_model: domain.config.model.name.clone(),
        menu: settings
            .models
            .menu
            .iter()
            .map(|(key, spec)| (key.clone(), spec.as_fixed_model()))
            .collect(),
        agents: settings.models.agent_names(),
        sandbox: builder.sandbox.description().clone(),
        budget: settings.budget,
        caveats: Vec::new(),
    }
}

/// The proposer's, the reviewer's and the adjudicator's. Agents on one model share its connection,
/// and so its limit on concurrency.
async fn connect_agents(
    roles: &ModelRoles,
    context: &AppContext,
) -> Result<[Option<Arc<ModelConnection>>; 3]> {
    let mut connections: [Option<Arc<ModelConnection>>; 3] = Default::default();
    for (role, spec) in
        [&roles.proposer, &roles.reviewer, &roles.adjudicator].into_iter().enumerate()
    {
        let Some(spec) = spec else { continue };
        let known = connections.iter().flatten().find(|known| known.spec() == spec).cloned();
        connections[role] = Some(match known {
            Some(known) => known,
            None => ModelConnection::open(spec.clone(), context).await?,
        });
    }
    Ok(connections)
}

fn announce(manifest: &Manifest, roles: &ModelRoles, domain: &Domain, events: &EventSink) {
    let sizes = manifest.tasks.iter().map(|(split, size)| format!("{size} {split}"));
    let tasks = match domain.config.tasks {
        Some(_) => format!("Tasks: {}.", sizes.collect::<Vec<_>>().join(", ")),
        None => "A single problem, with no test.".to_owned(),
    };
    let fixed = roles.fixed.as_ref().map_or("none", |spec| &spec.name);
    let sandbox = manifest.sandbox.kind;
    let budget = manifest.budget.map_or("none".to_owned(), |dollars| format!("${dollars}"));
    events.notice(format!("{tasks} Fixed model: {fixed}. Sandbox: {sandbox}. Budget: {budget}."));
    if !roles.menu.is_empty() {
        let menu = roles.menu.iter().map(|(key, spec)| format!("{key} is {}", spec.name));
        events.notice(format!("Also on the menu: {}.", Vec::from_iter(menu).join(", ")));
    }
    events.notice(roles.describe());
    let assumed_free = roles.all().filter(|spec| spec.is_assumed_free && manifest.budget.is_some());
    for name in assumed_free.map(|spec| &spec.name).collect::<BTreeSet<_>>() {
        events.notice(format!(
            "{name} is on this machine, so it counts as free. If it is not, pass --price."
        ));
    }
    if roles.kind.properties().has_web_switch && !manifest.options.no_web {
        events.notice("The proposers can use the web. If your tasks are from a public benchmark, its answers may be there: pass --no-web.");
    }
    manifest.caveats.iter().for_each(|caveat| events.warn(caveat.to_string()));
    if let Some(warning) = estimate::too_small(manifest, roles, domain) {
        events.warn(warning);
    }
}
