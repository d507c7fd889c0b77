//! `doctor`: tries everything that a search needs, and says how to fix what fails.

use serde::Serialize;
use serde_json::json;

use super::names::locate_domain;
use super::session::EvalOptions;
use crate::config::{ModelRoles, SandboxConfig, dollar_cap};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::model::{
    CallError, CostMeter, Ledger, Message, Model, ModelConnection, ModelSpec, Request,
    SpendingCaps, ToolSpec, catalog, without_thinking,
};
use crate::runtime::AppContext;
use crate::sandbox::{Jail, Sandbox};
use crate::text;
use crate::types::{Budget, SandboxInfo, SandboxKind, Split, Stage};

#[derive(Serialize, Default)]
pub struct DoctorReport {
    pub ok: bool,
    pub checks: Vec<DoctorCheck>,
}

#[derive(Serialize)]
pub struct DoctorCheck {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
}

impl DoctorReport {
    fn add(&mut self, name: &'static str, result: Result<String>) {
        let ok = result.is_ok();
        self.checks.push(DoctorCheck {
            name,
            ok,
            detail: result.unwrap_or_else(|error| error.to_string()),
        });
        self.ok = self.checks.iter().all(|check| check.ok);
    }
}

pub async fn doctor(context: &AppContext, options: &EvalOptions) -> Result<DoctorReport> {
    let mut report = DoctorReport::default();
    let domain =
        Domain::load(&context.project, &locate_domain(context, options.domain.as_deref())?);
    report.add("domain", domain.as_ref().map_err(Error::clone).and_then(describe));

    let default = SandboxConfig::default();
    let config = domain.as_ref().map_or(&default, |domain| &domain.config.sandbox);
    let settings = config.settings(options.no_docker, &context.env);
    let owner = format!("doctor-{}", std::process::id());
    let sandbox = Sandbox::open(&settings, &owner, &|text| context.events.notice(text)).await;
    let sandbox = sandbox.map(|sandbox| sandbox.description().clone());
    report.add("sandbox", sandbox.clone().map(|info| format!("{}: {}", info.kind, info.isolation)));
    if let Some(pods) = sandbox.ok().filter(|info| info.kind == SandboxKind::Kubernetes) {
        report.add("network", judge_policy(&pods));
    }
    report.add(
        "jail",
        match Jail::open(&settings, &owner).await.is_enforced() {
            true => Ok("the agents' commands are confined to their own folder".to_owned()),
            false => Err(Error::Fault(
                "nothing can confine the agents' commands; start Docker on this machine".into(),
            )),
        },
    );

    if let Ok(Domain { config, .. }) = &domain {
        let choice = &options.models;
        let fixed = ModelRoles::fixed(config, choice, &context.env).await;
        report.add(
            "fixed model",
            try_model(fixed, "none", ModelUse::Harness, options.budget, context).await,
        );
        let judges = config.evaluator.judge.iter().flat_map(|rubric| &rubric.models);
        let others = config.models.values().map(|model| ("menu", model));
        for (name, model) in others.chain(judges.map(|model| ("judge", model))) {
            let spec = ModelRoles::priced(model.clone(), choice, &context.env).await;
            report.add(
                name,
                try_model(spec, "none", ModelUse::Harness, options.budget, context).await,
            );
        }
        let mut tried = Vec::new();
        let agents = ["proposer", "reviewer", "adjudicator"].into_iter().zip(ModelRoles::agents(
            config,
            choice,
            &context.env,
        ));
        for (name, model) in agents {
            if !tried.contains(&model) {
                tried.push(model.clone());
                let spec = ModelRoles::agent(model, choice, &context.env).await;
                report.add(
                    name,
                    try_model(
                        spec,
                        "no model; name one with --model",
                        ModelUse::Agent,
                        options.budget,
                        context,
                    )
                    .await,
                );
            }
        }
    }
    Ok(report)
}

fn describe(domain: &Domain) -> Result<String> {
    let tasks = Split::ALL.iter().map(|&split| domain.tasks.of(split).len()).sum();
    Ok(format!("{}, {}", text::count(domain.seeds()?.len(), "seed"), text::count(tasks, "task")))
}

fn judge_policy(pods: &SandboxInfo) -> Result<String> {
    match pods.has_network {
        false => Ok("the NetworkPolicy is enforced: a sandbox could not reach another Pod".into()),
        true => Err(Error::Fault(
            "no NetworkPolicy is enforced: a sandbox reached another Pod. Apply deploy/kubernetes.yaml, \
             on a cluster whose network plugin enforces policies"
                .into(),
        )),
    }
}

enum ModelUse {
    /// Or a judge: a whole reply, at a temperature.
    Harness,
    /// A stream, with tools.
    Agent,
}

/// Makes one call of a few tokens, in the form that a run will send.
async fn try_model(
    spec: Result<Option<ModelSpec>>,
    absent: &str,
    model_use: ModelUse,
    budget: Budget,
    context: &AppContext,
) -> Result<String> {
    let Some(spec) = spec? else { return Ok(absent.to_owned()) };
    let meter = CostMeter::new(Ledger::in_memory(SpendingCaps::default()), context);
    let model = Model::new(ModelConnection::open(spec.clone().impatient(), context).await?, &meter);
    let reply =
        match spec.embeds() {
            true => model.ping(Stage::Check).await?,
            false => model.call(trial_request(&spec, model_use), Stage::Check).await.map_err(
                |error| match error {
                    CallError::Stop(error) => error,
                    refusal => {
                        Error::Fault(format!("{} cannot do this work: {refusal}", spec.name))
                    }
                },
            )?,
        };
    let has_answer = !without_thinking(&reply.turn.content, &[]).trim().is_empty();
    if !has_answer && reply.turn.tool_calls.is_empty() && !spec.embeds() {
        return Err(Error::Fault(format!(
            "{} gave no visible reply; raise its `thinking_tokens`, or lower its `reasoning_effort`",
            spec.name
        )));
    }
    dollar_cap(budget, [&spec])?;
    let price = spec.price.as_ref().map_or("its price is unknown".to_owned(), |price| match price
        .is_free()
    {
        true => "it is free".to_owned(),
        false => format!("${} in and ${} out per million tokens", price.input, price.output),
    });
    let credit = catalog::credit_left(&spec.endpoint).await;
    let credit =
        credit.map_or(String::new(), |left| format!("; the key has {} left", text::dollars(left)));
    let thinks = if reply.tokens.thinking > 0 { ", after thinking" } else { "" };
    let retirement = spec.retirement_notice().map_or(String::new(), |notice| format!(". {notice}"));
    Ok(format!(
        "{} answered in {:.1} s{thinks}; {price}{credit}{retirement}",
        spec.name, reply.seconds
    ))
}

fn trial_request(spec: &ModelSpec, model_use: ModelUse) -> Request {
    let usual =
        Request { messages: vec![Message::user("Say OK.")], max_tokens: 16, ..Request::default() };
    match model_use {
        ModelUse::Harness => Request { temperature: spec.temperature.or(Some(0.0)), ..usual },
        ModelUse::Agent => {
            let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
            let tool =
                ToolSpec { name: "read".into(), description: "Reads a file.".into(), parameters };
            Request {
                tools: vec![tool],
                streams: true,
                temperature: spec.temperature,
                max_tokens: 256,
                ..usual
            }
        }
    }
}
