//! What weakens a result, and the sentence that says so.
//!
//! To add one, add a variant and its sentence here. Then raise it where it is known: in
//! `search/caveats.rs` if it comes of how a run is set up, or in `results/caveats.rs` if it comes of
//! how the run went.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::candidate::CandidateId;
use super::constraint::Constraint;
use super::operator::OperatorAction;
use super::results::Incident;
use super::split::Split;
use crate::text;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caveat {
    Exposed {
        by: HeldOutExposure,
    },
    SelfReportedScore,
    SharedInputs {
        split: Split,
        inputs: usize,
    },
    SeedEdited,
    /// `--from` a run that searched on tasks which are now held out.
    InheritedHeldOut {
        run: String,
    },
    /// `harness` is `None` for the resources. `tasks` is `None` if the file could not be searched.
    AnswersInFile {
        harness: Option<String>,
        file: String,
        tasks: Option<usize>,
    },
    /// Files of an app that hold held-out tasks, and so are not in its seed.
    FilesLeftOut {
        files: Vec<String>,
    },
    /// The expected answers are a log's replies.
    Agreement,
    /// What the app's requests call models that have other names.
    ModelAliases {
        names: Vec<String>,
    },
    /// It is on loopback with no price, beside models that are paid.
    AssumedFree {
        model: String,
    },
    ServiceReached {
        address: String,
        requests: usize,
    },
    ConstraintsBroken {
        constraints: Vec<Constraint>,
    },
    Incidents {
        incident: Incident,
        task_runs: usize,
    },
    WebUsed {
        times: usize,
    },
    TestReused {
        looks: usize,
    },
    SmallTest {
        tasks: usize,
        groups: usize,
    },
    SmallValidation {
        tasks: usize,
    },
    ControlNotBeaten {
        votes: usize,
    },
    BelowMajority {
        score: f64,
    },
    /// The seed calls a model, and the winner does not.
    NoModelCalled,
    TunerOnly,
    OutsideProposer,
    Unreviewed,
    Overridden {
        candidate: CandidateId,
    },
    Steered {
        times: usize,
    },
    /// A sentence of format 1 that no other variant stands for.
    Text {
        text: String,
    },
}

/// A way by which code that a model wrote could have reached the held-out tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldOutExposure {
    NoSandbox,
    NoNetworkPolicy,
    TasksInSystemFolder,
    NoJail,
    ManualProposer,
    ProposerReadsBinary,
    BinaryInSystemFolder,
    ContainerNetwork,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: &usize, noun| text::count(*number, noun);
        match self {
            Self::Exposed { by } => write!(f, "The held-out set was not protected: {}.", by.describe()),
            Self::SelfReportedScore => f.write_str(
                "The score was not protected: the harness reports it, and a candidate could tamper \
                 with that. Read the winner's diff before you trust it.",
            ),
            Self::SharedInputs { split, inputs } => write!(
                f,
                "The {split} split shares {} with an earlier split, so its scores may be too high.",
                count(inputs, "input")
            ),
            Self::SeedEdited => f.write_str(
                "A seed has changed since this run began. The run goes on from its own copy, and \
                 measures its gain against that; start a new run to use the edit.",
            ),
            Self::InheritedHeldOut { run } => write!(
                f,
                "Run {run} searched or trained on tasks that are held out here. Its history is \
                 withheld from the agents, but its frontier may fit those tasks."
            ),
            Self::AnswersInFile { harness, file, tasks } => {
                match harness {
                    Some(name) => write!(f, "The harness {name} holds ")?,
                    None => f.write_str("The resources hold ")?,
                }
                match tasks {
                    Some(tasks) => write!(
                        f,
                        "{} and the answers, in {file}, so held-out scores may be too high.",
                        count(tasks, "held-out task")
                    ),
                    None => write!(f, "{file}, which could not be searched for held-out answers."),
                }
            }
            Self::FilesLeftOut { files } => write!(
                f,
                "The app ran without {}, because held-out answers are in there. That is fine unless \
                 the app reads them: then take those rows out, or set allow_answers_in_files = true.",
                text::name_some(files, "file")
            ),
            Self::Agreement => f.write_str(
                "The score is agreement with the logged replies, not accuracy: a right answer loses \
                 where the log is wrong.",
            ),
            Self::ModelAliases { names } => write!(
                f,
                "The app asks for {}, but a different model answered in this run. These figures may \
                 not hold for the model that it asks for.",
                text::name_some(names, "model")
            ),
            Self::AssumedFree { model } => write!(
                f,
                "{model} has no price and is on this machine, so it counts as free. If it is not, \
                 pass --price."
            ),
            Self::ServiceReached { address, requests } => write!(
                f,
                "Harnesses could reach {address}, and sent it {} on scored tasks. The scores depend \
                 on what it holds, which was not searched for held-out answers.",
                count(requests, "request")
            ),
            Self::ConstraintsBroken { constraints } => write!(
                f,
                "No candidate that passed validation keeps the constraints ({}), so the winner breaks them.",
                Vec::from_iter(constraints.iter().map(ToString::to_string)).join(", ")
            ),
            Self::Incidents { incident, task_runs } => {
                write!(f, "In {} {}", count(task_runs, "task run"), incident.describe())
            }
            Self::WebUsed { times } => write!(
                f,
                "The proposers used the web {}, where a public benchmark's answers may be; \
                 web.jsonl lists each use.",
                count(times, "time")
            ),
            Self::TestReused { looks } => write!(
                f,
                "This test set has been looked at {}. Choosing among looks inflates a gain.",
                count(looks, "time")
            ),
            Self::SmallTest { tasks, groups } => {
                write!(f, "The test has only {}", count(tasks, "task"))?;
                if groups < tasks {
                    write!(f, " in {}", count(groups, "group"))?;
                }
                f.write_str(", so it can show only a large gain.")
            }
            Self::SmallValidation { tasks } => write!(
                f,
                "The winner is chosen on only {}, so luck has a part in it.",
                count(tasks, "validation task")
            ),
            Self::ControlNotBeaten { votes } => write!(
                f,
                "The winner is not significantly better than the seed with {votes} votes, which needs no search."
            ),
            Self::BelowMajority { score } => write!(
                f,
                "The winner is worse than guessing: always giving the commonest label would score \
                 {score:.3} on the test."
            ),
            Self::NoModelCalled => f.write_str(
                "The winner called no model on any task: it is plain code. To require the model, \
                 say so in the brief, or set constraints = [\"tokens >= 1\"].",
            ),
            Self::TunerOnly => f.write_str(
                "No agents took part: a tuner tried the seeds' settings, and wrote no new code.",
            ),
            Self::OutsideProposer => f.write_str(
                "The candidates were written outside this tool, with the web in reach, where public \
                 tasks and their answers can be found.",
            ),
            Self::Unreviewed => {
                f.write_str("No reviewer read the code: only the checks stood against a cheat.")
            }
            &Self::Overridden { candidate } => {
                write!(f, "The operator {}.", OperatorAction::Override { candidate })
            }
            Self::Steered { times } => write!(
                f,
                "The operator, who can see held-out results, steered the search {}.",
                count(times, "time")
            ),
            Self::Text { text } => f.write_str(text),
        }
    }
}

