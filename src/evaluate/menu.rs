//! The models that a harness may call, and which of them a request means.

use crate::config::DEFAULT_MODEL_KEY;
use crate::model::{Model, ModelSpec, Provider};
use crate::text;

pub struct ModelMenu {
    /// `[model]`.
    pub fixed: Option<Model>,
    /// `[models]`, with their keys.
    pub others: Vec<(String, Model)>,
    /// Serves embeddings where none of the others does.
    pub embedder: Model,
    /// What the domain file calls the fixed model, which a flag may have replaced.
    pub written_name: Option<String>,
}

impl ModelMenu {
    /// An app names the model that it was written for. Where the menu offers no choice, that name
    /// stands for the one model there is, unless `is_strict`. The error is for the harness.
    pub fn pick(
        &self,
        name: Option<&str>,
        embeds: bool,
        is_strict: bool,
    ) -> Result<&Model, String> {
        let fixed = self.fixed.iter().map(|model| (DEFAULT_MODEL_KEY, model));
        let all =
            || fixed.clone().chain(self.others.iter().map(|(key, model)| (key.as_str(), model)));
        let mut fitting: Vec<_> =
            all().filter(|(_, model)| model.spec().embeds() == embeds).collect();
        if embeds && fitting.is_empty() {
            fitting.push((DEFAULT_MODEL_KEY, &self.embedder));
        }
        let Some(name) = name else {
            let usual = fitting
                .first()
                .filter(|(key, _)| embeds || *key == DEFAULT_MODEL_KEY || fitting.len() == 1);
            return usual.map(|(_, model)| *model).ok_or(NO_MODEL.to_owned());
        };
        let by_key = self.other(name);
        let by_name = || {
            let named =
                fitting.iter().find(|(key, model)| *key == name || is_called(model.spec(), name));
            named.map(|(_, model)| *model)
        };
        let replaced = || {
            let written = self.written_name.as_deref().filter(|_| !embeds)?;
            let id = Provider::split(written).ok()?.1;
            self.fixed.as_ref().filter(|_| [written, id].contains(&name))
        };
        // Not every embedding model can be told by its name.
        let by_key = by_key.filter(|model| embeds || !model.spec().embeds());
        match (by_key.or_else(by_name).or_else(replaced), &fitting[..]) {
            (Some(model), _) => Ok(model),
            (None, []) => Err(NO_MODEL.to_owned()),
            (None, [(_, only)]) if !is_strict => Ok(only),
            (None, _) => Err(format!(
                "the model `{}` is not on the menu, which has: {}",
                text::headline(name, 100),
                Vec::from_iter(
                    fitting.iter().map(|(key, model)| format!("{key} ({})", model.spec().name))
                )
                .join(", ")
            )),
        }
    }

    /// One of `[models]`, by its key.
    pub fn other(&self, key: &str) -> Option<&Model> {
        self.others.iter().find(|(other, _)| other == key).map(|(_, model)| model)
    }

    /// Whether a harness has any language model to call.
    pub fn has_language_model(&self) -> bool {
        self.chosen().any(|model| !model.spec().embeds())
    }

    /// The most calls that any of them takes at once.
    pub fn concurrency(&self) -> Option<usize> {
        self.chosen().map(|model| model.spec().concurrency).max()
    }

    /// Whether the embedder would answer for a model that is not on the menu.
    pub fn is_stand_in(&self, model: &Model, name: Option<&str>) -> bool {
        std::ptr::eq(model, &self.embedder)
            && name.is_some_and(|name| name != DEFAULT_MODEL_KEY && !is_called(model.spec(), name))
    }

    fn chosen(&self) -> impl Iterator<Item = &Model> {
        self.fixed.iter().chain(self.others.iter().map(|(_, model)| model))
    }
}

const NO_MODEL: &str =
    "this domain has no fixed model; name one under [model], or with --fixed-model";

/// With its provider or without, and with its maker or without.
fn is_called(spec: &ModelSpec, name: &str) -> bool {
    [&spec.name, &spec.id, spec.id.rsplit('/').next().unwrap_or_default()].contains(&name)
}
