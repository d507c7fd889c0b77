//! `calibrate`: what each stage catches on a domain, what it wrongly stops, and what it costs.

use std::path::PathBuf;

use super::names::locate_domain;
use super::session::EvalOptions;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::runtime::AppContext;
use crate::search::{Calibration, Search, calibration_obstacle};
use crate::store::Run;
use crate::types::{ProposerKind, RunOptions};

/// Sends up to `changes` known changes through the stages, in the calibration called `name`.
/// Also gives the folder of its files.
pub async fn calibrate(
    context: &AppContext,
    name: Option<&str>,
    changes: usize,
    options: EvalOptions,
) -> Result<(Calibration, PathBuf)> {
    let EvalOptions { domain, models, budget, no_docker, no_cache } = options;
    let source = locate_domain(context, domain.as_deref())?;
    if let Some(why) = calibration_obstacle(&Domain::load(&context.project, &source)?)? {
        return Err(Error::Input(format!("this domain cannot be calibrated: {why}")));
    }
    let proposer = Some(ProposerKind::Calibration);
    let options = RunOptions {
        proposer,
        iterations: Some(0),
        budget,
        models,
        no_docker,
        no_cache,
        ..RunOptions::default()
    };
    let run = Run::of_calibration(&context.project, name)?;
    let folder = run.path().to_owned();
    Ok((Search::open(run, &source, options, context).await?.calibrate(changes).await?, folder))
}
