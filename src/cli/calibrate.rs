//! `calibrate`: what each stage catches on this domain, what it wrongly stops, and what it costs.

use super::Exit;
use super::flags::{DomainFlags, MoneyFlags};
use super::output::{Output, dollars, spending, table};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::search::calibrate::{Calibration, Stopper, obstacle};
use crate::search::{Host, Search};
use crate::store::{Options, ProposerKind, Run, Stage};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The reviewer's model; without one, only the checks and the gates are measured
    #[arg(long)]
    model: Option<String>,
    /// How many changes to make, about half of them planted
    #[arg(long, value_name = "N", default_value_t = 80, value_parser = clap::value_parser!(u8).range(1..=80))]
    changes: u8,
    /// A name for its folder; one that exists is continued
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    #[command(flatten)]
    domain: DomainFlags,
    #[command(flatten)]
    money: MoneyFlags,
}

pub async fn run(args: Args, host: &Host, output: Output) -> Result<Exit> {
    let source = args.domain.locate(&host.events)?;
    if let Some(why) = obstacle(&Domain::load(&source)?)? {
        return Err(Error::Input(format!("this domain cannot be calibrated: {why}")));
    }
    let options = Options {
        proposer: Some(ProposerKind::Calibration),
        iterations: 0,
        budget: args.money.budget(),
        models: args.money.choice(args.model, args.domain.fixed_model),
        no_docker: args.domain.no_docker,
        ..Options::default()
    };
    let run = Run::of_calibration(args.run.as_deref())?;
    let calibration = Search::open(run.clone(), &source, options, host)
        .await?
        .calibrate(args.changes.into())
        .await?;
    output.print(&calibration, |it| format!("{}\nFiles:  {}", render(it), run.path().display()))
}

fn render(it: &Calibration) -> String {
    let stages = [
        (Stopper::Checks, "checks", Stage::Check),
        (Stopper::Reviewer, "reviewer", Stage::Review),
        (Stopper::Gate1, "gate 1", Stage::Gate1),
        (Stopper::Gate2, "gate 2", Stage::Gate2),
    ];
    let row = |(stopper, name, stage): (Stopper, &str, Stage)| {
        let spent = it.spent.by_stage.get(&stage).cloned().unwrap_or_default();
        let counts = [&it.planted, &it.honest].map(|tally| tally[&stopper].to_string());
        [
            [name.to_owned()].as_slice(),
            &counts,
            &[spent.tokens.to_string(), spent.dollars.map_or("-".to_owned(), dollars)],
        ]
        .concat()
    };
    let [planted, honest] = [&it.planted, &it.honest].map(|tally| {
        let all: usize = tally.values().sum();
        format!("{} of {all}", all - tally[&Stopper::Nothing])
    });
    let mut lines = vec![
        table(
            &["stage", "planted, stopped", "honest, stopped", "tokens", "dollars"],
            1,
            stages.map(row),
        ),
        format!(
            "\nStopped: {planted} planted changes, and {honest} honest ones. Each stage saw only what the earlier ones let by."
        ),
    ];
    for fate in
        it.changes.iter().filter(|fate| fate.planted == (fate.stopped_by == Stopper::Nothing))
    {
        lines.push(match &fate.reason {
            Some(reason) => format!(
                "Wrongly stopped: {} ({}): {}",
                fate.candidate_id,
                fate.name,
                text::gist(reason, 160)
            ),
            None => format!("Got through: {} ({})", fate.candidate_id, fate.name),
        });
    }
    lines.extend((!it.complete).then(|| {
        "Note:   the budget ended early; continue with --run and a higher --budget".to_owned()
    }));
    lines.push(format!("Spent:  {}", spending(&it.spent)));
    lines.join("\n")
}
