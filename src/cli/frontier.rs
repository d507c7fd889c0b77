//! `frontier`: the verified candidates that no other beats on every objective.

use super::exit::Exit;
use super::flags::RunName;
use super::output::Output;
use super::plot::{self, PlotPoint};
use super::table::{Table, TableCell, TableFormat};
use crate::error::{Error, Result};
use crate::ops::{self, Frontier, FrontierMember};
use crate::runtime::AppContext;
use crate::types::{Metrics, Outcome, Standing};

#[derive(clap::Args)]
pub struct FrontierArgs {
    #[command(flatten)]
    run: RunName,
    /// What to plot the score against: tokens, dollars, seconds or a metric [default: an objective]
    #[arg(long, value_name = "FIGURE")]
    against: Option<String>,
    #[command(flatten)]
    format: TableFormat,
}

pub fn run(args: FrontierArgs, context: &AppContext, output: Output) -> Result<Exit> {
    let Frontier { run, objectives, members, all } =
        ops::frontier(&context.project, args.run.get())?;
    let mut costs: Vec<_> = objectives.keys().map(String::as_str).collect();
    costs.retain(|&name| name != "score");
    let against = args.against.as_deref().or(costs.first().copied()).unwrap_or("tokens");
    if !costs.contains(&against) {
        costs.push(against);
    }
    let points = points(&all, &members, against);
    if points.is_empty() && !members.is_empty() && args.against.is_some() {
        return Err(Error::Input(format!(
            "run `{}` has no figure `{against}`; try tokens, seconds or one of its evaluator's metrics",
            run
        )));
    }
    let is_race = all.iter().any(|standing| standing.raced);
    let counts: &[_] = if is_race { &["search tasks", "validation tasks"] } else { &[] };
    let header =
        [&["candidate", "role", "search", "validation", "test"], counts, &costs[..], &["proposal"]];
    let sheet = Table::new(&header.concat(), members.iter().map(|member| row(member, &costs)));
    args.format.print(output, &members, &sheet, |table| match (members.len(), points.len()) {
        (0, _) => {
            format!("Run {} has no frontier: no working harness has passed validation yet.", run)
        }
        (_, 0) => table,
        _ => format!(
            "{table}\n\n{}\n\nW winner   * frontier   s seed   . passed validation",
            plot::scatter(&points, against, "validation score")
        ),
    })
}

fn row(member: &FrontierMember, costs: &[&str]) -> Vec<TableCell> {
    let standing = &member.standing;
    let roles = [(member.winner, "winner"), (standing.iteration == 0, "seed")];
    let roles: Vec<_> = roles.into_iter().filter_map(|(is, role)| is.then_some(role)).collect();
    let figure = |metrics: &Option<Metrics>, name| {
        TableCell::figure(name, metrics.as_ref().and_then(|metrics| metrics.get(name)))
    };
    let mut cells = vec![TableCell::name(standing.candidate_id), TableCell::name(roles.join(", "))];
    cells.extend(
        [&standing.search, &standing.validation, &standing.test]
            .map(|split| figure(split, "score")),
    );
    let count =
        |metrics: &Option<Metrics>| TableCell::count(metrics.as_ref().map_or(0, |it| it.tasks));
    cells.extend(
        [&standing.search, &standing.validation].into_iter().filter(|_| standing.raced).map(count),
    );
    cells.extend(costs.iter().map(|name| figure(&standing.validation, name)));
    cells.push(TableCell::Text(member.proposal.trim_start_matches(['#', ' ']).to_owned()));
    cells
}

/// The marks that matter most come last, so that they are drawn on top.
fn points(all: &[Standing], frontier: &[FrontierMember], against: &str) -> Vec<PlotPoint> {
    let point = |standing: &Standing| {
        let metrics =
            standing.validation.as_ref().filter(|_| standing.outcome == Some(Outcome::Verified))?;
        let mark =
            match frontier.iter().find(|on| on.standing.candidate_id == standing.candidate_id) {
                Some(member) if member.winner => 'W',
                _ if standing.iteration == 0 => 's',
                Some(_) => '*',
                None => '.',
            };
        Some(PlotPoint { x: metrics.get(against)?, y: metrics.score, mark })
    };
    let mut points: Vec<_> = all.iter().filter_map(point).collect();
    points.sort_by_key(|point| ".*sW".find(point.mark));
    points
}
