//! Models that the user names on the command line, among those of the domain file.

use std::collections::BTreeMap;

use super::file::DomainFile;
use crate::error::{Error, Result};
use crate::model::{ModelConfig, Provider};

/// What `[model]` is called, whichever model that is.
pub const DEFAULT_MODEL_KEY: &str = "default";

impl DomainFile {
    /// Puts each of these under `[models]`, by the name given, and makes the first the fixed model.
    /// `fixed` is `--fixed-model`.
    pub fn add_to_menu(&mut self, names: &[String], fixed: Option<&str>) -> Result<()> {
        if let Some(name) = fixed {
            self.model = self.model.clone().renamed(name);
        }
        let named = names.iter().map(|name| Ok((name.clone(), self.model_named(name)?)));
        let named = named.collect::<Result<BTreeMap<_, _>>>()?;
        self.model = names.first().and_then(|first| named.get(first)).cloned().unwrap_or_default();
        self.models.extend(named);
        Ok(())
    }

    /// By its key or its name. Any other `provider:model` takes what it can from `[model]`.
    fn model_named(&self, name: &str) -> Result<ModelConfig> {
        let others = self.models.iter().map(|(key, model)| (key.as_str(), model));
        let all =
            others.chain([(DEFAULT_MODEL_KEY, &self.model)]).filter(|(_, it)| it.name.is_some());
        let is_called = |model: &ModelConfig| {
            let full = model.name.as_deref().unwrap_or_default();
            full == name || Provider::split(full).is_ok_and(|(_, id)| id == name)
        };
        let by_key = all.clone().find(|(key, _)| *key == name);
        match by_key.or_else(|| all.clone().find(|(_, model)| is_called(model))) {
            Some((_, model)) => Ok(model.clone()),
            None if name.contains([':', '/']) => Ok(self.model.clone().renamed(name)),
            None => Err(Error::Input(format!(
                "`{name}` names no model; write PROVIDER:MODEL, or one of the domain's keys: {}",
                Vec::from_iter(all.map(|(key, _)| key)).join(", ")
            ))),
        }
    }
}
