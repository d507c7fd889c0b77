//! Replies on disk, so that no call is paid for twice.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::json;

use super::gateway::{CallError, Model};
use super::message::{Reply, Request};
use crate::error::Result;
use crate::hash;
use crate::store::{Stage, files};

/// Names the format of both keys and entries.
const VERSION: &str = "v1";

pub struct Cache {
    folder: PathBuf,
    sharing: Sharing,
    /// Candidates that run side by side often ask the same thing at once.
    in_flight: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    Everyone,
    SameTaskRun,
}

/// Who is calling. It keeps deliberate repeats and samples distinct.
#[derive(Debug, Clone, Copy)]
pub struct Origin<'a> {
    pub stage: Stage,
    pub harness: &'a str,
    pub task: &'a str,
    /// How many times the task has been run before, on purpose.
    pub round: usize,
    /// How many times this run of the task has already made this request.
    pub repeat: usize,
}

impl Cache {
    /// The cache of all runs in the current folder.
    pub fn shared() -> Result<Self> {
        Ok(Self::new(files::project_folder()?.join("cache"), Sharing::Everyone))
    }

    /// For `--no-cache`: it only spares a resumed task the calls that it had made.
    pub fn private(folder: PathBuf) -> Self {
        Self::new(folder, Sharing::SameTaskRun)
    }

    fn new(folder: PathBuf, sharing: Sharing) -> Self {
        Self { folder: folder.join(VERSION), sharing, in_flight: Mutex::default() }
    }

    /// A stored reply keeps its first cost and time. Errors are never stored.
    pub async fn call(
        &self,
        model: &Model,
        mut request: Request,
        origin: Origin<'_>,
    ) -> Result<Reply, CallError> {
        let key = self.key(model, &request, origin);
        let turn = self.turn(&key);
        let _turn = turn.lock().await;
        let path = self.folder.join(&key[..2]).join(format!("{key}.json"));
        // A damaged entry is a miss, and the new reply replaces it.
        if let Ok(Some(reply)) = files::read_json(&path) {
            model.meter().ledger.record_cached(&model.spec().name, origin.stage)?;
            return Ok(reply);
        }
        request.seed = hash::to_number(&key);
        let reply = model.call(&request, origin.stage).await?;
        files::write_json(&path, &reply)?;
        Ok(reply)
    }

    fn key(&self, model: &Model, request: &Request, origin: Origin<'_>) -> String {
        let private = self.sharing == Sharing::SameTaskRun;
        let sampled = request.temperature != Some(0.0);
        hash::of_json(&json!({
            "model": model.spec().identity(),
            "address": model.spec().address(),
            "request": request,
            "repeat": [origin.round, origin.repeat],
            "task": (private || sampled).then_some(origin.task),
            "harness": private.then_some(origin.harness),
        }))
    }

    fn turn(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut in_flight = self.in_flight.lock();
        in_flight.retain(|_, turn| turn.strong_count() > 0);
        let turn = in_flight.get(key).and_then(Weak::upgrade).unwrap_or_default();
        in_flight.insert(key.to_owned(), Arc::downgrade(&turn));
        turn
    }
}
