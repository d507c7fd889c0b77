//! `report.html`: a run as one page that loads nothing and opens from disk.
//!
//! The verdict is rendered here. The rest travels as JSON, and the scripts in
//! `page/` draw it, making text nodes and never markup from it.

mod decision;
mod details;
mod facts;
mod grid;
mod html;
mod strings;
mod verdict;

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::json;

use self::decision::DecisionSummary;
use self::details::{AdjudicationView, CandidateDetails};
use self::grid::ScoreGrid;
use self::strings::{MEGABYTE, StringTable};
use self::verdict::ReportVerdict;
use crate::error::Result;
use crate::history::History;
use crate::results::{RunProgress, summarise};
use crate::store::Run;
use crate::types::{
    Candidate, MarginClaim, Objectives, SpendingMilestone, Split, Stage, StopReason, Summary,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReportAudience {
    /// Sees the figures of validation and test, and none of their tasks.
    Anyone,
    Owner,
}

pub struct HtmlReport {
    pub html: String,
    pub verdict: String,
    pub left_out: Vec<String>,
}

/// What the page's scripts are given.
#[derive(Serialize)]
struct PageData<'a> {
    summary: &'a Summary,
    objectives: &'a Objectives,
    milestones: &'a [SpendingMilestone],
    seconds: &'a BTreeMap<Stage, f64>,
    details: Vec<CandidateDetails>,
    rulings: Vec<AdjudicationView>,
    grids: BTreeMap<Split, ScoreGrid>,
    texts: Vec<String>,
}

pub fn build(run: &Run, audience: ReportAudience) -> Result<HtmlReport> {
    let progress = RunProgress::of(run)?;
    // Its `reason` may quote a held-out task, so the page has only the verdict's account of it.
    let summary = summarise(run, progress.stopped.unwrap_or(StopReason::Operator), None)?;
    let (manifest, history) = (run.manifest()?, History::load(run)?);
    let candidates = by_interest(&history, &summary);
    let splits: &[Split] = match audience {
        ReportAudience::Anyone => &[Split::Search],
        ReportAudience::Owner => &[Split::Search, Split::Validation, Split::Test],
    };

    // 23 MB in all, and 12 more for images. What one part leaves unused goes to the next.
    let mut strings = StringTable::default();
    strings.allow(8 * MEGABYTE);
    strings.charge(&(&summary, &progress.milestones));
    let mut grids = ScoreGrid::read_all(run, &manifest, splits, &candidates, &mut strings)?;
    strings.allow(4 * MEGABYTE);
    let mut all_details = CandidateDetails::read_all(run, &candidates, &mut strings)?;
    strings.allow(2 * MEGABYTE);
    all_details
        .iter_mut()
        .zip(&candidates)
        .for_each(|(detail, candidate)| detail.add_code(run, candidate, &mut strings));
    strings.allow(3 * MEGABYTE);
    for (detail, candidate) in all_details.iter_mut().zip(&candidates) {
        detail.add_transcripts(run, candidate, &mut strings)?;
    }
    let rulings = AdjudicationView::read_all(run, &candidates, &mut strings)?;
    strings.allow(6 * MEGABYTE);
    grid::add_traces(&mut grids, run, &candidates, &mut strings)?;
    strings.allow(12 * MEGABYTE);
    grid::add_files(&mut grids, run, summary.winner, &mut strings);

    let left_out = [grid::left_out(&grids), details::left_out(&all_details)].concat();
    let verdict = ReportVerdict::of(&summary, &progress, audience);
    let head = json!({
        "run": run.name(),
        "verdict": verdict,
        "margin": summary.margin.as_ref().map(MarginClaim::sentence),
        "decision": DecisionSummary::of(run, &manifest, &history, &summary)?,
        "caveats": summary.caveats,
        "facts": facts::of(&summary, &manifest, &progress),
        "has_held_out": audience == ReportAudience::Owner,
        "left_out": left_out,
        "version": env!("CARGO_PKG_VERSION"),
    });
    let data = PageData {
        summary: &summary,
        objectives: &manifest.objectives,
        milestones: &progress.milestones,
        seconds: &progress.timeline.seconds,
        details: all_details,
        rulings,
        grids,
        texts: strings.into_texts(),
    };
    Ok(HtmlReport { html: html::render(&head, &data)?, verdict: verdict.sentence, left_out })
}

/// Those that a reader is likeliest to open come first, and so get the room.
fn by_interest<'a>(history: &'a History, summary: &Summary) -> Vec<&'a Candidate> {
    // A live run may have gained a candidate since it was summarised.
    let known: HashSet<_> =
        summary.candidates.iter().map(|standing| standing.candidate_id).collect();
    let mut all: Vec<_> =
        history.all().iter().filter(|candidate| known.contains(&candidate.candidate_id)).collect();
    let rank = |candidate: &Candidate| {
        let id = Some(candidate.candidate_id);
        let is_on_frontier = summary.frontier.contains(&candidate.candidate_id);
        (id == summary.winner, id == summary.baseline, is_on_frontier, candidate.is_seed())
    };
    let score = |candidate: &Candidate| candidate.score.unwrap_or(f64::MIN);
    all.sort_by(|a, b| rank(b).cmp(&rank(a)).then(score(b).total_cmp(&score(a))));
    all
}
