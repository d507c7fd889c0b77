//! The everyday assistant: the proposer's tool loop, on a folder of the user's.
//!
//! It prints nothing. Whoever shows it reads its [`Update`]s.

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

pub use self::conversation::{Input, converse};
pub use self::session::Session;
use crate::agent::{
    Addresses, Agent, Entry, Extras, GaveUp, Shell, Source, Toolbox, Transcript, Visit, WebTools,
    Workspace,
};
use crate::browser::Browser;
use crate::domain::SandboxConfig;
use crate::error::{Error, Result};
use crate::model::{
    Caps, Connection, KEYLESS_MODEL, Ledger, Meter, Model, ModelConfig, Piece, Provider, Spec,
};
use crate::sandbox::Jail;
use crate::search::{Cast, Host, cap};
use crate::store::{Budget, Event, Events, ModelChoice, Price, Spent, Stage};
use crate::template;
use crate::web::{AllowedHost, Guard, Reach, Web};

const FREE_ROUTER: &str = "openrouter/free";

pub struct Settings {
    pub models: ModelChoice,
    pub budget: Budget,
    pub max_turns: usize,
    pub reach: Reach,
    pub allowed: Vec<AllowedHost>,
    pub allow_net: bool,
    /// Whether someone is there to answer an [`Update::Question`].
    pub can_ask: bool,
}

pub enum Update {
    /// More of the reply that is arriving.
    Text(String),
    /// The transcript has grown. A reply here replaces the text that arrived.
    Entry(Entry),
    Event(Event),
    /// Whether to run a command, or open an address. The next line that the inbox hears answers it.
    Question(String),
    /// A turn has begun, or a command of the user's.
    Busy,
    /// It has ended, with an answer if it gave one.
    Idle {
        answer: Option<Answer>,
        model: String,
        spent: Spent,
    },
}

#[derive(Serialize)]
pub struct Answer {
    pub answer: String,
    /// It met the limit on turns.
    pub stopped_early: bool,
    pub sources: Vec<Source>,
}

/// What the user says while the assistant works.
#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<(VecDeque<String>, Option<Question>)>>);

/// One that waits for a yes or a no.
type Question = oneshot::Sender<bool>;

impl Inbox {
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
    pub inbox: Inbox,
    pub session: Session,
    means: Means<'a>,
}

/// All but the conversation.
struct Means<'a> {
    host: &'a Host,
    settings: Settings,
    model: Model,
    workspace: Workspace,
    jail: Jail,
    web: Option<Web>,
    browser: Browser,
    updates: mpsc::UnboundedSender<Update>,
}

impl<'a> Assistant<'a> {
    pub async fn open(
        settings: Settings,
        folder: PathBuf,
        session: impl FnOnce() -> Result<Session>,
        host: &'a Host,
    ) -> Result<(Self, mpsc::UnboundedReceiver<Update>)> {
        let (updates, heard) = mpsc::unbounded_channel();
        let spec = choose(settings.models.agents.clone(), &settings.models, host).await?;
        // `/model` may name a paid one later, so the default cap stands from the start.
        let dollars = cap(settings.budget, [&spec])?
            .or((settings.budget == Budget::Default).then_some(crate::search::DEFAULT_BUDGET));
        let forward = updates.clone();
        let events = Events::new(move |event| drop(forward.send(Update::Event(event.clone()))));
        let meter =
            Meter { events, ..host.meter(Ledger::in_memory(Caps { dollars, task_runs: None })) };
        let guard = Guard::new(settings.reach, settings.allowed.clone(), &host.env)?;
        let web = (settings.reach == Reach::Public)
            .then(|| Web::new(guard.clone(), &host.env))
            .transpose()?;
        let own_guard = if settings.allow_net { guard.clone() } else { guard.for_own_pages() };
        let mut session = session()?;
        let watcher = updates.clone();
        session
            .transcript
            .entries()
            .iter()
            .for_each(|entry| drop(watcher.send(Update::Entry(entry.clone()))));
        session.transcript.watch(move |entry| drop(watcher.send(Update::Entry(entry.clone()))));
        let workspace = Workspace::of_user(folder);
        let means = Means {
            model: connect(spec, &meter, &host.events, &updates).await?,
            jail: jail_for(&workspace, host).await,
            browser: Browser::new(guard, own_guard, &host.env),
            host,
            settings,
            workspace,
            web,
            updates,
        };
        Ok((Self { inbox: Inbox::default(), session, means }, heard))
    }

    pub fn model(&self) -> &str {
        &self.means.model.spec().name
    }

    pub fn spent(&self) -> Spent {
        self.means.model.meter().ledger.spent()
    }

