//! One task's model calls: admits each, makes it, and counts it against the task's limits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::protocol::{CallResult, HttpRequest};
use super::trace::{Trace, TraceStep};
use super::{Evaluator, call};
use crate::config::TaskLimits;
use crate::error::{Error, Result};
use crate::model::{
    CallError, CallOrigin, FinishReason, IssuedNames, Model, ModelRequest, ProxiedRequest, Reply,
    allow_list, without_thinking,
};
use crate::types::{Incident, ProviderApi, Usage};
use crate::{hash, text};

/// What the calls of `learn` have in place of a task's name.
pub const LEARN: &str = "learn";

const MAX_ROLES: usize = 32;
const MAX_ROLE_LEN: usize = 40;
const MAX_ALIAS_LEN: usize = 60;

#[derive(Clone, Copy)]
pub struct CallLimits<'a> {
    pub calls: u64,
    pub tokens: u64,
    pub dollars: Option<f64>,
    /// It answers whichever language model a request names.
    pub only_model: Option<&'a Model>,
}

impl<'a> CallLimits<'a> {
    pub fn in_learn(limits: &TaskLimits, only_model: Option<&'a Model>) -> Self {
        Self {
            calls: limits.calls_in_learn,
            tokens: limits.tokens_in_learn,
            dollars: None,
            only_model,
        }
    }
}

/// Whom a call's result is for, with the number that they gave the call.
#[derive(Clone, Copy)]
pub enum CallSource {
    Harness(u64),
    Container(u64),
}

pub enum CallRequest {
    /// Of `ctx.chat`, with the part of the harness that it names.
    Chat(Value, Option<String>),
    Http(HttpRequest),
}

/// Why a call is not made.
pub enum CallDenial {
    /// The harness is told this, and goes on.
    Answered(CallResult),
    /// It has passed this limit, so its task fails.
    Overran(String),
    Stopped(Error),
}

pub struct FinishedCall<'a> {
    pub caller: CallSource,
    model: &'a Model,
    role: Option<String>,
    request: ModelRequest,
    result: Result<Reply, CallError>,
}

pub struct TaskCalls<'a> {
    evaluator: &'a Evaluator,
    origin: CallOrigin<'a>,
    limits: CallLimits<'a>,
    pending: FuturesUnordered<LocalBoxFuture<'a, FinishedCall<'a>>>,
    asked: u64,
    /// By the model's name.
    asked_of: HashMap<&'a str, u64>,
    repeats: HashMap<String, usize>,
    issued: IssuedNames,
    pub usage: Usage,
    pub roles: BTreeMap<String, Usage>,
    pub incidents: BTreeSet<Incident>,
    pub aliases: BTreeSet<String>,
}

impl From<Error> for CallDenial {
    fn from(error: Error) -> Self {
        Self::Stopped(error)
    }
}

impl<'a> TaskCalls<'a> {
    pub fn new(evaluator: &'a Evaluator, origin: CallOrigin<'a>, limits: CallLimits<'a>) -> Self {
        Self {
            evaluator,
            origin,
            limits,
            pending: FuturesUnordered::new(),
            asked: 0,
            asked_of: HashMap::new(),
            repeats: HashMap::new(),
            issued: IssuedNames::default(),
            usage: Usage::default(),
            roles: BTreeMap::new(),
            incidents: BTreeSet::new(),
            aliases: BTreeSet::new(),
        }
    }

    pub fn are_done(&self) -> bool {
        self.pending.is_empty()
    }

