//! `eval`: one harness on one split, outside any run.

use std::path::PathBuf;

use serde::Serialize;

use super::flags::{DomainFlags, MoneyFlags};
use super::output::{Output, spending};
use super::{Exit, progress};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::evaluate::{Job, Scoring};
use crate::model::{Cache, Caps, Ledger};
use crate::search::{Cast, Host, Rig, cap};
use crate::store::{Figures, ResultsFolder, Spent, Split, Stage, files, looks};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A harness's folder, or one Python file
    harness: PathBuf,
    /// The tasks to score it on; each look at `test` is counted
    #[arg(long, default_value = "search")]
    split: Split,
    #[command(flatten)]
    domain: DomainFlags,
    #[command(flatten)]
    money: MoneyFlags,
    /// Reuse no stored reply
    #[arg(long)]
    no_cache: bool,
}

#[derive(Serialize)]
struct Evaluated {
    harness: PathBuf,
    split: Split,
    /// Absent if the budget ended first.
    #[serde(flatten)]
    figures: Option<Figures>,
    complete: bool,
    first_failure: Option<String>,
    /// The folder of its scores and traces.
    results: PathBuf,
    test_looks: Option<usize>,
    spent: Spent,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let (split, subject) = (args.split, args.harness.display().to_string());
    let domain = Domain::load(&args.domain.locate(&host.events)?)?;
    let code = domain.read_harness(&args.harness, "the harness")?;
    if domain.tasks.of(split).is_empty() {
        return Err(Error::Input(format!(
            "this domain has no {split} tasks; choose another --split"
        )));
    }
    let choice = args.money.choice(None, args.domain.fixed_model);
    let fixed = Cast::fixed(&domain.config, &choice, &host.env).await?;
    let caps = Caps { dollars: cap(args.money.budget(), &fixed)?, task_runs: None };
    let id =
        format!("{}-{:08x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u32(..));
    let rig = Rig::open(domain, fixed, args.domain.no_docker, &id, host).await?;
    let folder = ResultsFolder::new(files::project_folder()?.join("evals").join(&id));
    let cache =
        if args.no_cache { Cache::private(folder.path().join("cache")) } else { Cache::shared()? };
    let bench = rig.bench(cache, host.meter(Ledger::in_memory(caps)));

    let test_hash = (split == Split::Test).then(|| bench.domain.tasks.hash(split));
    test_hash.iter().try_for_each(|hash| looks::record(hash, &format!("eval {id}")))?;
    let tasks = bench.domain.tasks.of(split);
    let evaluate = async || {
        let scoring = Some(Scoring::from_seeds(&bench.domain, &[folder.results()?]));
        let (subject, folder) = (subject.clone(), folder.clone());
        bench
            .evaluate(Job {
                subject,
                code: &code,
                stage: Stage::Eval,
                split,
                tasks,
                folder,
                scoring,
            })
            .await
    };
    host.events.stage(&subject, Stage::Eval);
    // It stands in for the seeds: the second pass only scores its failures by its own worst answer.
    let evaluated = host
        .brake
        .guard(async {
            evaluate().await?;
            evaluate().await
        })
        .await;
    bench.sandbox.sweep().await?;
    let results = match evaluated {
        Err(Error::Spent(_)) => folder.results()?,
        other => other?,
    };
    if let Some(failure) = folder.setup()?.failure {
        return Err(Error::Input(format!("{subject} does not load:\n{failure}")));
    }
    let complete = results.tasks().len() == tasks.len();
    let evaluated = Evaluated {
        harness: args.harness,
        split,
        figures: results.figures().filter(|_| complete),
        complete,
        first_failure: results
            .tasks()
            .iter()
            .find_map(|task| Some(task.failure.as_ref()?.to_string())),
        results: folder.path().to_owned(),
        test_looks: test_hash.as_deref().map(looks::count).transpose()?,
        spent: bench.meter.ledger.spent(),
    };
    output.print(&evaluated, render)
}

fn render(it: &Evaluated) -> String {
    let headline = match &it.figures {
        Some(figures) => format!(
            "{}, on {}",
            progress::measured(figures),
            text::count(figures.tasks, &format!("{} task", it.split))
        ),
        None => "no score, as the budget ended before the last task; raise --budget".to_owned(),
    };
    let mut lines = vec![format!("{}: {headline}", it.harness.display())];
    lines.extend(
        it.figures
            .iter()
            .flat_map(|it| &it.metrics)
            .map(|(name, value)| format!("{name}: {value:.3}")),
    );
    lines.extend(it.first_failure.iter().map(|failure| format!("First failure: {failure}")));
    lines.push(format!("Traces: {}", it.results.display()));
    lines.push(format!("Spent:  {}", spending(&it.spent)));
    lines.extend(it.test_looks.map(|looks| {
        format!("Note:   this test set has been looked at {}", text::count(looks, "time"))
    }));
    lines.join("\n")
}