    /// Answers `question`, or with none, finishes the round that was cut short.
    /// It may be dropped at any point, and the next turn goes on from there.
    pub async fn turn(&mut self, question: Option<&str>) -> Result<Answer> {
        let transcript = &mut self.session.transcript;
        transcript.abandon_calls()?;
        let round = transcript.rounds().saturating_sub(usize::from(question.is_none()));
        let (listed, read) = (RefCell::new(Vec::new()), RefCell::new(Vec::<Source>::new()));
        let witness = |visit: Visit<'_>| {
            match visit {
                Visit::Listed(source) => listed.borrow_mut().push(source),
                Visit::Read(source) => read.borrow_mut().push(source),
                Visit::Asking { .. } => {}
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
        let ending = self.means.with_agent(&self.inbox, &witness, work).await?;
        let stopped_early = Agent::met_limit(&self.session.transcript, round);
        let answer = match ending {
            Ok(answer) => answer,
            Err(GaveUp::OutOfTurns) => "The turns ran out before there was an answer.".to_owned(),
            Err(gave_up) => {
                return Err(Error::Fault(format!("there is no answer: the agent {gave_up}")));
            }
        };
        Ok(Answer { sources: sources(read.take(), listed.take(), &answer), answer, stopped_early })
    }

    /// Whether there was anything to compact.
    async fn compact(&mut self) -> Result<bool> {
        let transcript: &mut Transcript = &mut self.session.transcript;
        self.means
            .with_agent(&self.inbox, &|_| Ok(()), async |agent| agent.compact(transcript).await)
            .await
    }

    async fn switch_to(&mut self, name: &str) -> Result<()> {
        let Means { host, settings, model, updates, .. } = &mut self.means;
        let spec = choose(Some(name.to_owned()), &settings.models, host).await?;
        cap(settings.budget, [&spec])?;
        *model = connect(spec, model.meter(), &model.meter().events, updates).await?;
        Ok(())
    }
}

impl Means<'_> {
    async fn with_agent<T>(
        &self,
        inbox: &Inbox,
        witness: &dyn Fn(Visit<'_>) -> Result<()>,
        work: impl AsyncFnOnce(&Agent<'_>) -> Result<T>,
    ) -> Result<T> {
        let ask = |question: String| {
            let (asker, reply) = oneshot::channel();
            inbox.0.lock().1 = Some(asker);
            let _ = self.updates.send(Update::Question(format!("{question}\nType y or n.")));
            reply
        };
        let extras = Extras {
            web: self.web.as_ref().map(|web| WebTools { web, witness }),
            browser: Some(&self.browser),
            shell: Some(Shell {
                network: self.settings.allow_net,
                ask: self.settings.can_ask.then_some(&ask),
            }),
            addresses: match self.settings {
                Settings { allow_net: true, .. } => Addresses::Allow,
                Settings { can_ask: true, .. } => Addresses::Ask(&ask),
                _ => Addresses::Refuse,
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
                true => Toolbox::full(&self.workspace, &self.jail).with_extras(extras),
                false => Toolbox::empty(&self.workspace),
            },
            max_turns: self.settings.max_turns,
            notes: &|_| Ok(inbox.next_note()),
        };
        work(&agent).await
    }
}

async fn choose(named: Option<String>, models: &ModelChoice, host: &Host) -> Result<Spec> {
    let by_key = host.env.get("OPENROUTER_API_KEY").map(|_| FREE_ROUTER.to_owned());
    let name = named.or_else(|| host.env.get("OPENROUTER_MODEL")).or(by_key).unwrap_or_else(|| {
        host.events.notice(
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
    Cast::priced(config, models, &host.env)
        .await?
        .ok_or_else(|| Error::Input("name a model with --model".into()))
}

async fn connect(
    spec: Spec,
    meter: &Meter,
    downloads: &Events,
    updates: &mpsc::UnboundedSender<Update>,
) -> Result<Model> {
    let updates = updates.clone();
    Ok(Model::new(Connection::open(spec, downloads).await?, meter).heard_by(move |piece| {
        if let Piece::Text(text) = piece {
            let _ = updates.send(Update::Text(text.to_owned()));
        }
    }))
}

/// A container, where the native jail could not hide the workspace's keys.
async fn jail_for(workspace: &Workspace, host: &Host) -> Jail {
    let (settings, owner) = (
        SandboxConfig::default().settings(false, &host.env),
        format!("answer-{}", std::process::id()),
    );
    let jail = Jail::open(&settings, &owner).await;
    match jail.can_hide() || workspace.secret_files().is_empty() {
        true => jail,
        false => jail.in_container(&settings, &owner).await,
    }
}

/// The pages that were read and those that the answer cites, or else the first that a search showed.
fn sources(mut used: Vec<Source>, listed: Vec<Source>, answer: &str) -> Vec<Source> {
    used.extend(listed.iter().filter(|source| answer.contains(&source.url)).cloned());
    if used.is_empty() {
        used.extend(listed.into_iter().take(5));
    }
    let mut seen = std::collections::HashSet::new();
    used.retain(|source| seen.insert(source.url.clone()));
    used
}
