//! A model that is ready for calls, and what has been learned of it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::catalog;
use super::in_process::InProcess;
use super::provider::Provider;
use super::quirks::Quirks;
use super::spec::ModelSpec;
use super::throttle::Throttle;
use super::wire::RemoteModel;
use crate::error::Result;
use crate::runtime::AppContext;

/// It is apart from the meter that calls will pass, so that it can be opened before there is a run.
pub struct ModelConnection {
    pub(super) spec: ModelSpec,
    pub(super) transport: Transport,
    pub(super) throttle: Throttle,
    pub(super) quirks: Mutex<Quirks>,
    /// The most by which a bill has passed our bound, as with a fee per
    /// request. Later calls reserve that much more.
    pub(super) surcharge: Mutex<f64>,
    /// The model's name with the digest of its weights, where the server tells it.
    pub(super) digest: Option<String>,
}

pub(super) enum Transport {
    Remote(RemoteModel),
    InProcess(InProcess),
}

impl ModelConnection {
    pub fn spec(&self) -> &ModelSpec {
        &self.spec
    }

    /// Downloads and loads an embedded language model. No other is called.
    pub async fn open(spec: ModelSpec, context: &AppContext) -> Result<Arc<Self>> {
        let transport = match spec.endpoint.provider {
            Provider::Embedded => Transport::InProcess(InProcess::load(&spec, context).await?),
            _ => Transport::Remote(RemoteModel::new(&spec, &context.project)?),
        };
        Ok(Arc::new(Self {
            digest: catalog::digest(&spec).await,
            throttle: Throttle::new(spec.concurrency),
            quirks: Mutex::new(spec.quirks.clone()),
            surcharge: Mutex::new(0.0),
            transport,
            spec,
        }))
    }
}
