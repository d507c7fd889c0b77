//! Candidates by tasks: every score, and as many answers and traces as fit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::strings::{MEGABYTE, StringTable, TextId};
use crate::error::Result;
use crate::evaluate::trajectory;
use crate::history::full_marks;
use crate::store::{AttachmentStore, Run, attachments};
use crate::text;
use crate::types::{Attachment, Candidate, CandidateId, Manifest, Split, TaskResult};

/// For the inputs and expected answers of all tasks together.
const TASK_BYTES: usize = 2 * MEGABYTE as usize;
const MAX_TEXT_LEN: usize = 8_000;
const MAX_ANSWER_LEN: usize = 2_000;
/// Traces that repeat one another take no room, but each takes time to read.
const MAX_TRACES: usize = 20_000;
/// After this many tasks' files have not fitted, no more are read.
const MAX_MISFITS: usize = 20;

/// One split.
#[derive(Default, Serialize)]
pub struct ScoreGrid {
    tasks: Vec<GridTask>,
    /// The score of a right answer.
    full: f64,
    rows: BTreeMap<CandidateId, GridRow>,
    #[serde(skip)]
    places: HashMap<String, usize>,
}

#[derive(Serialize)]
struct GridTask {
    id: String,
    input: String,
    expected: String,
    #[serde(skip)]
    attachments: Vec<Attachment>,
    /// Those of them that fit, as data URLs.
    files: Vec<TextId>,
}

/// One candidate. Everything is by a task's place in `tasks`.
#[derive(Default, Serialize)]
struct GridRow {
    /// `None` where it did not run.
    scores: Vec<Option<f32>>,
    failed: Vec<usize>,
    /// Each answer, or the error in its place; empty if they did not fit.
    answers: Vec<Option<TextId>>,
    feedback: BTreeMap<usize, TextId>,
    traces: BTreeMap<usize, Vec<TextId>>,
}

impl ScoreGrid {
    pub fn read_all(
        run: &Run,
        manifest: &Manifest,
        splits: &[Split],
        candidates: &[&Candidate],
        strings: &mut StringTable,
    ) -> Result<BTreeMap<Split, Self>> {
        let tasks: usize = splits.iter().map(|&split| manifest.size(split)).sum();
        let limit = (TASK_BYTES / 2 / tasks.max(1)).min(MAX_TEXT_LEN);
        let mut grids = BTreeMap::<_, Self>::new();
        for candidate in candidates {
            for &split in splits {
                let results = run.results_folder(candidate, split).results()?;
                if !results.tasks().is_empty() {
                    let grid = grids.entry(split).or_default();
                    let row = grid.row(results.tasks(), limit, strings);
                    grid.rows.insert(candidate.candidate_id, row);
                }
            }
        }
        for grid in grids.values_mut() {
            let scores = grid.rows.values().flat_map(|row| row.scores.iter().flatten());
            grid.full = full_marks(scores.map(|&score| f64::from(score)));
        }
        Ok(grids)
    }

    fn row(&mut self, results: &[TaskResult], limit: usize, strings: &mut StringTable) -> GridRow {
        let places: Vec<_> = results.iter().map(|task| self.place(task, limit, strings)).collect();
        let mut row = GridRow { scores: vec![None; self.tasks.len()], ..GridRow::default() };
        for (&place, task) in places.iter().zip(results) {
            row.scores[place] = Some(task.score as f32);
            row.failed.extend(task.failure.as_ref().map(|_| place));
        }
        strings.charge(&row);

        let mut said: Vec<_> = results
            .iter()
            .map(|task| match &task.failure {
                Some(failure) => failure.message.as_str().into(),
                None => text::of_value(&task.answer),
            })
            .collect();
        let advised = places
            .iter()
            .zip(results)
            .filter_map(|(&at, result)| Some((at, result.feedback.as_deref()?)));
        said.extend(advised.clone().map(|(_, feedback)| feedback.into()));
        if let Some(texts) = strings.admit(&said, MAX_ANSWER_LEN) {
            let (answers, feedback) = texts.split_at(places.len());
            row.answers = vec![None; self.tasks.len()];
            places.iter().zip(answers).for_each(|(&at, &text)| row.answers[at] = Some(text));
            row.feedback = advised.map(|(place, _)| place).zip(feedback.iter().copied()).collect();
        }
        row
    }

