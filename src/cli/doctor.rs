//! `doctor`: tries everything that a search needs, and says how to fix what fails.

use super::exit::Exit;
use super::flags::{BudgetFlags, DomainFlags};
use super::output::Output;
use crate::error::Result;
use crate::ops::{self, DoctorCheck, DoctorReport};
use crate::runtime::AppContext;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// The LLM that rewrites the code, in place of the domain's
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    domain: DomainFlags,
    #[command(flatten)]
    money: BudgetFlags,
}

pub async fn run(args: DoctorArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let diagnosis = ops::doctor(context, &args.domain.options(&args.money, args.model)).await?;
    output.print(&diagnosis, render)?;
    Ok(if diagnosis.ok { Exit::Done } else { Exit::Fault })
}

fn render(report: &DoctorReport) -> String {
    let line = |DoctorCheck { name, ok, detail }: &DoctorCheck| {
        format!("{:6} {name:12} {detail}\n", if *ok { "ok" } else { "FAILED" })
    };
    report.checks.iter().map(line).collect()
}
