//! The proposer that is our own agent.

use super::describe_return;
use crate::agent::{Agent, GaveUp, Lent, Toolbox, Transcript, Workspace};
use crate::error::Result;
use crate::history::queries::Question;
use crate::model::Model;
use crate::sandbox::Jail;
use crate::search::Search;
use crate::store::{Candidate, Slot, Stage};

const MAX_TURNS: usize = 40;

/// The agent's last words, or how it broke down.
pub async fn propose(
    search: &Search,
    jail: &Jail,
    model: &Model,
    workspace: &Workspace,
    slot: &Slot,
    candidate: &Candidate,
) -> Result<Result<String, String>> {
    let history = search.run.history_path();
    let ask = move |question: Question| Ok(question.answer(&history)?.to_string());
    let agent = Agent {
        model,
        stage: Stage::Propose,
        subject: candidate.candidate_id.to_string(),
        system: include_str!("../prompts/proposer.md").to_owned(),
        toolbox: Toolbox::full(workspace, jail).with(Lent::new("history", Question::ABOUT, ask)),
        max_turns: search.bench.domain.config.proposer.max_turns.map_or(MAX_TURNS, usize::from),
        notes: &|| search.operator.notes(),
    };
    let prompt = describe_return(candidate)?.map_or_else(|| search.describe_task(slot, &[]), Ok)?;
    let mut transcript =
        Transcript::open(&search.run.transcript_path(candidate, "proposer.jsonl"))?;
    Ok(match agent.respond(&mut transcript, candidate.returns.len(), &prompt).await? {
        Ok(said) => Ok(said),
        // Each of its edits is whole, and the checks will tell whether they add up.
        Err(GaveUp::OutOfTurns) => Ok("The proposer ran out of turns.".to_owned()),
        Err(gave_up) => Err(format!("the proposer {gave_up}")),
    })
}