    /// `None` if no call is pending.
    pub async fn next(&mut self) -> Option<FinishedCall<'a>> {
        self.pending.next().await
    }

    /// All are awaited, even if one stops the run: the others' replies go into the cache.
    pub async fn finish(&mut self, trace: &mut Trace) -> Result<()> {
        let finished: Vec<_> = self.pending.by_ref().collect().await;
        finished.into_iter().try_for_each(|call| self.record(call, trace).map(drop))
    }

    pub fn begin(
        &mut self,
        caller: CallSource,
        asked: CallRequest,
        trace: &mut Trace,
    ) -> Result<(), CallDenial> {
        self.asked += 1;
        let (mut body, http, role) = match asked {
            CallRequest::Chat(body, role) => (body, None, role),
            CallRequest::Http(mut http) => {
                (std::mem::take(&mut http.body).parse().unwrap_or_default(), Some(http), None)
            }
        };
        let is_within_limit = self.asked <= self.limits.calls;
        let admitted =
            match is_within_limit.then(|| self.evaluator.take_files(&mut body)).transpose()? {
                Some(files) => files.and_then(|()| self.admit(&body, http)),
                None => {
                    return Err(CallDenial::Overran(format!(
                        "it made more than {} model calls, the cap under [limits]",
                        self.limits.calls
                    )));
                }
            };
        let (model, request) = admitted.map_err(|error| {
            trace.log(TraceStep::Refused { request: body, error: error.clone() });
            CallDenial::Answered(CallResult::Error(error))
        })?;
        if let Some(translation) = self.translation(model, &request) {
            return Err(CallDenial::Answered(translation));
        }
        let asked = self.asked_of.entry(&model.spec().name).or_default();
        *asked += 1;
        if let Some(most) =
            model.spec().calls_per_task.filter(|most| *asked > *most && self.origin.task != LEARN)
        {
            let name = &model.spec().name;
            return Err(CallDenial::Overran(format!(
                "it made more than {most} calls to {name}, its calls_per_task"
            )));
        }
        self.within_caps(request.estimated_tokens()).map_err(CallDenial::Overran)?;
        let repeats =
            self.repeats.entry(hash::of_json(&json!([model.spec().name, request]))).or_default();
        let (origin, cache) =
            (CallOrigin { repeat: *repeats, ..self.origin }, &self.evaluator.cache);
        *repeats += 1;
        let role = role.map(|role| text::headline(&role, MAX_ROLE_LEN));
        let answer = async move {
            let result = cache.call(model, request.clone(), origin).await;
            FinishedCall { caller, model, role, request, result }
        };
        self.pending.push(answer.boxed_local());
        Ok(())
    }

    /// The error is for the harness.
    fn admit(
        &mut self,
        body: &Value,
        http: Option<HttpRequest>,
    ) -> Result<(&'a Model, ModelRequest), String> {
        let (menu, limits) = (&self.evaluator.menu, &self.evaluator.domain.config.limits);
        let (name, only_model) = (body["model"].as_str(), self.limits.only_model);
        let pick = |embeds: bool, is_strict| {
            only_model.filter(|_| !embeds).map_or_else(|| menu.pick(name, embeds, is_strict), Ok)
        };
        let Some(HttpRequest { method, path, betas, is_strict, .. }) = http else {
            let model = pick(false, true)?;
            let request =
                call::request(body, (model.spec().max_tokens, model.spec().temperature), limits)?;
            allow_list::check_built(&request, &self.issued)?;
            return Ok((model, ModelRequest::Built(request)));
        };
        let api = api_at(&method, &path)?;
        allow_list::check(api, body, betas.as_deref(), &self.issued)?;
        let model = pick(api == ProviderApi::Embeddings, is_strict)?;
        self.incidents.extend(menu.is_stand_in(model, name).then_some(Incident::StandInEmbeddings));
        // An export keeps the menu, and an app is shipped without it.
        let is_shipped = self.evaluator.domain.config.app.is_some() && only_model.is_none();
        let alias = name.filter(|name| is_shipped && *name != model.spec().id);
        self.aliases.extend(alias.map(|name| text::headline(name, MAX_ALIAS_LEN)));
        let stored_tokens = self.issued.stored_tokens(body);
        let mut request =
            ProxiedRequest { betas, stored_tokens, ..ProxiedRequest::new(api, body.clone()) };
        request.pin(model, limits.reply_tokens.map(Into::into));
        Ok((model, ModelRequest::Proxied(request)))
    }

    /// Sends a request back to be translated, if it must be. It counts when it comes again.
    fn translation(&mut self, model: &Model, request: &ModelRequest) -> Option<CallResult> {
        let ModelRequest::Proxied(request) = request else { return None };
        let translation = request.translation_for(model)?;
        self.asked -= 1;
        Some(CallResult::Reply(json!(translation)))
    }

    /// Counts and traces the call, and returns what the caller is told.
    pub fn record(&mut self, call: FinishedCall<'a>, trace: &mut Trace) -> Result<CallResult> {
        let FinishedCall { model, role, request, result, .. } = call;
        let (error, http) = match result {
            Ok(mut reply) => {
                self.count(&reply, role.as_ref());
                let http = reply.http.take();
                if reply.finish != FinishReason::Refused {
                    self.issued.note(&reply);
                    self.incidents.extend(incidents(&request, &reply));
                    let returned = match &request {
                        ModelRequest::Built(request) => call::returned(request, &reply),
                        ModelRequest::Proxied(_) => json!(http),
                    };
                    trace.push(TraceStep::call(&model.spec().name, request, reply, role));
                    return Ok(CallResult::Reply(returned));
                }
                (format!("the model refused the request: {}", reply.turn.content), http)
            }
            Err(CallError::Stop(reason)) => return Err(reason),
            // Its refusal may have been the first sign that the model lacks this API.
            Err(_) if let Some(translation) = self.translation(model, &request) => {
                self.asked_of.entry(&model.spec().name).and_modify(|asked| *asked -= 1);
                return Ok(translation);
            }
            Err(
                ref error @ (CallError::TooLong(ref refusal) | CallError::Refused(ref refusal)),
            ) => (error.to_string(), refusal.http.clone()),
        };
        self.incidents.insert(Incident::RefusedRequest);
        trace.log(TraceStep::Refused { request: json!(request), error: error.clone() });
        Ok(http.map_or(CallResult::Error(error), |http| CallResult::Reply(json!(http))))
    }

    fn count(&mut self, &Reply { tokens, dollars, seconds, .. }: &Reply, role: Option<&String>) {
        let usage = Usage { calls: 1, tokens: tokens.total(), dollars, seconds };
        self.usage += usage;
        let has_room =
            |role: &&String| self.roles.len() < MAX_ROLES || self.roles.contains_key(*role);
        if let Some(role) = role.filter(has_room) {
            *self.roles.entry(role.clone()).or_default() += usage;
        }
    }

    /// The error names the limit that is passed.
    pub fn within_caps(&self, more_tokens: u64) -> Result<(), String> {
        let CallLimits { tokens, dollars, .. } = self.limits;
        if self.usage.tokens.saturating_add(more_tokens) > tokens {
            return Err(format!("it needed more than {tokens} tokens, the cap under [limits]"));
        }
        match dollars.zip(self.usage.dollars) {
            Some((cap, spent)) if spent > cap => {
                Err(format!("it spent more than ${cap}, the cap under [limits]"))
            }
            _ => Ok(()),
        }
    }
}

