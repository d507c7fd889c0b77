//! Picks one of an iteration's survivors for gate 2.

use serde::Deserialize;
use serde_json::{Value, json};

use super::record::RunRecord;
use crate::agent::{Agent, Toolbox, Transcript, Workspace};
use crate::config::AgentConfig;
use crate::error::Result;
use crate::history::{HeadToHead, ranked};
use crate::model::{Model, last_object};
use crate::store::FileTree;
use crate::types::{
    Adjudication, Candidate, CandidateId, Difference, Event, IterationPlan, Outcome, PickedBy,
    Split, Stage,
};
use crate::{template, text};

const MAX_TURNS: usize = 10;

#[derive(Deserialize)]
struct AdjudicatorReply {
    pick: Value,
    #[serde(default)]
    reason: String,
}

pub struct Adjudicator<'a> {
    pub record: &'a RunRecord,
    /// Without one, the best search score is picked.
    pub model: Option<&'a Model>,
    pub config: &'a AgentConfig,
    /// What agents are told of the job.
    pub job: &'a str,
}

impl Adjudicator<'_> {
    pub async fn pick(&self, plan: &mut IterationPlan) -> Result<Option<CandidateId>> {
        if let Some(adjudication) = &plan.adjudication {
            return Ok(Some(adjudication.pick));
        }
        let history = self.record.history();
        let scored = history.all().iter().filter(|candidate| {
            candidate.iteration == plan.iteration && candidate.is(Outcome::Scored)
        });
        let survivors =
            ranked(scored.filter_map(|candidate| Some((candidate, candidate.search.as_ref()?))));
        let survivors: Vec<_> = survivors.into_iter().map(|(candidate, _)| candidate).collect();
        let Some(best) = survivors.first().map(|candidate| candidate.candidate_id) else {
            return Ok(None);
        };
        let by_numbers = |reason: String, by| Adjudication { pick: best, reason, by };
        let adjudication = match self.model {
            _ if survivors.len() == 1 => by_numbers("the only survivor".into(), PickedBy::Numbers),
            None => by_numbers("the best search score".into(), PickedBy::Numbers),
            Some(model) => {
                let asked = self.ask(model, plan.iteration, &survivors).await?;
                asked.unwrap_or_else(|problem| {
                    let reason = format!("the best search score, as a fallback: {problem}");
                    by_numbers(reason, PickedBy::Fallback)
                })
            }
        };
        plan.adjudication = Some(adjudication.clone());
        self.record.run.save_iteration(plan)?;
        let pick = adjudication.pick;
        self.record.emit(Event::Adjudicated(adjudication));
        Ok(Some(pick))
    }

    async fn ask(
        &self,
        model: &Model,
        iteration: usize,
        survivors: &[&Candidate],
    ) -> Result<Result<Adjudication, String>> {
        let subject = format!("iteration {iteration}");
        self.record.meter.events.stage(&subject, Stage::Adjudicate);
        let (work, folder) =
            (self.record.run.work_path().join("adjudicator"), self.record.run.history_path());
        let workspace = Workspace::open(&work, &FileTree::default(), &[(&folder, "history")])?;
        let agent = Agent {
            model,
            stage: Stage::Adjudicate,
            subject,
            system: include_str!("prompts/adjudicator.md").to_owned(),
            toolbox: Toolbox::read_only(&workspace),
            max_turns: self.config.max_turns.map_or(MAX_TURNS, usize::from),
            notes: &|_| Ok(None),
        };
        let leader = &self.record.leader()?;
        let cases = survivors
            .iter()
            .map(|candidate| self.case(candidate, leader))
            .collect::<Result<Vec<_>>>()?;
        let later = survivors.iter().skip(1).map(|candidate| self.case(candidate, survivors[0]));
        let rivals = later.collect::<Result<Vec<_>>>()?;
        let values = json!({"job": self.job, "leader": leader, "cases": cases, "rivals": rivals});
        let prompt = template::render(include_str!("prompts/adjudicate.md"), &values)?;
        let mut transcript =
            Transcript::open(&self.record.run.adjudicator_transcript_path(iteration))?;
        let answer = agent.respond(&mut transcript, 0, &prompt).await?;
        Ok(answer
            .map_err(|gave_up| format!("the adjudicator {gave_up}"))
            .and_then(|said| read(&said, survivors)))
    }

    /// A survivor's results, paired task by task with the leader's.
    fn case(&self, candidate: &Candidate, leader: &Candidate) -> Result<Value> {
        let ours = self.record.results(candidate, Split::Search)?;
        let theirs = self.record.results(leader, Split::Search)?;
        let lead = |name: &String| {
            let estimate = ours.paired_diff(&theirs, |task| task.figure(name))?;
            Some(json!({"name": name, "difference": Difference::from(estimate)}))
        };
        let paired = HeadToHead::of(&ours, &theirs);
        Ok(json!({
            "candidate": candidate,
            "leads": self.record.manifest.objectives.keys().filter_map(lead).collect::<Vec<_>>(),
            "wins": paired.wins.len(),
        "losses": paired.losses.len(),
        }))
    }
}

fn read(answer: &str, survivors: &[&Candidate]) -> Result<Adjudication, String> {
    let AdjudicatorReply { pick, reason } = last_object(answer)
        .map_err(|problem| format!("the adjudicator's pick could not be read: {problem}"))?;
    let id = text::of_value(&pick).parse().ok();
    match id.filter(|&id| survivors.iter().any(|candidate| candidate.candidate_id == id)) {
        Some(pick) => Ok(Adjudication { pick, reason, by: PickedBy::Adjudicator }),
        None => Err(format!("the adjudicator picked {pick}, which is not a survivor")),
    }
}
