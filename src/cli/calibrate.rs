//! `calibrate`: what each stage catches on this domain, what it wrongly stops, and what it costs.

use super::exit::Exit;
use super::flags::{BudgetFlags, DomainFlags};
use super::output::{Output, spending, table};
use crate::error::Result;
use crate::ops;
use crate::runtime::AppContext;
use crate::search::{Calibration, StoppedBy};
use crate::text::{self, dollars};
use crate::types::Stage;

#[derive(clap::Args)]
pub struct CalibrateArgs {
    /// The reviewer's model; without one, only the automatic checks and the scoring are measured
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
    money: BudgetFlags,
}

pub async fn run(args: CalibrateArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let options = args.domain.options(&args.money, args.model);
    let (calibration, folder) =
        ops::calibrate(context, args.run.as_deref(), args.changes.into(), options).await?;
    output.print(&calibration, |calibration| {
        format!("{}\nFiles:  {}", render(calibration), folder.display())
    })
}

fn render(calibration: &Calibration) -> String {
    let stages = [
        (StoppedBy::Checks, "checks", Stage::Check),
        (StoppedBy::Reviewer, "reviewer", Stage::Review),
        (StoppedBy::Gate1, "search", Stage::Gate1),
        (StoppedBy::Gate2, "validation", Stage::Gate2),
    ];
    let row = |(stopper, name, stage): (StoppedBy, &str, Stage)| {
        let spent = calibration.spent.by_stage.get(&stage).cloned().unwrap_or_default();
        let counts =
            [&calibration.planted, &calibration.honest].map(|tally| tally[&stopper].to_string());
        [
            [name.to_owned()].as_slice(),
            &counts,
            &[spent.tokens.to_string(), spent.dollars.map_or("-".to_owned(), dollars)],
        ]
        .concat()
    };
    let [planted, honest] = [&calibration.planted, &calibration.honest].map(|tally| {
        let all: usize = tally.values().sum();
        format!("{} of {all}", all - tally[&StoppedBy::Nothing])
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
    for fate in calibration
        .changes
        .iter()
        .filter(|fate| fate.planted == (fate.stopped_by == StoppedBy::Nothing))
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
    lines.extend((!calibration.complete).then(|| {
        "Note:   the budget ended early; continue with --run and a higher --budget".to_owned()
    }));
    lines.push(format!("Spent:  {}", spending(&calibration.spent)));
    lines.join("\n")
}
