//! What the run was: enough to tell it from another, and to repeat it.

use std::path::Path;

use crate::results::RunProgress;
use crate::types::{DomainSource, Manifest, ObjectiveDirection, Summary};

/// Each with its name. A model's address is not among them: it is the user's own business.
pub fn of(
    summary: &Summary,
    manifest: &Manifest,
    progress: &RunProgress,
) -> Vec<(&'static str, String)> {
    let list = |items: Vec<String>| Some(items.join(", "));
    let domain = match &manifest.domain {
        DomainSource::Bundled(name) => format!("{name} (the bundled demonstration)"),
        // The folders above it are the user's own business too.
        DomainSource::File(path) => {
            let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
            path.strip_prefix(above).unwrap_or(path).display().to_string()
        }
    };
    let tasks = manifest.tasks.iter().map(|(split, size)| format!("{size} {split}"));
    let objectives = manifest.objectives.iter().map(|(name, direction)| match direction {
        ObjectiveDirection::Max => format!("{name} up"),
        ObjectiveDirection::Min => format!("{name} down"),
    });
    let (agents, planned) = (&manifest.agents, manifest.options.iterations);
    let facts = [
        ("Goal", manifest.options.goal.clone()),
        ("Domain", Some(domain)),
        ("Tasks", list(tasks.collect())),
        ("Looks at the test", (summary.test_tasks > 0).then(|| summary.test_looks.to_string())),
        ("Objectives", list(objectives.collect())),
        ("Fixed model", manifest.model_name().map(str::to_owned)),
        (
            "Other models",
            list(manifest.menu.values().map(|model| model.name.clone()).collect())
                .filter(|names| !names.is_empty()),
        ),
        (
            "Control",
            summary.control.as_ref().map(|control| {
                format!(
                    "The seed with {} scores {:.3} on the test, at {:.0} tokens a task",
                    crate::text::count(control.votes, "vote"),
                    control.test.score,
                    control.test.tokens
                )
            }),
        ),
        ("Proposer", agents.proposer.clone().or(Some(agents.kind.to_string()))),
        ("Reviewer", agents.reviewer.clone()),
        ("Adjudicator", agents.adjudicator.clone()),
        ("Sandbox", Some(manifest.sandbox.kind.to_string())),
        ("Budget", manifest.budget.map(|dollars| format!("${dollars}"))),
        ("Started", Some(manifest.created.strftime("%Y-%m-%d %H:%M UTC").to_string())),
        (
            "Iterations",
            Some(format!(
                "{}; {}",
                crate::text::place_among(progress.iterations, planned),
                progress.describe()
            )),
        ),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}
