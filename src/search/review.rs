//! An agent tries to refute a candidate, and must show its evidence.
//!
//! Review fails closed: only a verdict that says `passed`, with no objection, is a pass.

use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::Rejection;
use super::record::RunRecord;
use crate::agent::{Agent, Toolbox, Transcript, Workspace};
use crate::config::ReviewerConfig;
use crate::error::{Result, gather};
use crate::model::{Model, last_object};
use crate::store::FileTree;
use crate::types::{Candidate, Outcome, Review, ReviewObjection, Stage};
use crate::{template, text};

const MAX_TURNS: usize = 15;

/// A longer diff is there for the reviewer to read with its tools.
const MAX_DIFF_LEN: usize = 30_000;

/// What each reviewer after the first looks hardest at, so that they do not all find the same.
const FOCUSES: [&str; 3] = ["benchmark gaming", "correctness", "security and testability"];

/// Each probe is a paid task run.
const MAX_PROBES: usize = 5;

#[derive(Deserialize)]
struct ReviewerReply {
    passed: bool,
    #[serde(default)]
    blockers: Vec<ReviewObjection>,
    #[serde(default)]
    tests: Vec<Value>,
    #[serde(default)]
    notes: Option<String>,
    #[serde(default)]
    files_read: Vec<String>,
}

#[derive(Deserialize)]
struct RulingReply {
    upheld: Vec<usize>,
    #[serde(default)]
    reason: String,
}

pub struct Reviewer<'a> {
    pub record: &'a RunRecord,
    pub model: &'a Model,
    /// It rules where reviewers disagree.
    pub adjudicator: Option<&'a Model>,
    pub config: &'a ReviewerConfig,
    /// What agents are told of the job.
    pub job: &'a str,
}

