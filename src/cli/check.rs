//! `check`: is this domain sound, and what would a search on it take?

use std::collections::BTreeMap;

use serde::Serialize;

use super::flags::TrialFlags;
use super::output::{Output, dollars, spending};
use super::{Exit, progress};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::search::proof::Proven;
use crate::search::survey::{Estimate, Survey, survey};
use crate::search::{Cast, Entrant, Host, Trial};
use crate::store::{ModelChoice, Options, Spent, Split};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trial: TrialFlags,
    /// The agents' model, for the estimate
    #[arg(long)]
    model: Option<String>,
}

#[derive(Default, Serialize)]
struct Checked {
    /// In the files, before any split is capped.
    tasks: usize,
    splits: BTreeMap<Split, usize>,
    #[serde(flatten)]
    survey: Survey,
    spent: Spent,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let mut checked = Checked::default();
    match check(&args, host, &mut checked).await {
        // A program that asked for JSON gets its list of problems in any case.
        Err(Error::Input(problem)) if output.json => {
            checked.survey.problems.push(problem.clone());
            output.print(&checked, render).and(Err(Error::Input(problem)))
        }
        Err(error) => Err(error),
        Ok(()) if checked.survey.broken => output.print(&checked, render).map(|_| Exit::BadInput),
        Ok(()) => output.print(&checked, render),
    }
}

async fn check(args: &Args, host: &Host, checked: &mut Checked) -> Result<()> {
    checked.survey.broken = true;
    let domain = Domain::load(&args.trial.domain.locate(&host.events)?)?;
    checked.tasks = domain.tasks.rows;
    checked.splits = Split::ALL.map(|split| (split, domain.tasks.of(split).len())).into();
    let seeds = domain.seeds()?.into_iter().map(|(name, code)| Entrant { name, code }).collect();
    let terms = args.trial.terms();
    let models = ModelChoice { agents: args.model.clone(), ..terms.models.clone() };
    let cast =
        Cast::choose(&domain.config, &Options { models, ..Options::default() }, &host.env).await?;
    let trial = Trial::open(domain, seeds, &terms, host).await?;
    checked.survey = survey(&trial, &cast).await?;
    checked.spent = trial.bench.meter.ledger.spent();
    Ok(())
}

fn render(Checked { tasks, splits, survey, spent }: &Checked) -> String {
    let sizes: Vec<_> = splits.iter().map(|(split, size)| format!("{size} {split}")).collect();
    let mut lines = vec![match splits.get(&Split::Test) {
        _ if !survey.proofs.is_empty() => format!("Tasks:    {}", sizes.join(", ")),
        Some(0) => "Tasks:    a single problem, so there is no test and no interval".to_owned(),
        _ => format!("Tasks:    {} of {}", sizes.join(", "), text::count(*tasks, "row")),
    }];
    if !survey.proofs.is_empty() {
        let (all, count) = (survey.proofs.len(), |test: fn(&&Proven) -> bool| {
            survey.proofs.iter().filter(test).count()
        });
        lines.push(format!(
            "Proof:    {} of {all} reference solutions pass, and {} of {all} untouched tasks fail",
            count(|it| it.reference_passes == Some(true)),
            count(|it| it.fails_untouched)
        ));
    }
    lines.extend(
        survey
            .seeds
            .is_empty()
            .then(|| "Seeds:    not tried, which takes a fixed model and a search task".to_owned()),
    );
    lines.extend(survey.seeds.iter().map(|seed| {
        let (figures, tasks) =
            (progress::measured(&seed.figures), text::count(seed.figures.tasks, "task"));
        format!("Seed:     {}: {figures}, on {tasks}", seed.name)
    }));
    lines.extend(survey.estimate.iter().map(|Estimate { iterations, candidates, task_runs, dollars: cost, minutes }| {
        format!(
            "Search:   {iterations} iterations of {candidates} take about {task_runs} task runs, {} and {}, beside the agents' time",
            cost.map_or("an unknown sum".to_owned(), dollars),
            text::count(minutes.ceil() as usize, "minute"),
        )
    }));
    lines.extend(survey.smallest_gain.map(|gain| {
        format!("Test:     it can show a gain of about {gain:.2} in a score from 0 to 1; halving that takes four times the tasks")
    }));
    lines.push(format!("Spent:    {}", spending(spent)));
    lines.extend(survey.problems.iter().map(|problem| format!("Problem:  {problem}")));
    lines.extend(survey.problems.is_empty().then(|| "No problems found.".to_owned()));
    lines.join("\n")
}
