//! `doctor`: tries everything that a search needs, and says how to mend what fails.

use serde::Serialize;

use super::Exit;
use super::flags::{DomainFlags, MoneyFlags};
use super::output::{Output, dollars};
use crate::domain::{Domain, SandboxConfig};
use crate::error::{Error, Result};
use crate::model::{Caps, Connection, Ledger, Model, Spec, catalog};
use crate::sandbox::{Description, Jail, Kind, Sandbox};
use crate::search::{Cast, Host, cap};
use crate::store::{Budget, Split, Stage};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The agents' model, in place of the domain's
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    domain: DomainFlags,
    #[command(flatten)]
    money: MoneyFlags,
}

#[derive(Serialize, Default)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
}

impl Report {
    fn add(&mut self, name: &'static str, result: Result<String>) {
        let ok = result.is_ok();
        self.checks.push(Check {
            name,
            ok,
            detail: result.unwrap_or_else(|error| error.to_string()),
        });
        self.ok = self.checks.iter().all(|check| check.ok);
    }
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let mut report = Report::default();
    let domain = Domain::load(&args.domain.locate(&host.events)?);
    report.add("domain", domain.as_ref().map_err(Error::clone).and_then(describe));

    let default = SandboxConfig::default();
    let config = domain.as_ref().map_or(&default, |domain| &domain.config.sandbox);
    let settings = config.settings(args.domain.no_docker, &host.env);
    let owner = format!("doctor-{}", std::process::id());
    let sandbox = Sandbox::open(&settings, &owner, &|text| host.events.notice(text)).await;
    let sandbox = sandbox.map(|it| it.description().clone());
    report.add("sandbox", sandbox.clone().map(|it| format!("{}: {}", it.kind, it.isolation)));
    if let Some(pods) = sandbox.ok().filter(|it| it.kind == Kind::Kubernetes) {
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
        let choice = args.money.choice(args.model, args.domain.fixed_model);
        let fixed = Cast::fixed(config, &choice, &host.env).await;
        report.add("fixed model", try_model(fixed, "none", args.money.budget(), host).await);
        let mut tried = Vec::new();
        let agents = ["proposer", "reviewer", "adjudicator"]
            .into_iter()
            .zip(Cast::agents(config, &choice, &host.env));
        for (name, model) in agents {
            if !tried.contains(&model) {
                tried.push(model.clone());
                let spec = Cast::agent(model, &choice, &host.env).await;
                report.add(
                    name,
                    try_model(spec, "no model; name one with --model", args.money.budget(), host)
                        .await,
                );
            }
        }
    }
    output.print(&report, render)?;
    Ok(if report.ok { Exit::Done } else { Exit::Fault })
}

fn describe(domain: &Domain) -> Result<String> {
    let tasks = Split::ALL.iter().map(|&split| domain.tasks.of(split).len()).sum();
    Ok(format!("{}, {}", text::count(domain.seeds()?.len(), "seed"), text::count(tasks, "task")))
}

fn judge_policy(pods: &Description) -> Result<String> {
    match pods.has_network {
        false => Ok("the NetworkPolicy is enforced: a sandbox could not reach another Pod".into()),
        true => Err(Error::Fault(
            "no NetworkPolicy is enforced: a sandbox reached another Pod. Apply deploy/kubernetes.yaml, \
             on a cluster whose network plugin enforces policies"
                .into(),
        )),
    }
}

/// Makes one call of a few tokens.
async fn try_model(
    spec: Result<Option<Spec>>,
    absent: &str,
    budget: Budget,
    host: &Host,
) -> Result<String> {
    let Some(spec) = spec? else { return Ok(absent.to_owned()) };
    let meter = host.meter(Ledger::in_memory(Caps::default()));
    let connection = Connection::open(spec.clone().impatient(), &host.events).await?;
    let reply = Model::new(connection, &meter).ping(Stage::Check).await?;
    cap(budget, [&spec])?;
    let price =
        spec.price.map_or("its price is unknown".to_owned(), |price| match price.is_free() {
            true => "it is free".to_owned(),
            false => format!("${} in and ${} out per million tokens", price.input, price.output),
        });
    let credit = catalog::credit_left(&spec.endpoint).await;
    let credit =
        credit.map_or(String::new(), |left| format!("; the key has {} left", dollars(left)));
    Ok(format!("{} answered in {:.1} s; {price}{credit}", spec.name, reply.seconds))
}

fn render(report: &Report) -> String {
    let line = |Check { name, ok, detail }: &Check| {
        format!("{:6} {name:12} {detail}\n", if *ok { "ok" } else { "FAILED" })
    };
    report.checks.iter().map(line).collect()
}
