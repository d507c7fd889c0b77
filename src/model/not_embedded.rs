//! Stands for `in_process.rs` in a build without the `embedded` feature.

pub use self::NotEmbedded as InProcess;
use super::request::ModelRequest;
use super::spec::ModelSpec;
use super::wire::{ProviderError, ProviderReply};
use crate::error::{Error, Result};
use crate::runtime::AppContext;

/// An embedding model, which fails only if it is called.
pub struct NotEmbedded(Error);

impl NotEmbedded {
    pub async fn load(spec: &ModelSpec, _: &AppContext) -> Result<Self> {
        let error = Error::Input(format!(
            "this build cannot run {}; install with the `embedded` feature, or name another model",
            spec.name
        ));
        if spec.embeds() { Ok(Self(error)) } else { Err(error) }
    }

    pub async fn send(&self, _: &ModelRequest) -> Result<Result<ProviderReply, ProviderError>> {
        Err(self.0.clone())
    }
}
