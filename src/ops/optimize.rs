//! `optimize`: the search, then its test.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::names::locate_domain;
use super::report::{refresh_report, with_live_report};
use crate::config::DOMAIN_FILE;
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::AppContext;
use crate::search::Search;
use crate::store::Run;
use crate::types::{DomainSource, RunOptions, Summary};

/// Which run is meant, as the flags say it.
pub struct RunTarget<'a> {
    pub name: Option<&'a str>,
    pub resume: bool,
    pub from: Option<&'a str>,
    /// As `--domain` takes it.
    pub domain: Option<&'a str>,
}

pub struct SearchRequest {
    pub run: Run,
    pub domain: DomainSource,
    /// A resumed run's own, or else the defaults. The caller changes what it was told to.
    pub options: RunOptions,
}

impl SearchRequest {
    /// Nothing is written.
    pub fn new(context: &AppContext, target: &RunTarget<'_>) -> Result<Self> {
        let project = &context.project;
        let run = if target.resume {
            Run::find(project, target.name)
        } else {
            Run::fresh(project, target.name)
        }?;
        let earlier = target.resume.then(|| run.manifest()).transpose()?;
        let domain = match (target.domain, &earlier, target.from) {
            (None, Some(earlier), _) => earlier.domain.clone(),
            (None, None, Some(old)) if !project.path(DOMAIN_FILE).exists() => {
                Run::find(project, Some(old))?.manifest()?.domain
            }
            (flag, ..) => locate_domain(context, flag)?,
        };
        Ok(Self {
            run,
            domain,
            options: earlier.map(|earlier| earlier.options).unwrap_or_default(),
        })
    }
}

/// However a search that began ends, its summary and its report are brought up to date.
pub async fn optimize(context: &AppContext, request: SearchRequest) -> Result<Summary> {
    let SearchRequest { run, domain, options } = request;
    let wants_test = !options.no_test;
    let search =
        Search::open(run.clone(), &domain, options, &with_live_report(context, &run)).await?;
    match search.run().await {
        Ok(summary) if wants_test && summary.test_tasks > 0 && summary.winner.is_some() => {
            test_apart(context, &run).await
        }
        searched => {
            refresh_report(&run, &context.events);
            searched
        }
    }
}

/// In another process, so that no memory is shared between the agents and the test's results. That
/// process prints its result as JSON.
async fn test_apart(context: &AppContext, run: &Run) -> Result<Summary> {
    let failed = "cannot run the test's process";
    let mut child = Command::new(&context.binary)
        .args(["test", run.name(), "--attached"])
        .current_dir(context.project.path("."))
        .env_clear()
        .envs(context.env.all_from_shell())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        // Ctrl-C then reaches it once, through its stdin.
        .process_group(0)
        .spawn()
        .or_fault(failed)?;
    let mut stdin = child.stdin.take();
    let mut ended = std::pin::pin!(child.wait_with_output());
    let ended = tokio::select! {
        ended = &mut ended => ended,
        _ = context.control.stopped() => {
            if let Some(stdin) = &mut stdin {
                // It may just have ended.
                let _ = stdin.write_all(b"stop\n").await;
            }
            ended.await
        }
    };
    let ended = ended.or_fault(failed)?;
    let lost = || {
        let (status, name) = (ended.status, run.name());
        Error::Fault(format!(
            "the test's process ended ({status}); go on with `metaharness test {name}`"
        ))
    };
    serde_json::from_slice::<Result<()>>(&ended.stdout).map_err(|_| lost())??;
    run.summary()?.ok_or_else(lost)
}
