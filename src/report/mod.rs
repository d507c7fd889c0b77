//! `report.html`: a run as one page that loads nothing and opens from disk.
//!
//! The verdict is rendered here. The rest travels as JSON, and the scripts in
//! `page/` draw it, making text nodes and never markup from it.

mod facts;
mod grid;
mod html;
mod pool;
mod story;
mod verdict;

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::json;

use self::grid::Grid;
use self::pool::{MEGABYTE, Pool};
use self::story::{Ruling, Story};
use self::verdict::Verdict;
use crate::error::Result;
use crate::history::{Course, History};
use crate::results::summarise;
use crate::store::{Candidate, Milestone, Objectives, Run, Split, Stage, Stopped, Summary};
use crate::text;

/// How many candidates a note on what was left out names, before it counts the rest.
const MOST_NAMED: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    /// Sees the figures of validation and test, and none of their tasks.
    Anyone,
    Owner,
}

pub struct Report {
    pub html: String,
    pub verdict: String,
    pub left_out: Vec<String>,
}

/// What the page's scripts are given.
#[derive(Serialize)]
struct Data<'a> {
    summary: &'a Summary,
    objectives: &'a Objectives,
    milestones: &'a [Milestone],
    seconds: &'a BTreeMap<Stage, f64>,
    stories: Vec<Story>,
    rulings: Vec<Ruling>,
    grids: BTreeMap<Split, Grid>,
    texts: Vec<String>,
}

pub fn build(run: &Run, audience: Audience) -> Result<Report> {
    let course = Course::of(run)?;
    // Its `reason` may quote a held-out task, so the page has only the verdict's account of it.
    let summary = summarise(run, course.stopped.unwrap_or(Stopped::Operator), None)?;
    let (manifest, history) = (run.manifest()?, History::load(run)?);
    let candidates = by_interest(&history, &summary);
    let splits: &[Split] = match audience {
        Audience::Anyone => &[Split::Search],
        Audience::Owner => &[Split::Search, Split::Validation, Split::Test],
    };

    // 23 MB in all. What one part leaves unused goes to the next.
    let mut pool = Pool::default();
    pool.allow(8 * MEGABYTE);
    pool.charge(&(&summary, &course.milestones));
    let mut grids = Grid::read_all(run, &manifest, splits, &candidates, &mut pool)?;
    pool.allow(4 * MEGABYTE);
    let mut stories = Story::read_all(run, &candidates, &mut pool)?;
    pool.allow(2 * MEGABYTE);
    stories.iter_mut().zip(&candidates).for_each(|(story, it)| story.add_code(run, it, &mut pool));
    pool.allow(3 * MEGABYTE);
    for (story, candidate) in stories.iter_mut().zip(&candidates) {
        story.add_transcripts(run, candidate, &mut pool)?;
    }
    let rulings = Ruling::read_all(run, &candidates, &mut pool)?;
    pool.allow(6 * MEGABYTE);
    grid::add_traces(&mut grids, run, &candidates, &mut pool)?;

    let left_out = [grid::left_out(&grids), story::left_out(&stories)].concat();
    let verdict = Verdict::of(&summary, &course, audience);
    let head = json!({
        "run": run.name(),
        "verdict": verdict,
        "caveats": summary.caveats,
        "facts": facts::of(&summary, &manifest, &course),
        "has_held_out": audience == Audience::Owner,
        "left_out": left_out,
        "version": env!("CARGO_PKG_VERSION"),
    });
    let data = Data {
        summary: &summary,
        objectives: &manifest.objectives,
        milestones: &course.milestones,
        seconds: &course.timeline.seconds,
        stories,
        rulings,
        grids,
        texts: pool.into_texts(),
    };
    Ok(Report { html: html::render(&head, &data)?, verdict: verdict.sentence, left_out })
}

/// Those that a reader is likeliest to open come first, and so get the room.
fn by_interest<'a>(history: &'a History, summary: &Summary) -> Vec<&'a Candidate> {
    // A live run may have gained a candidate since it was summarised.
    let known: HashSet<_> = summary.candidates.iter().map(|it| it.candidate_id).collect();
    let mut all: Vec<_> =
        history.all().iter().filter(|it| known.contains(&it.candidate_id)).collect();
    let rank = |it: &Candidate| {
        let id = Some(it.candidate_id);
        let is_on_frontier = summary.frontier.contains(&it.candidate_id);
        (id == summary.winner, id == summary.baseline, is_on_frontier, it.is_seed())
    };
    let score = |it: &Candidate| it.score.unwrap_or(f64::MIN);
    all.sort_by(|a, b| rank(b).cmp(&rank(a)).then(score(b).total_cmp(&score(a))));
    all
}

/// "candidate-1, candidate-2 and 40 other candidates".
fn name_some(ids: &[impl ToString]) -> String {
    let named: Vec<_> = ids.iter().take(MOST_NAMED).map(ToString::to_string).collect();
    match ids.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {}", named.join(", "), text::count(more, "other candidate")),
    }
}
