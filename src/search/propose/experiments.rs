//! What a proposer can learn without a task run: the fixed model's reply to one prompt, and what its
//! draft does with the replies that are on record.

use serde_json::{Value, json};

use super::tries::{DraftTrials, TryRequest, as_refusal};
use crate::error::{Error, Result};
use crate::evaluate::EvalJob;
use crate::model::CallOrigin;
use crate::store::{Journal, ResultsFolder, files};
use crate::text;
use crate::types::{Incident, Split, Stage, TaskResult, TaskResults};

/// For each proposer.
const MAX_PROMPTS: usize = 50;

impl DraftTrials<'_> {
    /// It is paid for from the budget, and kept in the candidate's `prompts.jsonl`.
    pub(super) async fn ask(self, prompt: &str, max_tokens: Option<u32>) -> Result<String> {
        let (runner, candidate) = (self.context.runner, self.context.candidate);
        let (journal, earlier) = Journal::<Value>::open(
            &runner.record.run.candidate_path(candidate).join("prompts.jsonl"),
        )?;
        let is_new = earlier
            .iter()
            .all(|line| line["prompt"] != prompt || line["max_tokens"] != json!(max_tokens));
        let Some(left) = MAX_PROMPTS.checked_sub(earlier.len() + usize::from(is_new)) else {
            return Err(Error::Input(format!(
                "you have put all your {MAX_PROMPTS} prompts; hand in"
            )));
        };
        let harness = &candidate.candidate_id.to_string();
        let origin = CallOrigin { stage: Stage::Try, harness, task: "prompt", round: 0, repeat: 0 };
        let reply = runner.evaluator.ask(prompt, max_tokens, origin).await.map_err(as_refusal)?;
        if is_new {
            journal.append(&json!({"prompt": prompt, "max_tokens": max_tokens, "reply": reply}))?;
        }
        let (said, ending) =
            (text::of_value(&reply["text"]), text::of_value(&reply["finish_reason"]));
        Ok(format!(
            "{said}\n\n[It ended with `{ending}`. You have {} left.]",
            text::count(left, "prompt")
        ))
    }

    /// Runs the draft and the scorer, with no model: a request that is not in the cache is refused.
    pub(super) async fn replay(self, asked: &TryRequest) -> Result<String> {
        let (runner, candidate, split) =
            (self.context.runner, self.context.candidate, asked.split());
        let domain = &runner.evaluator.domain;
        if !runner.evaluator.menu.has_language_model() || domain.has_environments() {
            return Err(Error::Input(
                "running a task is the whole cost of this job, so it has no replay; spend a try"
                    .into(),
            ));
        }
        let parent = runner.record.results(&runner.record.parent_of(candidate)?, Split::Search)?;
        let mut tasks = match asked.names_tasks() {
            false if split == Split::Search => domain.tasks.shuffled(split),
            _ => self.tasks_for(asked)?,
        };
        tasks.retain(|task| split == Split::Train || parent.has(&task.id));
        if tasks.is_empty() {
            return Err(Error::Input(
                "your parent has run none of those tasks; spend a try on them".into(),
            ));
        }
        let path = runner.record.run.candidate_path(candidate).join("replay");
        files::remove_folder(&path)?;
        let folder = ResultsFolder::new(path);
        let job = EvalJob {
            subject: candidate.candidate_id.to_string(),
            code: &self.draft_code()?,
            stage: Stage::Replay,
            split,
            tasks: &tasks,
            folder: folder.clone(),
            scoring: Some(runner.seed_evidence(split)?),
        };
        let results = runner.evaluator.evaluate(job).await.map_err(as_refusal)?;
        let is_new = |task: &TaskResult| task.incidents.contains(&Incident::RefusedRequest);
        let (new, replayed): (Vec<_>, Vec<_>) = results.tasks().iter().cloned().partition(is_new);
        let mut said =
            format!("{} of {} tasks were replayed, at no cost.", replayed.len(), tasks.len());
        if let Some(first) = new.first() {
            said += &format!(
                " The other {} made a request that is not on record, and have no score. Their traces hold that request and what you logged, as in {}.",
                new.len(),
                self.shown_path(&folder.trace_path(&first.id))
            );
        }
        match replayed.is_empty() {
            true => Ok(said),
            false => Ok(format!(
                "{said}\n{}",
                self.describe(&TaskResults::new(replayed), &folder, split)?
            )),
        }
    }
}