fn api_at(method: &str, path: &str) -> Result<ProviderApi, String> {
    let bare = path.split('?').next().unwrap_or_default().trim_matches('/');
    let found =
        ProviderApi::ALL.into_iter().find(|api| bare.trim_start_matches("v1/") == api.path());
    found.filter(|_| method == "POST").ok_or_else(|| {
        format!(
            "`{}` is not allowed from a sandbox, which may only POST to /v1/chat/completions, \
             /v1/responses, /v1/messages and /v1/embeddings",
            text::headline(&format!("{method} {path}"), 200)
        )
    })
}

fn incidents(request: &ModelRequest, reply: &Reply) -> impl Iterator<Item = Incident> {
    let prompt = match request {
        ModelRequest::Built(request) => &request.messages[..],
        ModelRequest::Proxied(_) => &[],
    };
    let is_empty = without_thinking(&reply.turn.content, prompt).trim().is_empty()
        && reply.turn.tool_calls.is_empty()
        && request.api() != Some(ProviderApi::Embeddings);
    let all = [
        (request.was_truncated_to(reply.tokens), Incident::TruncatedPrompt),
        (is_empty, Incident::EmptyReply),
        (reply.finish == FinishReason::Length, Incident::CutOff),
        (reply.is_estimated, Incident::Uncounted),
    ];
    all.into_iter().filter_map(|(applies, incident)| applies.then_some(incident))
}
