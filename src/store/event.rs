//! What happens during work: shown as progress, and kept in `events.jsonl`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Act, Adjudication, CandidateId, Figures, Journal, Outcome, Split, Stopped};
use crate::error::Result;

/// What time and money are being spent on.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Propose,
    /// A proposer runs its draft.
    Try,
    Check,
    Review,
    Gate1,
    Adjudicate,
    Gate2,
    Test,
    Eval,
    Answer,
}

impl Stage {
    /// The tasks that this stage scores a run's candidates on.
    pub fn split(self) -> Option<Split> {
        match self {
            Self::Gate1 => Some(Split::Search),
            Self::Gate2 => Some(Split::Validation),
            Self::Test => Some(Split::Test),
            _ => None,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gate1 => f.write_str("gate 1"),
            Self::Gate2 => f.write_str("gate 2"),
            other => other.serialize(f),
        }
    }
}

/// A `subject` is a candidate's id, or the name of a harness outside any run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        run: String,
        resumed: bool,
    },
    Notice {
        text: String,
    },
    Warning {
        text: String,
    },
    Iteration {
        iteration: usize,
        of: usize,
    },
    Stage {
        subject: String,
        stage: Stage,
    },
    Evaluated {
        subject: String,
        stage: Stage,
        figures: Figures,
    },
    /// `--approve`: the candidate waits for a yes.
    Awaiting {
        candidate: CandidateId,
        diff: PathBuf,
    },
    Proposed {
        candidate: CandidateId,
        proposal: String,
    },
    Returned {
        candidate: CandidateId,
        reason: String,
    },
    Outcome {
        candidate: CandidateId,
        outcome: Outcome,
        reason: Option<String>,
    },
    Milestone(Milestone),
    Adjudicated(Adjudication),
    Recorded {
        iteration: usize,
    },
    Operator(Act),
    Retry {
        model: String,
        cause: String,
        seconds: f64,
    },
    Stopped {
        stopped: Stopped,
        reason: Option<String>,
    },
    // The rest are only shown: scores and transcripts already keep them.
    Progress {
        subject: String,
        stage: Stage,
        done: usize,
        total: usize,
    },
    Tool {
        subject: String,
        call: String,
    },
    Download {
        file: String,
        done: u64,
        total: Option<u64>,
    },
}

/// What the run had spent when a candidate reached an outcome.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub candidate: CandidateId,
    pub dollars: Option<f64>,
    pub tokens: u64,
    pub task_runs: u64,
}

/// One line of `events.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub time: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// Where events go. Clones share one observer and one file.
#[derive(Clone)]
pub struct Events {
    observer: Arc<dyn Fn(&Event) + Send + Sync>,
    journal: Arc<OnceLock<Journal<Logged>>>,
}

impl Events {
    pub fn new(observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), journal: Arc::default() }
    }

    /// Also appends every later event to `path`.
    pub fn keep_in(&self, path: &Path) -> Result<()> {
        let (journal, _) = Journal::open(path)?;
        self.journal.get_or_init(|| journal);
        Ok(())
    }

    pub fn emit(&self, event: Event) {
        let fleeting =
            matches!(event, Event::Progress { .. } | Event::Tool { .. } | Event::Download { .. });
        if let Some(journal) = self.journal.get().filter(|_| !fleeting) {
            // No work depends on this file. On a full disk, the next write that
            // does matter stops the run and says why.
            let _ = journal.append(&Logged { time: Timestamp::now(), event: event.clone() });
        }
        // Last, since an observer may read the file.
        (self.observer)(&event);
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Warning { text: text.into() });
    }

    pub fn stage(&self, subject: impl ToString, stage: Stage) {
        self.emit(Event::Stage { subject: subject.to_string(), stage });
    }
}
