//! Iteration 0: the harnesses that the user gave.

use super::Search;
use super::inherit::Inheritance;
use crate::domain::{Domain, Task};
use crate::error::{Error, Result};
use crate::store::files::Durability;
use crate::store::{Candidate, CandidateId, Manifest, Outcome, Run, Split, Stage, files};
use crate::text;

/// Fills a new run's folder.
pub fn plant(run: &Run, manifest: &Manifest, domain: &Domain, start: &Inheritance) -> Result<()> {
    let history = run.history_path();
    files::write(&history.join("README.md"), include_str!("prompts/history.md"))?;
    let examples = domain.tasks.of(Split::Train).iter().map(Task::example);
    files::write_lines(&history.join("train.jsonl"), examples)?;
    domain.resources.write(&history.join("resources"), Durability::PowerCut)?;
    if let Some((name, files)) = &start.history {
        files.write(&history.join("earlier").join(name), Durability::Kill)?;
    }
    for (number, (origin, code)) in start.seeds.iter().enumerate() {
        let mut seed = Candidate::new(CandidateId(number), 0, None);
        (seed.proposal, seed.hash) = (format!("Seed: {origin}"), Some(code.hash()));
        code.write(&run.harness_path(&seed), Durability::PowerCut)?;
        files::write(&run.candidate_path(&seed).join("proposal.md"), &seed.proposal)?;
        run.save_candidate(&seed)?;
    }
    run.save_manifest(manifest)
}

impl Search {
    pub(super) async fn score_seeds(&self) -> Result<()> {
        let history = self.history()?;
        let unscored: Vec<_> = history.seeds().filter(|seed| seed.outcome.is_none()).collect();
        for seed in &unscored {
            self.evaluate(seed, Stage::Gate1).await?;
            if let Some(failure) = self.run.results_folder(seed, Split::Search).setup()?.failure {
                // The run holds a copy of the broken seed, so it could never go on.
                files::remove_folder(self.run.path())?;
                let origin = seed.proposal.trim_start_matches("Seed: ");
                return Err(Error::Input(format!(
                    "the seed {origin} does not load; mend it and start again:\n{failure}"
                )));
            }
        }
        // What a failed task scores is known only now that every seed has run.
        for seed in unscored {
            let results = self.evaluate(seed, Stage::Gate1).await?;
            let seed = self.with_figures(seed.clone(), &results)?;
            let mut failures = results.tasks().iter().filter_map(|task| task.failure.as_ref());
            if let Some(first) = failures.next() {
                self.bench.meter.events.warn(format!(
                    "{} failed on {}. The first failure: {first}",
                    seed.candidate_id,
                    text::count(failures.count() + 1, "search task"),
                ));
            }
            self.refuse_unknown_objectives(&seed)?;
            self.settle(seed, Outcome::Scored, None)?;
        }
        for seed in self.history()?.seeds() {
            self.gate2(seed.candidate_id).await?;
        }
        self.publish()
    }

    /// A misspelt objective would tie every candidate, silently.
    fn refuse_unknown_objectives(&self, seed: &Candidate) -> Result<()> {
        let Some(figures) = seed.search.as_ref().filter(|it| it.failures < it.tasks) else {
            return Ok(());
        };
        let bounded = self.manifest.constraints.iter().map(|constraint| &constraint.figure);
        let mut names = self.manifest.objectives.keys().chain(bounded);
        let Some(name) = names.find(|name| figures.get(name).is_none()) else {
            return Ok(());
        };
        files::remove_folder(self.run.path())?;
        Err(Error::Input(match name.as_str() {
            "dollars" => "the figure `dollars` needs the fixed model's price; pass --price".into(),
            _ => format!(
                "`{name}` is not score, tokens, dollars, seconds or a metric that \
                 the evaluator returned; mend [objectives] or `constraints`"
            ),
        }))
    }
}
