//! `frontier`: the verified candidates that no other beats on every objective.

use serde::Serialize;

use super::Exit;
use super::flags::RunName;
use super::output::Output;
use super::plot::{self, Point};
use super::sheet::{Cell, Format, Sheet};
use crate::error::{Error, Result};
use crate::history::{History, Standings};
use crate::store::{Figures, Outcome, Standing};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunName,
    /// What to plot the score against: tokens, dollars, seconds or a metric [default: an objective]
    #[arg(long, value_name = "FIGURE")]
    against: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Member<'a> {
    #[serde(flatten)]
    standing: &'a Standing,
    winner: bool,
    proposal: &'a str,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let run = args.run.find()?;
    let (manifest, history) = (run.manifest()?, History::load(&run)?);
    let standings = Standings::recall(&run, &manifest, &history)?;
    let winner = standings.winner();
    let member = |id| {
        let standing = standings.all.iter().find(|it| it.candidate_id == id)?;
        Some(Member {
            standing,
            winner: winner == Some(id),
            proposal: &history.get(id).ok()?.proposal,
        })
    };
    let members: Vec<_> = standings.frontier().into_iter().filter_map(member).collect();

    let mut costs: Vec<_> = manifest.objectives.keys().map(String::as_str).collect();
    costs.retain(|&name| name != "score");
    let against = args.against.as_deref().or(costs.first().copied()).unwrap_or("tokens");
    if !costs.contains(&against) {
        costs.push(against);
    }
    let points = points(&standings.all, &members, against);
    if points.is_empty() && !members.is_empty() && args.against.is_some() {
        return Err(Error::Input(format!(
            "run `{}` has no figure `{against}`; try tokens, seconds or one of its evaluator's metrics",
            run.name()
        )));
    }
    let header =
        [&["candidate", "role", "search", "validation", "test"], &costs[..], &["proposal"]];
    let sheet = Sheet::new(&header.concat(), members.iter().map(|member| row(member, &costs)));
    args.format.print(output, &members, &sheet, |table| match (members.len(), points.len()) {
        (0, _) => {
            format!("Run {} has no frontier: no working harness is verified yet.", run.name())
        }
        (_, 0) => table,
        _ => format!(
            "{table}\n\n{}\n\nW winner   * frontier   s seed   . verified",
            plot::scatter(&points, against, "validation score")
        ),
    })
}

fn row(member: &Member, costs: &[&str]) -> Vec<Cell> {
    let it = member.standing;
    let roles = [(member.winner, "winner"), (it.iteration == 0, "seed")];
    let roles: Vec<_> = roles.into_iter().filter_map(|(is, role)| is.then_some(role)).collect();
    let figure = |figures: &Option<Figures>, name| {
        Cell::figure(name, figures.as_ref().and_then(|figures| figures.get(name)))
    };
    let mut cells = vec![Cell::name(it.candidate_id), Cell::name(roles.join(", "))];
    cells.extend([&it.search, &it.validation, &it.test].map(|split| figure(split, "score")));
    cells.extend(costs.iter().map(|name| figure(&it.validation, name)));
    cells.push(Cell::Text(member.proposal.trim_start_matches(['#', ' ']).to_owned()));
    cells
}

/// The marks that matter most come last, so that they are drawn on top.
fn points(all: &[Standing], frontier: &[Member], against: &str) -> Vec<Point> {
    let point = |it: &Standing| {
        let figures = it.validation.as_ref().filter(|_| it.outcome == Some(Outcome::Verified))?;
        let mark = match frontier.iter().find(|on| on.standing.candidate_id == it.candidate_id) {
            Some(member) if member.winner => 'W',
            _ if it.iteration == 0 => 's',
            Some(_) => '*',
            None => '.',
        };
        Some(Point { x: figures.get(against)?, y: figures.score, mark })
    };
    let mut points: Vec<_> = all.iter().filter_map(point).collect();
    points.sort_by_key(|point| ".*sW".find(point.mark));
    points
}
