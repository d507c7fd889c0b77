//! The everyday assistant: the proposer's tool loop, on a folder of the user's.
//!
//! It prints nothing. Whoever shows it reads its [`AssistantUpdate`]s.

mod conversation;
mod session;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

pub use self::conversation::{UserInput, converse};
pub use self::session::Session;
use crate::agent::{
    AddressGuard, Agent, AllowedHost, Browser, GaveUp, OptionalTools, ShellOptions, Toolbox,
    Transcript, TranscriptEntry, UnknownAddresses, WebAccess, WebClient, WebSource, WebTools,
    WebVisit, Workspace,
};
use crate::config::{DEFAULT_BUDGET, ModelRoles, SandboxConfig, dollar_cap};
use crate::error::{Error, Result};
use crate::model::{
    CostMeter, KEYLESS_MODEL, Ledger, Model, ModelConfig, ModelConnection, ModelSpec, Provider,
    SpendingCaps, StreamDelta,
};
use crate::runtime::{AppContext, EventSink};
use crate::sandbox::Jail;
use crate::template;
use crate::types::{Budget, Event, ModelChoice, Price, Spending, Stage};

const FREE_ROUTER: &str = "openrouter/free";

pub struct AssistantOptions {
    pub models: ModelChoice,
    pub budget: Budget,
    pub max_turns: usize,
    pub reach: WebAccess,
    pub allowed: Vec<AllowedHost>,
    pub allow_net: bool,
    /// Whether someone is there to answer an [`AssistantUpdate::PendingQuestion`].
    pub can_ask: bool,
}

pub enum AssistantUpdate {
    /// More of the reply that is arriving.
    Text(String),
    /// The transcript has grown. A reply here replaces the text that arrived.
    Entry(TranscriptEntry),
    Event(Event),
    /// Whether to run a command, or open an address. The next line that the inbox hears answers it.
    Question(String),
    /// A turn has begun, or a command of the user's.
    Busy,
    /// It has ended, with an answer if it gave one.
    Idle {
        answer: Option<AssistantAnswer>,
        model: String,
        spent: Spending,
    },
}

#[derive(Serialize)]
pub struct AssistantAnswer {
    pub answer: String,
    /// It met the limit on turns.
    pub stopped_early: bool,
    pub sources: Vec<WebSource>,
}

/// What the user says while the assistant works.
#[derive(Clone, Default)]
pub struct UserInbox(Arc<Mutex<(VecDeque<String>, Option<PendingQuestion>)>>);

/// One that waits for a yes or a no.
type PendingQuestion = oneshot::Sender<bool>;

impl UserInbox {
    pub fn hear(&self, line: String) {
        let (notes, question) = &mut *self.0.lock();
        match question.take().filter(|asker| !asker.is_closed()) {
            Some(asker) => {
                let _ = asker.send(matches!(line.trim().to_lowercase().as_str(), "y" | "yes"));
            }
            None => notes.push_back(line),
        }
    }

    fn next_note(&self) -> Option<String> {
        self.0.lock().0.pop_front()
    }
}

pub struct Assistant<'a> {
    pub inbox: UserInbox,
    pub session: Session,
    parts: AssistantParts<'a>,
}

/// All but the conversation.
struct AssistantParts<'a> {
    context: &'a AppContext,
    settings: AssistantOptions,
    model: Model,
    workspace: Workspace,
    jail: Jail,
    web: Option<WebClient>,
    browser: Browser,
    updates: mpsc::UnboundedSender<AssistantUpdate>,
}