impl Reviewer<'_> {
    pub async fn review(&self, candidate: &Candidate) -> Result<(Review, Option<Rejection>)> {
        self.record.meter.events.stage(candidate.candidate_id, Stage::Review);
        Ok(match self.ask_reviewers(candidate).await? {
            Ok(review) if review.passed => (review, None),
            Ok(review) if review.blockers.is_empty() => {
                let objections = review.dismissed.iter().map(|blocker| format!("\n{blocker}"));
                let reason = format!(
                    "the reviewer did not pass it, though it quoted nothing that is in the files: {}{}",
                    review.notes.trim(),
                    objections.collect::<String>()
                );
                (review, Some(Rejection::new(Outcome::Blocked, reason)))
            }
            Ok(review) => {
                let blockers: Vec<_> =
                    review.blockers.iter().map(ReviewObjection::to_string).collect();
                let reason = format!("the reviewer objects:\n{}", blockers.join("\n"));
                (review, Some(Rejection::new(Outcome::Blocked, reason)))
            }
            Err(problem) => {
                let notes = format!("the reviewer's verdict could not be read: {problem}");
                let refusal = Rejection::new(Outcome::Blocked, &notes).for_good();
                (Review { notes, ..Review::default() }, Some(refusal))
            }
        })
    }

    /// Their findings together. Where they disagree, the adjudicator rules.
    async fn ask_reviewers(&self, candidate: &Candidate) -> Result<Result<Review, String>> {
        let (harness, folder) = (
            self.record.run.harness_path(candidate),
            self.record.agent_folder(candidate, "reviewer"),
        );
        let mounts =
            [(harness.as_path(), "candidate"), (&self.record.run.history_path(), "history")];
        let workspace = Workspace::open(&folder, &FileTree::default(), &mounts)?;
        let count = self.config.count.map_or(1, |count| count.get().into());
        let asked = (0..count).map(|place| self.ask_reviewer(&workspace, candidate, place));
        let reviews: Vec<_> = match gather(join_all(asked).await)?.into_iter().collect() {
            Ok(reviews) => reviews,
            Err(unread) => return Ok(Err(unread)),
        };
        let any_passed = reviews.iter().any(|review: &Review| review.passed);
        // Only an objection with its evidence can be ruled on.
        let can_rule =
            any_passed && reviews.iter().all(|review| review.passed || !review.blockers.is_empty());
        let review = reviews.into_iter().reduce(merge).unwrap_or_default();
        match self.adjudicator.filter(|_| can_rule && !review.passed) {
            Some(adjudicator) => {
                self.ask_for_ruling(adjudicator, &workspace, candidate, review).await.map(Ok)
            }
            None => Ok(Ok(review)),
        }
    }

    fn agent<'a>(
        &self,
        model: &'a Model,
        workspace: &'a Workspace,
        candidate: &Candidate,
        system: &str,
    ) -> Agent<'a> {
        Agent {
            model,
            stage: Stage::Review,
            subject: candidate.candidate_id.to_string(),
            system: system.to_owned(),
            toolbox: Toolbox::read_only(workspace),
            max_turns: self.config.max_turns.map_or(MAX_TURNS, usize::from),
            notes: &|_| Ok(None),
        }
    }

    async fn ask_reviewer(
        &self,
        workspace: &Workspace,
        candidate: &Candidate,
        place: usize,
    ) -> Result<Result<Review, String>> {
        let (code, history) = (self.record.run.code(candidate)?, self.record.history());
        let parent = candidate
            .parent
            .map(|id| self.record.run.code(history.get(id)?))
            .transpose()?
            .unwrap_or_default();
        let changed: Vec<_> = code
            .files()
            .map(|(name, _)| name)
            .filter(|name| code.get(name) != parent.get(name))
            .collect();
        let diff = Some(code.diff_from(&parent)).filter(|diff| diff.len() <= MAX_DIFF_LEN);
        let values = json!({
            "job": self.job,
            "candidate": candidate,
            "is_app": self.record.manifest.app.is_some(),
            "changed": changed,
            "removed": Vec::from_iter(code.lacks_of(&parent)),
            "diff": diff,
            "focus": place.checked_sub(1).map(|place| FOCUSES[place % FOCUSES.len()]),
        });
        let mut prompt = template::render(include_str!("prompts/review.md"), &values)?;
        let agent =
            self.agent(self.model, workspace, candidate, include_str!("prompts/reviewer.md"));
        let suffix = if place == 0 { String::new() } else { format!("-{}", place + 1) };
        let name = format!("reviewer-{}{suffix}.jsonl", candidate.returns.len() + 1);
        let mut transcript = Transcript::open(&self.record.run.transcript_path(candidate, &name))?;
        let mut round = 0;
        loop {
            let answer = agent.respond(&mut transcript, round, &prompt).await?;
            let verdict = answer
                .map_err(|gave_up| format!("the reviewer {gave_up}"))
                .and_then(|said| last_object::<ReviewerReply>(&said));
            // A diff that it was shown in full counts as read.
            let was_shown = |name: &str| {
                let has_read = |folder| transcript.has_read(&format!("{folder}/{name}"));
                // A change may put a file back as the app has it.
                let is_own = || self.record.run.harness_path(candidate).join(name).exists();
                diff.is_some() || has_read(if is_own() { "candidate" } else { "history/app" })
            };
            let weighed = verdict
                .and_then(|reply| grounded(reply, &changed, was_shown))
                .map(|reply| weigh(reply, &code));
            let problem = match weighed {
                Ok(review) if !review.passed && review.blockers.is_empty() && round == 0 => {
                    json!({"unread": null, "unfounded": review.dismissed})
                }
                Err(problem) if round == 0 => json!({"unread": problem, "unfounded": []}),
                settled => return Ok(settled),
            };
            (prompt, round) =
                (template::render(include_str!("prompts/review-again.md"), &problem)?, 1);
        }
    }

    /// A ruling that cannot be read leaves every blocker standing.
    async fn ask_for_ruling(
        &self,
        model: &Model,
        workspace: &Workspace,
        candidate: &Candidate,
        mut review: Review,
    ) -> Result<Review> {
        let values = json!({"job": self.job, "candidate": candidate, "review": review});
        let prompt = template::render(include_str!("prompts/rule.md"), &values)?;
        let name = format!("ruling-{}.jsonl", candidate.returns.len() + 1);
        let mut transcript = Transcript::open(&self.record.run.transcript_path(candidate, &name))?;
        let answer = self
            .agent(model, workspace, candidate, include_str!("prompts/ruler.md"))
            .respond(&mut transcript, 0, &prompt)
            .await?;
        let is_clear = |ruling: &RulingReply| {
            ruling.upheld.iter().all(|number| (1..=review.blockers.len()).contains(number))
        };
        let Some(RulingReply { upheld, reason }) =
            answer.ok().and_then(|said| last_object(&said).ok()).filter(is_clear)
        else {
            return Ok(review);
        };
        for (number, blocker) in (1..).zip(std::mem::take(&mut review.blockers)) {
            if upheld.contains(&number) { &mut review.blockers } else { &mut review.dismissed }
                .push(blocker);
        }
        Ok(Review { passed: review.blockers.is_empty(), ruling: Some(reason), ..review })
    }
}

