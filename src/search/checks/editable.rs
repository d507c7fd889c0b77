//! What no candidate may do to an app.

use crate::config::AppConfig;
use crate::domain::app::{model_mentions, prompt};
use crate::evaluate::Evaluator;
use crate::store::FileTree;

/// What `code` changed that it may not, if anything.
pub fn breach(
    code: &FileTree,
    parent: &FileTree,
    app: &AppConfig,
    Evaluator { domain, menu, .. }: &Evaluator,
) -> Option<String> {
    let is_barred = |name| !app.is_editable(name) || domain.is_reserved(name);
    if let Some(change) = code.changes_from(parent).find(|change| is_barred(change.name)) {
        let verb = match (change.old, change.new) {
            (None, _) => "adds",
            (_, None) => "removes",
            _ => "changes",
        };
        let (name, editable) = (change.name, app.editable_names().join(", "));
        return Some(match app.is_editable(name) {
            true => format!("it {verb} {name}, which belongs to the search and not to the app"),
            false => format!("it {verb} {name}, which is not editable; only {editable} may change"),
        });
    }
    if domain.requirements(code).ok() != domain.requirements(parent).ok() {
        return Some("it changes the app's packages: nothing is installed during a search".into());
    }
    if let Some(name) = &app.prompt {
        return prompt::breach(&code.text(name)?, &parent.text(name)?);
    }
    // Here the fixed model would answer to it, and once shipped, another would.
    let known = model_mentions(parent);
    let is_unmeasured = |(name, count): &(String, usize)| {
        let id = name.split_once(':').map(|(_, id)| id);
        known.get(name) < Some(count) && menu.pick(id, false, true).is_err()
    };
    // The app's own name for the fixed model may be written again.
    let own = known.keys().next().filter(|_| known.len() == 1);
    let mut mentions = model_mentions(code).into_iter().filter(|(name, _)| Some(name) != own);
    let (name, _) = mentions.find(is_unmeasured)?;
    Some(format!("it names {name}, which is not among the models of this search"))
}
