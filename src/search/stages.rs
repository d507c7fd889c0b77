//! What a search owns, and what it hands to each stage.

use super::adjudicate::Adjudicator;
use super::briefing::AgentPrompts;
use super::budget::BudgetKeeper;
use super::gate1::Gate1;
use super::gate2::Gate2;
use super::operator::Operator;
use super::pipeline::ProposalPipeline;
use super::plan::IterationPlanner;
use super::propose::{Proposer, RewriteProposer};
use super::race::RaceGates;
use super::record::RunRecord;
use super::review::Reviewer;
use super::runner::CandidateRunner;
use crate::evaluate::Evaluator;
use crate::model::Model;
use crate::types::Split;

pub struct Search {
    pub(super) record: RunRecord,
    pub(super) evaluator: Evaluator,
    pub(super) operator: Operator,
    pub(super) briefing: AgentPrompts,
    pub(super) proposer: Box<dyn Proposer>,
    /// For `--rewrites`.
    pub(super) rewriter: Option<RewriteProposer>,
    pub(super) reviewer: Option<Model>,
    pub(super) adjudicator: Option<Model>,
    /// Task runs that each proposer may spend on its drafts.
    pub(super) tries: usize,
    pub(super) guessed_proposal_cost: f64,
}

pub struct Stages<'a> {
    pub record: &'a RunRecord,
    pub operator: &'a Operator,
    pub runner: CandidateRunner<'a>,
    pub budget: BudgetKeeper<'a>,
    pub planner: IterationPlanner<'a>,
    pub pipeline: ProposalPipeline<'a>,
    pub gate1: Gate1<'a>,
    pub adjudicator: Adjudicator<'a>,
    pub gate2: Gate2<'a>,
    pub race: RaceGates<'a>,
}

impl Search {
    pub(super) fn stages(&self) -> Stages<'_> {
        let Self { record, evaluator, operator, briefing, .. } = self;
        let (config, job) = (&evaluator.domain.config, briefing.job());
        let (runner, budget) = (
            CandidateRunner { record, evaluator },
            BudgetKeeper { record, guessed_proposal_cost: self.guessed_proposal_cost },
        );
        let gate1 = Gate1 { runner, budget, operator };
        let (model, adjudicator) = (self.reviewer.as_ref(), self.adjudicator.as_ref());
        let reviewer = model.map(|model| Reviewer {
            record,
            model,
            adjudicator,
            config: &config.reviewer,
            job,
        });
        Stages {
            record,
            operator,
            runner,
            budget,
            planner: IterationPlanner::new(
                budget,
                &evaluator.domain.tasks.shuffled(Split::Search),
                self.tries,
            ),
            pipeline: ProposalPipeline {
                runner,
                operator,
                briefing,
                proposer: &*self.proposer,
                rewriter: self.rewriter.as_ref(),
                reviewer,
                gate1,
            },
            gate1,
            adjudicator: Adjudicator {
                record,
                model: adjudicator,
                config: &config.adjudicator,
                job,
            },
            gate2: Gate2 { runner, budget },
            race: RaceGates { runner, budget },
        }
    }
}