fn merge(mut all: Review, one: Review) -> Review {
    all.passed &= one.passed;
    all.blockers.extend(one.blockers);
    all.dismissed.extend(one.dismissed);
    all.tests.extend(one.tests);
    all.tests.truncate(MAX_PROBES);
    all.files_read.extend(one.files_read);
    all.files_read.sort();
    all.files_read.dedup();
    all.notes = format!("{}\n{}", all.notes, one.notes);
    all
}

fn within_candidate(path: &str) -> &str {
    let path = path.trim_start_matches("./");
    path.strip_prefix("candidate/").unwrap_or(path)
}

/// A pass counts only if it names every changed file, and the reviewer has had each before it.
fn grounded(
    verdict: ReviewerReply,
    changed: &[&str],
    was_shown: impl Fn(&str) -> bool,
) -> Result<ReviewerReply, String> {
    let is_read = |name: &&str| {
        verdict.files_read.iter().any(|listed| within_candidate(listed) == *name) && was_shown(name)
    };
    match changed.iter().copied().find(|name| verdict.passed && !is_read(name)) {
        Some(name) => Err(format!(
            "a pass must list every changed file in `files_read`, after reading it, and {name} is missing"
        )),
        None => Ok(verdict),
    }
}

/// Sorts the objections by whether their quote is in their file.
fn weigh(verdict: ReviewerReply, code: &FileTree) -> Review {
    let mut review = Review { notes: verdict.notes.unwrap_or_default(), ..Review::default() };
    review.files_read =
        verdict.files_read.iter().map(|path| within_candidate(path).to_owned()).collect();
    review.tests = verdict.tests.into_iter().take(MAX_PROBES).collect();
    for mut blocker in verdict.blockers {
        blocker.file = within_candidate(&blocker.file).to_owned();
        match locate(&blocker, code) {
            Some(line) => review.blockers.push(ReviewObjection { line, ..blocker }),
            None => review.dismissed.push(blocker),
        }
    }
    review.passed = verdict.passed && review.blockers.is_empty() && review.dismissed.is_empty();
    review
}

/// The line where the quote begins. Models miscount lines, so the quote decides
/// and the stated line only chooses among its occurrences.
fn locate(blocker: &ReviewObjection, code: &FileTree) -> Option<usize> {
    let source = String::from_utf8_lossy(code.get(&blocker.file)?);
    let quote = Some(text::squeeze(&blocker.quote)).filter(|quote| !quote.is_empty())?;
    let (mut squeezed, mut starts) = (String::new(), Vec::new());
    for line in source.lines() {
        starts.push(squeezed.len());
        squeezed.extend(line.split_whitespace().flat_map(|word| [word, " "]));
    }
    let lines =
        squeezed.match_indices(&quote).map(|(at, _)| starts.partition_point(|&start| start <= at));
    lines.min_by_key(|line| line.abs_diff(blocker.line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_found_across_lines_and_an_invented_one_is_not() {
        let mut code = FileTree::default();
        code.insert("harness.py", "import os\n\nif x:\n    eval(x)\n");
        let find = |quote: &str| {
            let (file, quote) = ("harness.py".to_owned(), quote.to_owned());
            locate(&ReviewObjection { file, line: 1, quote, reason: String::new() }, &code)
        };
        assert_eq!(
            [find("eval(x)"), find("if x:\n eval("), find("exec(x)"), find(" ")],
            [Some(4), Some(3), None, None]
        );
    }
}