impl<'a> Assistant<'a> {
    pub async fn open(
        settings: AssistantOptions,
        folder: PathBuf,
        session: impl FnOnce() -> Result<Session>,
        context: &'a AppContext,
    ) -> Result<(Self, mpsc::UnboundedReceiver<AssistantUpdate>)> {
        let (updates, heard) = mpsc::unbounded_channel();
        let spec = choose(settings.models.agents.clone(), &settings.models, context).await?;
        // `/model` may name a paid one later, so the default cap stands from the start.
        let dollars = dollar_cap(settings.budget, [&spec])?
            .or((settings.budget == Budget::Default).then_some(DEFAULT_BUDGET));
        let forward = updates.clone();
        let events =
            EventSink::new(move |event| drop(forward.send(AssistantUpdate::Event(event.clone()))));
        let meter = CostMeter {
            events,
            ..CostMeter::new(Ledger::in_memory(SpendingCaps { dollars, task_runs: None }), context)
        };
        let guard = AddressGuard::new(settings.reach, settings.allowed.clone(), &context.env)?;
        let web = (settings.reach == WebAccess::Public)
            .then(|| WebClient::new(guard.clone(), &context.env))
            .transpose()?;
        let own_guard = if settings.allow_net { guard.clone() } else { guard.for_own_pages() };
        let mut session = session()?;
        let watcher = updates.clone();
        session
            .transcript
            .entries()
            .iter()
            .for_each(|entry| drop(watcher.send(AssistantUpdate::Entry(entry.clone()))));
        session
            .transcript
            .watch(move |entry| drop(watcher.send(AssistantUpdate::Entry(entry.clone()))));
        let workspace = Workspace::of_user(folder, &context.project);
        let parts = AssistantParts {
            model: connect(spec, &meter, context, &updates).await?,
            jail: jail_for(&workspace, context).await,
            browser: Browser::new(Arc::new(guard), Arc::new(own_guard), &context.env),
            context,
            settings,
            workspace,
            web,
            updates,
        };
        Ok((Self { inbox: UserInbox::default(), session, parts }, heard))
    }

    pub fn model(&self) -> &str {
        &self.parts.model.spec().name
    }

    pub fn spent(&self) -> Spending {
        self.parts.model.meter().ledger.spent()
    }

    /// Answers `question`, or with none, finishes the round that was cut short.
    /// It may be dropped at any point, and the next turn goes on from there.
    pub async fn turn(&mut self, question: Option<&str>) -> Result<AssistantAnswer> {
        let transcript = &mut self.session.transcript;
        transcript.abandon_calls()?;
        let round = transcript.rounds().saturating_sub(usize::from(question.is_none()));
        let (listed, read) = (RefCell::new(Vec::new()), RefCell::new(Vec::<WebSource>::new()));
        let on_visit = |visit: WebVisit<'_>| {
            match visit {
                WebVisit::Listed(source) => listed.borrow_mut().push(source),
                WebVisit::Read(source) => read.borrow_mut().push(source),
                WebVisit::Asking { .. } => {}
            }
            Ok(())
        };
        let work = async |agent: &Agent<'_>| match agent
            .respond(transcript, round, question.unwrap_or_default())
            .await?
        {
            Err(GaveUp::OutOfTurns) => agent.conclude(transcript).await,
            ending => Ok(ending),
        };
        let ending = self.parts.with_agent(&self.inbox, &on_visit, work).await?;
        let stopped_early = Agent::met_limit(&self.session.transcript, round);
        let answer = match ending {
            Ok(answer) => answer,
            Err(GaveUp::OutOfTurns) => "The turns ran out before there was an answer.".to_owned(),
            Err(gave_up) => {
                return Err(Error::Fault(format!("there is no answer: the agent {gave_up}")));
            }
        };
        Ok(AssistantAnswer {
            sources: sources(read.take(), listed.take(), &answer),
            answer,
            stopped_early,
        })
    }

    /// Whether there was anything to compact.
    async fn compact(&mut self) -> Result<bool> {
        let transcript: &mut Transcript = &mut self.session.transcript;
        self.parts
            .with_agent(&self.inbox, &|_| Ok(()), async |agent| agent.compact(transcript).await)
            .await
    }

    async fn switch_to(&mut self, name: &str) -> Result<()> {
        let AssistantParts { context, settings, model, updates, .. } = &mut self.parts;
        let spec = choose(Some(name.to_owned()), &settings.models, context).await?;
        dollar_cap(settings.budget, [&spec])?;
        let context = AppContext { events: model.meter().events.clone(), ..(*context).clone() };
        *model = connect(spec, model.meter(), &context, updates).await?;
        Ok(())
    }
}

