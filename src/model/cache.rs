//! Replies on disk, so that no call is paid for twice.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::gateway::{CallError, Model, ProviderRefusal};
use super::message::Reply;
use super::pricing;
use super::request::ModelRequest;
use super::room;
use super::served::ServedModels;
use crate::error::{Error, Result};
use crate::hash;
use crate::runtime::Project;
use crate::store::files::{self, Durability};
use crate::types::{Price, Stage};

/// Names the format of both keys and entries.
const VERSION: &str = "v1";

pub struct ReplyCache {
    folder: PathBuf,
    sharing: CacheScope,
    /// The models that answered last, for anyone.
    latest: ServedModels,
    /// The models that this work's scores come from.
    pinned: ServedModels,
    /// The names of the models that have answered this process.
    heard_from: Mutex<HashSet<String>>,
    /// Candidates that run side by side often ask the same thing at once.
    in_flight: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    #[serde(flatten)]
    reply: Reply,
    /// The one that its `dollars` went by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    price: Option<Price>,
}

#[derive(Clone, Copy, PartialEq)]
enum CacheScope {
    Everyone,
    SameTaskRun,
}

/// Who is calling. It keeps deliberate repeats and samples distinct.
#[derive(Debug, Clone, Copy)]
pub struct CallOrigin<'a> {
    pub stage: Stage,
    pub harness: &'a str,
    pub task: &'a str,
    /// How many times the task has been run before, on purpose.
    pub round: usize,
    /// How many times this run of the task has already made this request.
    pub repeat: usize,
}

impl ReplyCache {
    /// The cache of all runs in a project.
    pub fn shared(project: &Project) -> Result<Self> {
        Ok(Self::new(files::state_folder(project)?.join("cache"), CacheScope::Everyone))
    }

    /// For `--no-cache`: it only spares a resumed task the calls that it had made.
    pub fn private(folder: PathBuf) -> Self {
        Self::new(folder, CacheScope::SameTaskRun)
    }

    fn new(folder: PathBuf, sharing: CacheScope) -> Self {
        Self {
            latest: ServedModels::open(folder.join("served.json")),
            pinned: ServedModels::default(),
            folder: folder.join(VERSION),
            sharing,
            heard_from: Mutex::default(),
            in_flight: Mutex::default(),
        }
    }

    /// For work that outlives this process: it keeps to the models that `path` records.
    pub fn pinned_by(self, path: PathBuf) -> Self {
        Self { pinned: ServedModels::open(path), ..self }
    }

    /// A stored reply keeps its first time, and costs what it would now. Of errors, only a refusal
    /// that was billed is stored, and it comes as a reply.
    pub async fn call(
        &self,
        model: &Model,
        request: ModelRequest,
        origin: CallOrigin<'_>,
    ) -> Result<Reply, CallError> {
        self.call_keeping(model, request, origin, |_| true).await
    }

    /// The same, but a reply that is of no use is not kept, so that asking again can help.
    pub async fn call_keeping(
        &self,
        model: &Model,
        mut request: ModelRequest,
        origin: CallOrigin<'_>,
        is_of_use: impl Fn(&Reply) -> bool,
    ) -> Result<Reply, CallError> {
        let (key, spec) = (self.key(model, &request, origin), model.spec());
        let turn = self.turn(&key);
        let _turn = turn.lock().await;
        let path = self.folder.join(&key[..2]).join(format!("{key}.json"));
        // A damaged entry is a miss, and the new reply replaces it.
        let stored = files::read_json::<CacheEntry>(&path).unwrap_or_default();
        if let Some(entry) = &stored {
            self.follow_alias(model, &entry.reply, origin.stage).await?;
        }
        let stands = |CacheEntry { reply, .. }: &CacheEntry| {
            is_of_use(reply) && self.is_current(model, reply) && !room::lacked_room(&request, reply)
        };
        let reply = match stored.filter(stands) {
            Some(CacheEntry { reply, price }) => {
                tracing::info!(model = spec.name, "answered from the cache");
                model.meter().ledger.record_cached(&spec.name, origin.stage)?;
                let dollars = if price == spec.price {
                    reply.dollars
                } else {
                    pricing::cost(spec, reply.tokens)
                };
                Reply { dollars, ..reply }
            }
            None if origin.stage == Stage::Replay => {
                let message = "no reply to it is on record, and a replay calls no model".into();
                return Err(CallError::Refused(ProviderRefusal { message, http: None }));
            }
            None => {
                request.seed_with(hash::to_number(&key));
                let reply = model.call_or_billed_refusal(&request, origin.stage).await?;
                self.hear(model, &reply)?;
                let entry = CacheEntry { reply, price: spec.price.clone() };
                if is_of_use(&entry.reply) {
                    Durability::Kill.write_json(&path, &entry)?;
                }
                entry.reply
            }
        };
        self.pin(model, &reply)?;
        self.pinned.note(spec, &reply.quirks)?;
        Ok(reply)
    }

    /// A name that stood for another model's may have been moved since. One small call finds out.
    async fn follow_alias(&self, model: &Model, stored: &Reply, stage: Stage) -> Result<()> {
        let spec = model.spec();
        let is_alias = stored.served_model().is_some_and(|served| served != spec.id);
        let is_settled =
            spec.allows_changes || model.digest().is_some() || self.pinned.get(spec).is_some();
        if !is_alias || is_settled {
            return Ok(());
        }
        let turn = self.turn(&spec.name);
        let _turn = turn.lock().await;
        if self.heard_from.lock().contains(&spec.name) {
            return Ok(());
        }
        self.hear(model, &model.ping(stage).await?)
    }

    fn hear(&self, model: &Model, reply: &Reply) -> Result<()> {
        self.heard_from.lock().insert(model.spec().name.clone());
        reply.served_model().map_or(Ok(()), |served| self.latest.set(model.spec(), served))
    }

    fn is_current(&self, model: &Model, reply: &Reply) -> bool {
        let (spec, digest) = (model.spec(), model.digest().map(str::to_owned));
        let wanted = self.pinned.get(spec).or(digest).or_else(|| self.latest.get(spec));
        spec.allows_changes
            || wanted.zip(reply.served_model()).is_none_or(|(wanted, served)| served == wanted)
    }

    fn pin(&self, model: &Model, reply: &Reply) -> Result<()> {
        let spec = model.spec();
        match (self.pinned.get(spec), reply.served_model().filter(|_| !spec.allows_changes)) {
            (None, Some(served)) => self.pinned.set(spec, served),
            (Some(before), Some(served)) if before != served => Err(Error::Fault(format!(
                "{} is now answered by {served}, and the scores so far come from {before}, so they \
                 cannot be compared. Start again, for a search with `metaharness optimize --from RUN`; \
                 the old model's replies will not be reused. If the two are one model, set \
                 allow_changes = true beside its name",
                spec.name
            ))),
            _ => Ok(()),
        }
    }

    fn key(&self, model: &Model, request: &ModelRequest, origin: CallOrigin<'_>) -> String {
        let private = self.sharing == CacheScope::SameTaskRun;
        hash::of_json(&json!({
            "model": model.spec().identity(),
            "address": model.spec().address(),
            "request": request,
            "repeat": [origin.round, origin.repeat],
            "task": (private || request.is_sampled()).then_some(origin.task),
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