    fn place(&mut self, result: &TaskResult, limit: usize, strings: &mut StringTable) -> usize {
        if let Some(&place) = self.places.get(&result.id) {
            return place;
        }
        let [input, expected] = [&result.input, &result.expected]
            .map(|value| strings.clip(&trajectory::without_files(value), limit));
        let attachments = Attachment::all_in(&result.input);
        let task =
            GridTask { id: result.id.clone(), input, expected, attachments, files: Vec::new() };
        strings.charge(&task);
        self.places.insert(result.id.clone(), self.tasks.len());
        self.tasks.push(task);
        self.tasks.len() - 1
    }
}

impl GridRow {
    /// The places of the tasks that it ran, lowest score first.
    fn worst_first(&self) -> Vec<usize> {
        let ran = self.scores.iter().enumerate().filter_map(|(at, score)| Some((at, (*score)?)));
        let mut ran: Vec<_> = ran.collect();
        ran.sort_by(|one, other| one.1.total_cmp(&other.1));
        ran.into_iter().map(|(place, _)| place).collect()
    }

    fn ran(&self) -> usize {
        self.scores.iter().flatten().count()
    }
}

/// Candidate by candidate, each one's mistakes first, until one does not fit.
pub fn add_traces(
    grids: &mut BTreeMap<Split, ScoreGrid>,
    run: &Run,
    candidates: &[&Candidate],
    strings: &mut StringTable,
) -> Result<()> {
    let mut read = 0;
    for candidate in candidates {
        for (&split, ScoreGrid { tasks, rows, .. }) in grids.iter_mut() {
            let Some(row) = rows.get_mut(&candidate.candidate_id) else { continue };
            let folder = run.results_folder(candidate, split);
            for place in row.worst_first() {
                let steps = trajectory::entries(&folder.trace_path(&tasks[place].id))?;
                strings.charge(&(place, [0; 0]));
                read += 1;
                match strings.admit_passages(trajectory::of_trace(&steps)) {
                    Some(trace) if read <= MAX_TRACES => row.traces.insert(place, trace),
                    _ => return Ok(()),
                };
            }
        }
    }
    Ok(())
}

/// The tasks' images and PDFs, as many as fit, beginning with the mistakes of `first`.
pub fn add_files(
    grids: &mut BTreeMap<Split, ScoreGrid>,
    run: &Run,
    first: Option<CandidateId>,
    strings: &mut StringTable,
) {
    let store = AttachmentStore::of(run.project());
    let data_url = |attachment: &Attachment| {
        let bytes = store.get(attachment)?;
        Some(format!(
            "data:{};base64,{}",
            attachments::media_type(&bytes)?,
            BASE64_STANDARD.encode(bytes)
        ))
    };
    let mut misfits = 0;
    for ScoreGrid { tasks, rows, .. } in grids.values_mut() {
        let row = first.and_then(|id| rows.get(&id)).or(rows.values().next());
        for place in row.map(GridRow::worst_first).unwrap_or_default() {
            let task = &mut tasks[place];
            let urls = Vec::from_iter(task.attachments.iter().filter_map(data_url));
            match strings.admit(&urls, usize::MAX) {
                Some(files) => task.files = files,
                None if misfits < MAX_MISFITS => misfits += 1,
                None => return,
            }
        }
    }
}

pub fn left_out(grids: &BTreeMap<Split, ScoreGrid>) -> Vec<String> {
    let rows = || grids.values().flat_map(|grid| &grid.rows);
    let those = |has: fn(&GridRow) -> bool| -> BTreeSet<_> {
        rows().filter(|(_, row)| has(row)).map(|(&id, _)| id).collect()
    };
    let named = |ids: BTreeSet<CandidateId>| text::name_some(&Vec::from_iter(ids), "candidate");
    let mut notes = Vec::new();
    let lacking = those(|row| row.traces.len() < row.ran());
    if !lacking.is_empty() {
        let (kept, all) =
            rows().fold((0, 0), |(kept, all), (_, row)| (kept + row.traces.len(), all + row.ran()));
        let whole = &those(|_| true) - &lacking;
        let whole = match whole.is_empty() {
            true => String::new(),
            false => format!(" All traces are here for {}.", named(whole)),
        };
        notes.push(format!(
            "Left out: {} of {all} traces, of {}.{whole}",
            all - kept,
            named(lacking)
        ));
    }
    let tasks = grids.values().flat_map(|grid| &grid.tasks);
    if let count @ 1.. = tasks.filter(|task| task.files.len() < task.attachments.len()).count() {
        notes.push(format!("Left out: the images or PDFs of {}.", text::count(count, "task")));
    }
    let unanswered = those(|row| row.answers.is_empty());
    if !unanswered.is_empty() {
        notes.push(format!("Left out: the answers of {}.", named(unanswered)));
    }
    notes
}