impl AssistantParts<'_> {
    async fn with_agent<T>(
        &self,
        inbox: &UserInbox,
        on_visit: &dyn Fn(WebVisit<'_>) -> Result<()>,
        work: impl AsyncFnOnce(&Agent<'_>) -> Result<T>,
    ) -> Result<T> {
        let ask = |question: String| {
            let (asker, reply) = oneshot::channel();
            inbox.0.lock().1 = Some(asker);
            let _ =
                self.updates.send(AssistantUpdate::Question(format!("{question}\nType y or n.")));
            reply
        };
        let optional = OptionalTools {
            web: self.web.as_ref().map(|web| WebTools { web, on_visit }),
            browser: Some(&self.browser),
            shell: Some(ShellOptions {
                network: self.settings.allow_net,
                ask: self.settings.can_ask.then_some(&ask),
            }),
            addresses: match self.settings {
                AssistantOptions { allow_net: true, .. } => UnknownAddresses::Allow,
                AssistantOptions { can_ask: true, .. } => UnknownAddresses::Ask(&ask),
                _ => UnknownAddresses::Refuse,
            },
        };
        let has_tools = self.model.spec().endpoint.provider != Provider::Embedded;
        let facts = json!({"has_tools": has_tools, "has_web": self.web.is_some(), "today": jiff::ZonedDateTime::now().date().to_string()});
        let agent = Agent {
            model: &self.model,
            stage: Stage::Answer,
            subject: "agent".to_owned(),
            system: template::render(include_str!("rules.md"), &facts)?,
            toolbox: match has_tools {
                true => Toolbox::full(&self.workspace, &self.jail).with_optional(optional),
                false => Toolbox::empty(&self.workspace),
            },
            max_turns: self.settings.max_turns,
            notes: &|_| Ok(inbox.next_note()),
        };
        work(&agent).await
    }
}

async fn choose(
    named: Option<String>,
    models: &ModelChoice,
    context: &AppContext,
) -> Result<ModelSpec> {
    let by_key = context.env.get("OPENROUTER_API_KEY").map(|_| FREE_ROUTER.to_owned());
    let name = named.or_else(|| context.env.get("OPENROUTER_MODEL")).or(by_key).unwrap_or_else(|| {
        context.events.notice(
            "No model is named and there is no key, so this is a very small model, with no tools and no web. \
             For a better one, pass --model, or set OPENROUTER_API_KEY in the shell or in ./.env.",
        );
        KEYLESS_MODEL.to_owned()
    });
    let is_embedded = Provider::split(&name)?.0 == Provider::Embedded;
    let config = ModelConfig {
        price: (name == FREE_ROUTER).then_some(Price::FREE),
        // So small a model rambles, at a few words a second.
        max_tokens: std::num::NonZeroU32::new(512).filter(|_| is_embedded),
        name: Some(name),
        ..ModelConfig::default()
    };
    ModelRoles::priced(config, models, &context.env)
        .await?
        .ok_or_else(|| Error::Input("name a model with --model".into()))
}

async fn connect(
    spec: ModelSpec,
    meter: &CostMeter,
    context: &AppContext,
    updates: &mpsc::UnboundedSender<AssistantUpdate>,
) -> Result<Model> {
    let updates = updates.clone();
    Ok(Model::new(ModelConnection::open(spec, context).await?, meter).heard_by(move |piece| {
        if let StreamDelta::Text(text) = piece {
            let _ = updates.send(AssistantUpdate::Text(text.to_owned()));
        }
    }))
}

/// A container, where the native jail could not hide the workspace's keys.
async fn jail_for(workspace: &Workspace, context: &AppContext) -> Jail {
    let (settings, owner) = (
        SandboxConfig::default().settings(false, &context.env),
        format!("answer-{}", std::process::id()),
    );
    let jail = Jail::open(&settings, &owner).await;
    match jail.can_hide() || workspace.secret_files().is_empty() {
        true => jail,
        false => jail.in_container(&settings, &owner).await,
    }
}

/// The pages that were read and those that the answer cites, or else the first that a search showed.
fn sources(mut used: Vec<WebSource>, listed: Vec<WebSource>, answer: &str) -> Vec<WebSource> {
    used.extend(listed.iter().filter(|source| answer.contains(&source.url)).cloned());
    if used.is_empty() {
        used.extend(listed.into_iter().take(5));
    }
    let mut seen = std::collections::HashSet::new();
    used.retain(|source| seen.insert(source.url.clone()));
    used
}
