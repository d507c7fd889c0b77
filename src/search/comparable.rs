//! Refuses to go on with a run whose new scores could not be compared with its old ones.

use std::collections::BTreeMap;

use serde_json::json;

use crate::config::ModelRoles;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::hash;
use crate::history::History;
use crate::model::ModelSpec;
use crate::scoring::Scorer;
use crate::store::{FileTree, ResultsFolder, Run, files};
use crate::text::regex;
use crate::types::{Manifest, Price, SCORING_REVISION, Split, TaskResult};

/// All that a score depends on, by the name that a refusal uses.
pub fn score_hashes(domain: &Domain, models: &ModelRoles) -> BTreeMap<String, String> {
    let mut hashes = domain.hashes();
    let identity = models.fixed.as_ref().map(ModelSpec::identity).unwrap_or_default();
    hashes.insert("fixed model".to_owned(), hash::of_json(&identity));
    let menu = models.menu.iter().map(|(key, spec)| json!([key, spec.identity()]));
    let limits = Vec::from_iter(models.for_harnesses().map(|spec| spec.calls_per_task));
    hashes
        .insert("menu of models".to_owned(), hash::of_json(&json!([Vec::from_iter(menu), limits])));
    hashes
}

/// Scores from before and after a change must never be compared.
pub fn refuse_changes(
    run: &Run,
    manifest: &Manifest,
    domain: &Domain,
    models: &ModelRoles,
) -> Result<()> {
    let now = score_hashes(domain, models);
    let changed = manifest.hashes.iter().filter(|&(name, was)| now.get(name) != Some(was));
    let describe = |(name, _): (&String, _)| match name.as_str() {
        "fixed model" => {
            format!("the fixed model or its sampling (it was {})", json!(manifest.model_name()))
        }
        name => format!("the {name}"),
    };
    let mut changed: Vec<_> = changed.map(describe).collect();
    let rates = |price: &Option<Price>| price.as_ref().map(|price| (price.input, price.output));
    let pairs = manifest.model.iter().chain(manifest.menu.values()).zip(models.for_harnesses());
    for (old, new) in
        pairs.filter(|(old, new)| old.name == new.full_name() && manifest.weighs("dollars"))
    {
        if let Some((input, output)) =
            rates(&old.price).filter(|&old| Some(old) != rates(&new.price))
        {
            changed.push(format!(
                "the price of {} (it was {input},{output}, which --price can keep)",
                old.name
            ));
        }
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
        let code = FileTree::load(&run.harness_path(candidate)).unwrap_or_default();
        let of_code = (code.mentions("openai") || code.mentions("OPENAI_BASE_URL"))
            .then_some("a request through an SDK now reaches the model as it was written");
        for folder in Split::ALL.map(|split| run.results_folder(candidate, split)) {
            for task in folder.results()?.tasks() {
                if let Some(change) = of_code.or(change(task, &folder, &*domain.scorer)?) {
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
    let trace = String::from_utf8_lossy(&trace);
    Ok(match task.failure {
        _ if trace.contains("<think>") => Some("a model's thinking no longer reaches the answer"),
        _ if regex!(r#""reply":\{"content":"",.*"finish":"length""#).is_match(&trace) => {
            Some("a model's thinking now has room of its own")
        }
        Some(_) => None,
        None => scorer.change_since_revision_0(task),
    })
}