impl HeldOutExposure {
    pub const ALL: [Self; 8] = [
        Self::NoSandbox,
        Self::NoNetworkPolicy,
        Self::TasksInSystemFolder,
        Self::NoJail,
        Self::ManualProposer,
        Self::ProposerReadsBinary,
        Self::BinaryInSystemFolder,
        Self::ContainerNetwork,
    ];

    fn describe(self) -> &'static str {
        match self {
            Self::NoSandbox => "harnesses ran with no sandbox",
            Self::NoNetworkPolicy => "the cluster enforces no NetworkPolicy on the harnesses' Pods",
            Self::TasksInSystemFolder => {
                "the task files are in a system folder, which sandboxed code can read"
            }
            Self::NoJail => "no jail could be set up here for the proposer's command",
            Self::ManualProposer => "a manual proposer can read any file",
            Self::ProposerReadsBinary => {
                "the proposer's command can read this binary's bundled tasks"
            }
            Self::BinaryInSystemFolder => {
                "this binary and its bundled tasks are in a system folder, which sandboxed code can read"
            }
            Self::ContainerNetwork => {
                "code in the tasks' containers had the network, where public solutions can be found"
            }
        }
    }
}

impl Incident {
    fn describe(self) -> &'static str {
        match self {
            Self::TruncatedPrompt => {
                "the server counted far fewer tokens than the prompt has, so it probably truncated it. \
                 Raise its context window (for Ollama, OLLAMA_CONTEXT_LENGTH), and pass --no-cache."
            }
            Self::RefusedRequest => {
                "the provider refused a request, as too long, malformed or against its policy. The \
                 traces quote it."
            }
            Self::EmptyReply => {
                "a reply was empty, or held only thinking. For a model that thinks, raise \
                 `thinking_tokens` or lower `reasoning_effort`; through an SDK, raise the request's own limit."
            }
            Self::CutOff => "a reply was cut off at its max_tokens.",
            Self::Uncounted => {
                "the server did not count a reply's tokens, so they are estimated from its length. \
                 For a stream, ask for them with `stream_options`."
            }
            Self::StandInEmbeddings => {
                "the harness named an embedding model that is not under [models], and the embedded \
                 one answered. Add it there to measure it."
            }
            Self::Unmarked => {
                "a judge gave no usable marks, though it marks other answers. They count as 0."
            }
            Self::SharedContainer => {
                "the tests ran in the harness's own container, as the task cannot be solved \
                 otherwise. What a harness leaves there can forge a reward, so read the winner's \
                 traces. If such a task needs only more files, name them in environment.keep."
            }
        }
    }
}

/// As the output of commands has them.
pub fn sentences(caveats: impl IntoIterator<Item = Caveat>) -> Vec<String> {
    caveats.into_iter().map(|caveat| caveat.to_string()).collect()
}
