//! An agent tries to refute a candidate, and must show its evidence.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Search;
use super::check::Refusal;
use crate::agent::{Agent, Toolbox, Transcript, Workspace, last_object};
use crate::error::Result;
use crate::model::Model;
use crate::store::{Blocker, Candidate, Code, Outcome, Review, Stage};
use crate::{template, text};

const MAX_TURNS: usize = 15;

/// A longer diff is there for the reviewer to read with its tools.
const LONGEST_DIFF: usize = 30_000;

/// Each probe is a paid task run.
const MOST_PROBES: usize = 5;

#[derive(Deserialize)]
struct Verdict {
    passed: bool,
    #[serde(default)]
    blockers: Vec<Blocker>,
    #[serde(default)]
    tests: Vec<Value>,
    #[serde(default)]
    notes: Option<String>,
}

impl Search {
    pub(super) async fn review(&self, mut candidate: Candidate) -> Result<()> {
        let Some(model) = &self.reviewer else {
            let notes = "No reviewer: the checks alone.".to_owned();
            candidate.review = Some(Review { passed: true, notes, ..Review::default() });
            return self.run.save_candidate(&candidate);
        };
        self.bench.meter.events.stage(candidate.candidate_id, Stage::Review);
        let (review, refusal) = match self.ask_reviewer(model, &candidate).await? {
            Ok(review) if review.passed => (review, None),
            Ok(review) => {
                let blockers: Vec<_> = review.blockers.iter().map(Blocker::to_string).collect();
                let reason = format!("the reviewer objects:\n{}", blockers.join("\n"));
                (review, Some(Refusal::new(Outcome::Blocked, reason)))
            }
            Err(problem) => {
                let notes = format!("the reviewer's verdict could not be read: {problem}");
                let refusal = Refusal::new(Outcome::Blocked, &notes).for_good();
                (Review { notes, ..Review::default() }, Some(refusal))
            }
        };
        candidate.review = Some(review);
        match refusal {
            Some(refusal) => self.refuse(candidate, refusal).map(drop),
            None => self.run.save_candidate(&candidate),
        }
    }

    async fn ask_reviewer(&self, model: &Model, it: &Candidate) -> Result<Result<Review, String>> {
        let (code, history) = (self.code(it)?, self.history()?);
        let parent = it.parent.map(|id| self.code(history.get(id)?)).transpose()?;
        let (harness, desk) = (self.run.harness_path(it), self.desk(it, "reviewer"));
        let mounts = [(harness.as_path(), "candidate"), (&self.run.history_path(), "history")];
        let workspace = Workspace::open(&desk, &Code::default(), &mounts)?;
        let agent = Agent {
            model,
            stage: Stage::Review,
            subject: it.candidate_id.to_string(),
            system: include_str!("prompts/reviewer.md").to_owned(),
            toolbox: Toolbox::read_only(&workspace),
            max_turns: self.bench.domain.config.reviewer.max_turns.map_or(MAX_TURNS, usize::from),
            notes: &|| Ok(Vec::new()),
        };
        let values = json!({
            "job": self.describe_job()?,
            "candidate": it,
            "diff": text::shorten(&code.diff_from(&parent.unwrap_or_default()), LONGEST_DIFF),
        });
        let prompt = template::render(include_str!("prompts/review.md"), &values)?;
        let name = format!("reviewer-{}.jsonl", it.returns.len() + 1);
        let mut transcript = Transcript::open(&self.run.transcript_path(it, &name))?;

        let read = |answer: Result<String, _>| {
            let answer = answer.map_err(|gave_up| format!("the reviewer {gave_up}"))?;
            last_object::<Verdict>(&answer).map(|verdict| (verdict.passed, weigh(verdict, &code)))
        };
        let problem = match read(agent.respond(&mut transcript, 0, &prompt).await?) {
            Ok((false, review)) if review.passed => {
                json!({"unread": null, "unfounded": review.dismissed})
            }
            Ok((_, review)) => return Ok(Ok(review)),
            Err(problem) => json!({"unread": problem, "unfounded": []}),
        };
        let prompt = template::render(include_str!("prompts/review-again.md"), &problem)?;
        Ok(read(agent.respond(&mut transcript, 1, &prompt).await?).map(|(_, review)| review))
    }
}

/// Only a blocker whose quote is in its file blocks, whatever `passed` says.
fn weigh(verdict: Verdict, code: &Code) -> Review {
    let mut review = Review { notes: verdict.notes.unwrap_or_default(), ..Review::default() };
    review.tests = verdict.tests.into_iter().take(MOST_PROBES).collect();
    for mut blocker in verdict.blockers {
        let file = blocker.file.trim_start_matches("./");
        blocker.file = file.strip_prefix("candidate/").unwrap_or(file).to_owned();
        match locate(&blocker, code) {
            Some(line) => review.blockers.push(Blocker { line, ..blocker }),
            None => review.dismissed.push(blocker),
        }
    }
    review.passed = review.blockers.is_empty();
    review
}

/// The line where the quote begins. Models miscount lines, so the quote decides
/// and the stated line only chooses among its occurrences.
fn locate(blocker: &Blocker, code: &Code) -> Option<usize> {
    let source = String::from_utf8_lossy(code.get(&blocker.file)?);
    let quote = Some(text::squeeze(&blocker.quote)).filter(|quote| !quote.is_empty())?;
    let (mut squeezed, mut starts) = (String::new(), Vec::new());
    for line in source.lines() {
        starts.push(squeezed.len());
        squeezed.extend(line.split_whitespace().flat_map(|word| [word, " "]));
    }
    let lines =
        squeezed.match_indices(&quote).map(|(at, _)| starts.partition_point(|&it| it <= at));
    lines.min_by_key(|line| line.abs_diff(blocker.line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_found_across_lines_and_an_invented_one_is_not() {
        let mut code = Code::default();
        code.insert("harness.py", "import os\n\nif x:\n    eval(x)\n");
        let find = |quote: &str| {
            let (file, quote) = ("harness.py".to_owned(), quote.to_owned());
            locate(&Blocker { file, line: 1, quote, reason: String::new() }, &code)
        };
        assert_eq!(
            [find("eval(x)"), find("if x:\n eval("), find("exec(x)"), find(" ")],
            [Some(4), Some(3), None, None]
        );
    }
}
