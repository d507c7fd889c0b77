//! The toy job. A harness sends `level N: INPUT`, and the scripted model gets
//! N tasks in ten right, so a test chooses each candidate's score.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Call, Mock, Project, Reply};

pub const PASS: &str = r#"{"passed": true, "blockers": [], "files_read": ["harness.py", "initial_program.py"], "tests": [], "notes": "fine"}"#;

/// Twenty tasks a split. Each input names its split in capitals, so that a
/// test can look for it where it must not be.
pub fn toy(mock: &Mock) -> Project {
    let project = Project::new(
        r#"seeds = ["seed"]
[tasks]
train = "train.jsonl"
search = "search.jsonl"
validation = "validation.jsonl"
test = "test.jsonl"
[evaluator]
scorer = "exact"
[model]
name = "openai:fixed"
[sandbox]
kind = "none"
"#,
    );
    for (hundreds, split) in (1..).zip(["train", "search", "validation", "test"]) {
        let task = |n: usize| {
            let (number, name) = (hundreds * 100 + n, split.to_uppercase());
            json!({"input": format!("{name}-ITEM {number}"), "expected": format!("ans{number}")})
        };
        project.write(
            &format!("{split}.jsonl"),
            (0..20).map(|n| format!("{}\n", task(n))).collect::<String>(),
        );
    }
    project.write("seed/harness.py", harness(2));
    project.with_env("OPENAI_BASE_URL", &mock.url)
}

pub fn harness(level: impl ToString) -> String {
    format!(
        r#"class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, text):
        level = {}
        return self.ctx.llm(f"level {{level}}: {{text}}", max_tokens=16)
"#,
        level.to_string()
    )
}

/// A seed for the tuner.
pub fn knobbed() -> String {
    harness("self.ctx.knob('level', 2, [1, 2, 3, 4, 5, 6, 7, 8, 9])")
}

pub fn write_harness(code: &str) -> Reply {
    Reply::tools([
        ("write", json!({"path": "candidate/harness.py", "content": code})),
        ("write", json!({"path": "proposal.md", "content": "A scripted change."})),
    ])
}

/// What the scripted agents do, by candidate number.
#[derive(Clone, Default)]
pub struct Script {
    drafts: BTreeMap<usize, Vec<String>>,
    verdicts: BTreeMap<usize, Vec<String>>,
    pick: Option<String>,
}

impl Script {
    /// `harness.py` at each turn of its proposer. By default, candidate N has level N + 2.
    pub fn drafts(mut self, candidate: usize, drafts: &[&str]) -> Self {
        self.drafts.insert(candidate, drafts.iter().map(|&it| it.to_owned()).collect());
        self
    }

    /// The reviewer's answer, and its answer when asked again.
    pub fn verdicts(mut self, candidate: usize, verdicts: &[impl ToString]) -> Self {
        self.verdicts.insert(candidate, verdicts.iter().map(ToString::to_string).collect());
        self
    }

    /// By default, the adjudicator picks the first that it is offered.
    pub fn pick(self, answer: impl ToString) -> Self {
        Self { pick: Some(answer.to_string()), ..self }
    }

    pub fn serve(self) -> Mock {
        Mock::start(move |call| self.reply(call))
    }

    pub fn reply(&self, call: &Call) -> Reply {
        if call.is_from("proposer") {
            let usual = [harness(call.candidate() + 2)];
            let drafts = self.drafts.get(&call.candidate()).map_or(&usual[..], Vec::as_slice);
            let is_return =
                |it: &&Value| it["role"] == "user" && it.to_string().contains("came back");
            let round = call.messages().iter().filter(is_return).count();
            let has_written = call.messages().last().unwrap()["role"] == "tool";
            drafts
                .get(round)
                .filter(|_| !has_written)
                .map_or(Reply::text("Done."), |code| write_harness(code))
        } else if call.is_from("reviewer") {
            let verdicts = self.verdicts.get(&call.candidate());
            let verdict = verdicts.and_then(|it| it.get(call.count("assistant")).or(it.last()));
            Reply::text(verdict.map_or(PASS, String::as_str))
        } else if call.is_from("adjudicator") {
            let first =
                json!({"pick": format!("candidate-{}", call.candidate()), "reason": "the best"});
            Reply::text(self.pick.clone().unwrap_or(first.to_string()))
        } else {
            Reply::text(Self::answer(call.last()))
        }
    }

    /// What the fixed model says.
    pub fn answer(prompt: &str) -> String {
        let mut numbers = prompt.split([' ', ':']).filter_map(|word| word.parse::<usize>().ok());
        match (numbers.next(), numbers.next()) {
            (Some(level), Some(number)) if number % 10 < level => format!("ans{number}"),
            // As long as a right answer, so that a level changes no count of tokens.
            _ => "ans000".to_owned(),
        }
    }
}
