//! Refuses to go on with a run whose new scores could not be compared with its old ones.

use std::collections::BTreeMap;

use serde_json::json;

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::hash;
use crate::history::History;
use crate::model::ModelSpec;
use crate::scoring::Scorer;
use crate::store::{ResultsFolder, Run, files};
use crate::types::{Manifest, SCORING_REVISION, Split, TaskResult};

/// All that a score depends on, by the name that a refusal uses.
pub fn score_hashes(domain: &Domain, fixed: Option<&ModelSpec>) -> BTreeMap<String, String> {
    let mut hashes = domain.hashes();
    let identity = fixed.map(ModelSpec::identity).unwrap_or_default();
    hashes.insert("fixed model".to_owned(), hash::of_json(&identity));
    hashes
}

/// Scores from before and after a change must never be compared.
pub fn refuse_changes(
    run: &Run,
    manifest: &Manifest,
    domain: &Domain,
    fixed: Option<&ModelSpec>,
) -> Result<()> {
    let now = score_hashes(domain, fixed);
    let changed = manifest.hashes.iter().filter(|&(name, was)| now.get(name) != Some(was));
    let describe = |(name, _): (&String, _)| match name.as_str() {
        "fixed model" => {
            format!("the fixed model or its sampling (it was {})", json!(manifest.model_name()))
        }
        name => format!("the {name}"),
    };
    let mut changed: Vec<_> = changed.map(describe).collect();
    let price = fixed.and_then(|spec| spec.price).map(|price| (price.input, price.output));
    let old_price = manifest.price.map(|price| (price.input, price.output));
    if let Some((input, output)) =
        old_price.filter(|_| old_price != price && manifest.weighs("dollars"))
    {
        changed.push(format!(
            "the fixed model's price (it was {input},{output}, which --price can keep)"
        ));
    }
    if changed.is_empty() {
        return refuse_stale_scores(run, manifest, domain);
    }
    Err(Error::Input(format!(
        "run `{0}` cannot go on, because its scores would not be comparable. Changed: {1}. \
         Undo that, or start a new run from its frontier with `metaharness optimize --from {0}`",
        run.name(),
        changed.join("; ")
    )))
}

/// Those of an earlier release, which this one would give otherwise.
fn refuse_stale_scores(run: &Run, manifest: &Manifest, domain: &Domain) -> Result<()> {
    if manifest.scoring_revision == SCORING_REVISION {
        return Ok(());
    }
    for candidate in History::load(run)?.all() {
        for folder in Split::ALL.map(|split| run.results_folder(candidate, split)) {
            for task in folder.results()?.tasks() {
                if let Some(change) = change(task, &folder, &*domain.scorer)? {
                    return Err(Error::Input(format!(
                        "run `{0}` was scored by an earlier release, and {change}, so old and new scores \
                         would not be comparable. It can still be read and exported. To go on, start a new \
                         run from its frontier with `metaharness optimize --from {0}`",
                        run.name()
                    )));
                }
            }
        }
    }
    Ok(())
}

/// Why this task might now score otherwise, if it might.
fn change(
    task: &TaskResult,
    folder: &ResultsFolder,
    scorer: &dyn Scorer,
) -> Result<Option<&'static str>> {
    let trace = files::read(&folder.trace_path(&task.id))?.unwrap_or_default();
    Ok(match task.failure {
        _ if String::from_utf8_lossy(&trace).contains("<think>") => {
            Some("a model's thinking no longer reaches the answer")
        }
        Some(_) => None,
        None => scorer.change_since_revision_0(task),
    })
}
