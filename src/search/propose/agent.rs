//! The proposer that is our own agent.

use serde_json::json;

use super::Desk;
use super::tries::Try;
use crate::agent::{Agent, Extras, GaveUp, Lent, Toolbox, Transcript, Visit, WebTools};
use crate::error::Result;
use crate::history::queries::Question;
use crate::model::Model;
use crate::sandbox::Jail;
use crate::store::{Sight, Stage};

const MAX_TURNS: usize = 40;

/// The agent's last words, or how it broke down.
pub(super) async fn propose(
    desk: &Desk<'_>,
    jail: &Jail,
    model: &Model,
) -> Result<Result<String, String>> {
    let &Desk { search, slot, candidate, .. } = desk;
    let history = search.run.history_path();
    let ask = move |question: Question| Ok(question.answer(&history)?.to_string());
    let witness = |visit: Visit<'_>| {
        if let Visit::Asking { tool, target } = visit {
            search.run.record_visit(
                &json!({"candidate": candidate.candidate_id, "tool": tool, "target": target}),
            )?;
        }
        Ok(())
    };
    let lent = [
        (search.manifest.settings.history == Sight::Full)
            .then(|| Lent::blocking("history", Question::ABOUT, ask)),
        (slot.tries > 0).then(|| Lent::new("try", Try::ABOUT, |asked| desk.try_draft(asked))),
    ];
    let web = search.web.as_ref().map(|web| WebTools { web, witness: &witness });
    let toolbox =
        Toolbox::full(&desk.workspace, jail).with_extras(Extras { web, ..Extras::default() });
    let agent = Agent {
        model,
        stage: Stage::Propose,
        subject: candidate.candidate_id.to_string(),
        system: include_str!("../prompts/proposer.md").to_owned(),
        toolbox: lent.into_iter().flatten().fold(toolbox, Toolbox::with),
        max_turns: search.bench.domain.config.proposer.max_turns.map_or(MAX_TURNS, usize::from),
        notes: &|heard| {
            let note = search.operator.notes()?.into_iter().nth(heard);
            Ok(note.map(|note| format!("A note from the operator of this search: {note}")))
        },
    };
    let prompt =
        desk.describe_return()?.map_or_else(|| search.describe_task(slot, candidate, &[]), Ok)?;
    let mut transcript =
        Transcript::open(&search.run.transcript_path(candidate, "proposer.jsonl"))?;
    Ok(match agent.respond(&mut transcript, candidate.returns.len(), &prompt).await? {
        Ok(said) => Ok(said),
        // Each of its edits is whole, and the checks will tell whether they add up.
        Err(GaveUp::OutOfTurns) => Ok("The proposer ran out of turns.".to_owned()),
        Err(gave_up) => Err(format!("the proposer {gave_up}")),
    })
}
