//! The proposer that is our own agent.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use super::proposer::{ProposalContext, Proposer};
use super::tries::{DraftTrials, TryRequest};
use crate::agent::{
    AddressGuard, Agent, CustomTool, GaveUp, OptionalTools, Toolbox, Transcript, WebAccess,
    WebClient, WebTools, WebVisit,
};
use crate::config::Settings;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::history::HistoryQuery;
use crate::model::{Model, ModelConnection};
use crate::runtime::Env;
use crate::sandbox::Jail;
use crate::search::draft::Draft;
use crate::search::runner::CandidateRunner;
use crate::types::{HeldOutExposure, HistoryAccess, Stage};

const MAX_TURNS: usize = 40;

pub struct AgentProposer {
    model: Arc<ModelConnection>,
    jail: Jail,
    /// `None` under `--no-web`.
    web: Option<WebClient>,
}

impl AgentProposer {
    pub fn new(
        model: Option<Arc<ModelConnection>>,
        jail: Jail,
        settings: &Settings,
        env: &Env,
    ) -> Result<Self> {
        let model = model.ok_or_else(|| {
            Error::Input(
                "a proposer of kind \"agent\" needs a model; pass --model, set proposer.model in the \
                 domain file, or set OPENROUTER_MODEL"
                    .into(),
            )
        })?;
        let open_web =
            || WebClient::new(AddressGuard::new(WebAccess::Public, Vec::new(), env)?, env);
        Ok(Self { model, jail, web: (!settings.options.no_web).then(open_web).transpose()? })
    }
}

#[async_trait(?Send)]
impl Proposer for AgentProposer {
    async fn propose(&self, context: &ProposalContext<'_>) -> Result<Draft> {
        let &ProposalContext {
            runner: CandidateRunner { record, evaluator },
            operator,
            spec,
            candidate,
            ..
        } = context;
        let (workspace, history) = (&context.open_workspace()?, record.run.history_path());
        let model = Model::new(Arc::clone(&self.model), &record.meter);
        let ask = move |question: HistoryQuery| Ok(question.answer(&history)?.to_string());
        let on_visit = |visit: WebVisit<'_>| {
            if let WebVisit::Asking { tool, target } = visit {
                record.run.record_visit(
                    &json!({"candidate": candidate.candidate_id, "tool": tool, "target": target}),
                )?;
            }
            Ok(())
        };
        let custom = [
            (record.manifest.options.history == HistoryAccess::Full)
                .then(|| CustomTool::blocking("history", HistoryQuery::ABOUT, ask)),
            (spec.tries > 0).then(|| {
                CustomTool::new("try", TryRequest::ABOUT, |asked| {
                    DraftTrials { context, workspace }.run(asked)
                })
            }),
        ];
        let web = self.web.as_ref().map(|web| WebTools { web, on_visit: &on_visit });
        let toolbox = Toolbox::full(workspace, &self.jail)
            .with_optional(OptionalTools { web, ..OptionalTools::default() });
        let agent = Agent {
            model: &model,
            stage: Stage::Propose,
            subject: candidate.candidate_id.to_string(),
            system: include_str!("../prompts/proposer.md").to_owned(),
            toolbox: custom.into_iter().flatten().fold(toolbox, Toolbox::with),
            max_turns: evaluator.domain.config.proposer.max_turns.map_or(MAX_TURNS, usize::from),
            notes: &|heard| {
                let note = operator.notes()?.into_iter().nth(heard);
                Ok(note.map(|note| format!("A note from the operator of this search: {note}")))
            },
        };
        let prompt = context.describe_return()?.map_or_else(|| context.task(&[]), Ok)?;
        let mut transcript =
            Transcript::open(&record.run.transcript_path(candidate, "proposer.jsonl"))?;
        let said = match agent.respond(&mut transcript, candidate.returns.len(), &prompt).await? {
            Ok(said) => Ok(said),
            // Each of its edits is whole, and the checks will tell whether they add up.
            Err(GaveUp::OutOfTurns) => Ok("The proposer ran out of turns.".to_owned()),
            Err(gave_up) => Err(format!("the proposer {gave_up}")),
        };
        Ok(context.take_draft(workspace, said))
    }

    fn exposures(&self, domain: &Domain) -> Vec<HeldOutExposure> {
        Vec::from_iter(
            domain
                .tasks
                .are_within(&self.jail.readable())
                .then_some(HeldOutExposure::TasksInSystemFolder),
        )
    }
}
