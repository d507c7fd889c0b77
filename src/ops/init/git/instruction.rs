//! A task's instruction: all that its tests need, and nothing of its solution.
//!
//! A model writes it as an issue would put it, or else it is the commit's message. Either way, it is
//! checked for lines of the solution, and any new name that the tests use and it lacks is added.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::task::{DraftTask, DropReason, changed_lines};
use super::test_id::TestId;
use crate::dataset::code_lines::{plain, telling};
use crate::error::Result;
use crate::evaluate::Evaluator;
use crate::model::CallOrigin;
use crate::store::FileTree;
use crate::text::regex;
use crate::types::Stage;
use crate::{template, text};

/// What the model answers where no fair instruction can be written.
const UNFAIR: &str = "UNFAIR";

const REPLY_TOKENS: u32 = 2_000;
const MAX_TESTS_LEN: usize = 14_000;
const MAX_OUTPUT_LEN: usize = 3_000;
const MAX_NAMED_TESTS: usize = 20;

/// Of each of the first few tests that a planted fault breaks.
const SHOWN_TESTS: usize = 3;

pub struct InstructionWriter<'a> {
    task: &'a DraftTask,
    /// The repository as a solver gets it.
    visible: FileTree,
    hidden: FileTree,
}

impl<'a> InstructionWriter<'a> {
    pub fn of(task: &'a DraftTask) -> Result<Self> {
        let [visible, hidden] =
            ["environment", "tests/files"].map(|it| FileTree::load(&task.folder.join(it)));
        Ok(Self { task, visible: visible?, hidden: hidden? })
    }

    /// By `evaluator`'s fixed model, if it has one. That is told once of a leak.
    pub async fn write(&self, evaluator: &Evaluator) -> Result<Result<String, DropReason>> {
        let mut leaked = Vec::new();
        for round in 0..2 {
            let draft = match evaluator.menu.fixed {
                Some(_) => self.ask(evaluator, &leaked, round).await?,
                None => self.without_a_model(),
            };
            if draft.is_empty() || draft.starts_with(UNFAIR) {
                return Ok(Err(DropReason::Unfair));
            }
            leaked = self.leaked_in(&draft);
            if leaked.is_empty() {
                return Ok(Ok(self.with_new_names(draft)));
            }
        }
        Ok(Err(DropReason::Leak))
    }

    /// The files of the tests that it fixes, by their last names.
    pub fn files_of_fixed_tests(&self) -> impl Iterator<Item = &str> {
        let tests = &self.task.fail_to_pass;
        let holds_one = |name: &&str| {
            let source = self.hidden.text(name).unwrap_or_default();
            tests.iter().any(|test| TestId(test).definition_in(&source).is_some())
        };
        self.hidden.files().map(|(name, _)| name).filter(holds_one)
    }

    async fn ask(&self, evaluator: &Evaluator, leaked: &[&str], round: usize) -> Result<String> {
        let DraftTask { message, code_diff, tests_diff, output, fail_to_pass, .. } = self.task;
        let sources = fail_to_pass.iter().filter_map(|test| TestId(test).source_in(&self.hidden));
        let sources = BTreeSet::from_iter(sources).into_iter().take(SHOWN_TESTS);
        let sources = Vec::from_iter(sources).join("\n...\n");
        let values = json!({
            "message": message,
            "code": code_diff,
            "tests": text::shorten(if message.is_some() { tests_diff } else { &sources }, MAX_TESTS_LEN),
            "failing": Vec::from_iter(fail_to_pass.iter().take(MAX_NAMED_TESTS)),
            "output": text::shorten(&without_times(output), MAX_OUTPUT_LEN),
            "names": self.new_names(),
            "leaked": leaked,
            "unfair": UNFAIR,
        });
        let (prompt, task) =
            (template::render(include_str!("templates/write.md"), &values)?, &self.task.name());
        let origin = CallOrigin { stage: Stage::Eval, harness: "init", task, round, repeat: 0 };
        let reply = evaluator.ask(&prompt, Some(REPLY_TOKENS), origin).await?;
        let whole = reply["text"].as_str().filter(|_| reply["finish_reason"] != "length");
        Ok(whole.unwrap_or_default().trim().to_owned())
    }

    fn without_a_model(&self) -> String {
        let failing = text::name_some(&Vec::from_iter(&self.task.fail_to_pass), "test");
        match &self.task.message {
            Some(message) => {
                format!("Make this change to the repository in the working folder.\n\n{message}")
            }
            None => format!(
                "The repository in the working folder has a fault. Find it and fix it, without \
                 changing a test. These fail: {failing}."
            ),
        }
    }

    /// A definition is the interface, and what the tests spell out is what they need.
    fn leaked_in(&self, draft: &str) -> Vec<&'a str> {
        let is_definition = regex!(
            r"^\s*(?:(?:pub|async|export|public|static)\S* )*(?:def|class|fn|func|function|struct|enum|trait|impl)\b"
        );
        let (draft, known) = (plain(draft), telling(self.all_files()));
        let is_leaked = |line: &&str| {
            telling([line.as_bytes()])
                .iter()
                .any(|line| draft.contains(line) && !known.contains(line))
        };
        self.task
            .code_lines('+')
            .filter(|line| !is_definition.is_match(line))
            .filter(is_leaked)
            .collect()
    }

    fn with_new_names(&self, draft: String) -> String {
        let named: HashSet<_> = names_in(&draft).collect();
        let lacking = self.new_names().into_iter().filter(|name| !named.contains(name));
        match Vec::from_iter(lacking.map(|name| format!("`{name}`"))).join(", ") {
            names if names.is_empty() => draft + "\n",
            names => format!(
                "{draft}\n\nThe tests also use these names, which the code lacks so far: {names}.\n"
            ),
        }
    }

    /// Those that both the solution and its tests bring, and no one could guess.
    fn new_names(&self) -> BTreeSet<&'a str> {
        let uncommented = |line: &'a str| {
            names_in(line.split('#').next().unwrap_or(line).split("//").next().unwrap_or(line))
        };
        let of_tests: HashSet<_> =
            changed_lines(&self.task.tests_diff, '+').flat_map(uncommented).collect();
        let of_code = self.task.code_lines('+').flat_map(uncommented);
        let mut new: BTreeSet<_> = of_code.filter(|name| of_tests.contains(name)).collect();
        let texts = self.visible.files().filter_map(|(_, file)| str::from_utf8(&file.bytes).ok());
        for known in texts.flat_map(names_in) {
            new.remove(known);
        }
        new
    }

    fn all_files(&self) -> impl Iterator<Item = &[u8]> {
        self.visible.files().chain(self.hidden.files()).map(|(_, file)| &file.bytes[..])
    }
}

fn names_in(text: &str) -> impl Iterator<Item = &str> {
    regex!(r"[A-Za-z_]\w{2,}").find_iter(text).map(|name| name.as_str())
}

/// So that a second try at `init` asks the same, and the cache answers.
fn without_times(output: &str) -> String {
    regex!(r"\b\d+\.\d+ ?s\b|0x[0-9a-f]{6,}|/tmp/\w+|test_[0-9a-f]{12}")
        .replace_all(output, "_")
        .into_owned()
}
