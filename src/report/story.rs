//! How each candidate came about: its hypothesis, code, review and transcripts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::name_some;
use super::pool::{Pool, Text};
use crate::error::Result;
use crate::history::passages;
use crate::runtime::redact;
use crate::store::{Adjudication, Candidate, CandidateId, Code, Run, files};
use crate::text;

const LONGEST_HEADLINE: usize = 140;
const LONGEST_PROSE: usize = 8_000;
const LONGEST_FILE: usize = 200_000;

/// A `None` is something that did not fit.
#[derive(Serialize)]
pub struct Story {
    candidate_id: CandidateId,
    headline: String,
    /// Tells a block by review from one by the checks.
    is_reviewed: bool,
    path: PathBuf,
    /// `candidate.json`, as text.
    record: Option<Text>,
    diff: Option<Text>,
    /// Names and contents by turns.
    code: Option<Vec<Text>>,
    transcripts: Vec<Transcript>,
}

#[derive(Serialize)]
struct Transcript {
    name: String,
    passages: Option<Vec<Text>>,
}

/// Which of an iteration's candidates went to gate 2, and why.
#[derive(Serialize)]
pub struct Ruling {
    iteration: usize,
    #[serde(flatten)]
    adjudication: Adjudication,
    transcript: Option<Transcript>,
}

impl Story {
    pub fn read_all(run: &Run, candidates: &[&Candidate], pool: &mut Pool) -> Result<Vec<Self>> {
        candidates.iter().map(|candidate| Self::read(run, candidate, pool)).collect()
    }

    fn read(run: &Run, candidate: &Candidate, pool: &mut Pool) -> Result<Self> {
        let path = run.candidate_path(candidate);
        let patch = files::read(&path.join("diff.patch"))?.unwrap_or_default();
        let mut record = json!(candidate);
        // The summary has the figures.
        record["search"] = Value::Null;
        pool.clip_within(&mut record, LONGEST_PROSE);
        let story = Self {
            candidate_id: candidate.candidate_id,
            headline: headline(&redact::all(&candidate.proposal).into_owned()),
            is_reviewed: candidate.review.is_some(),
            path,
            record: pool.admit(&[record.to_string()], usize::MAX).map(|texts| texts[0]),
            diff: pool
                .admit(&[String::from_utf8_lossy(&patch)], LONGEST_FILE)
                .map(|texts| texts[0]),
            code: None,
            transcripts: Vec::new(),
        };
        pool.charge(&story);
        Ok(story)
    }

    pub fn add_code(&mut self, run: &Run, candidate: &Candidate, pool: &mut Pool) {
        // A refused candidate may have no folder, and one at work may be replacing its own.
        let code = Code::load(&run.harness_path(candidate)).unwrap_or_default();
        let texts = code.files().flat_map(|(name, file)| {
            [name, str::from_utf8(&file.bytes).unwrap_or("[a binary file]")]
        });
        self.code = pool.admit(&texts.collect::<Vec<_>>(), LONGEST_FILE);
    }

    pub fn add_transcripts(&mut self, run: &Run, it: &Candidate, pool: &mut Pool) -> Result<()> {
        for path in files::list(&run.transcript_path(it, ""))?.iter().filter(|it| it.is_file()) {
            self.transcripts.push(Transcript::read(path, pool)?);
        }
        Ok(())
    }
}

impl Transcript {
    fn read(path: &Path, pool: &mut Pool) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut transcript = Self { name, passages: None };
        pool.charge(&transcript);
        if !pool.is_full() {
            let entries = passages::entries(path)?;
            transcript.passages = pool.admit_passages(passages::of_transcript(&entries));
        }
        Ok(transcript)
    }
}

impl Ruling {
    pub fn read_all(run: &Run, candidates: &[&Candidate], pool: &mut Pool) -> Result<Vec<Self>> {
        let (mut seen, mut rulings) = (BTreeSet::new(), Vec::new());
        for iteration in candidates.iter().map(|it| it.iteration).filter(|&it| seen.insert(it)) {
            let Some(mut adjudication) = run.iteration(iteration)?.and_then(|it| it.adjudication)
            else {
                continue;
            };
            adjudication.reason = pool.clip(&adjudication.reason, LONGEST_PROSE / 4);
            pool.charge(&adjudication);
            let path = run.adjudicator_transcript_path(iteration);
            let transcript = path.exists().then(|| Transcript::read(&path, pool)).transpose()?;
            rulings.push(Self { iteration, adjudication, transcript });
        }
        Ok(rulings)
    }
}

pub fn left_out(stories: &[Story]) -> Vec<String> {
    let note = |what: &str, lacks: fn(&Story) -> bool| {
        let mut ids: Vec<_> =
            stories.iter().filter(|it| lacks(it)).map(|it| it.candidate_id).collect();
        ids.sort();
        (!ids.is_empty()).then(|| format!("Left out: the {what} of {}.", name_some(&ids)))
    };
    let notes = [
        note("hypothesis and review", |it| it.record.is_none()),
        note("diff", |it| it.diff.is_none()),
        note("code", |it| it.code.is_none()),
        note("transcripts", |it| it.transcripts.iter().any(|it| it.passages.is_none())),
    ];
    notes.into_iter().flatten().collect()
}

/// The first line that says something: a bare title such as "# Hypothesis" does not.
fn headline(proposal: &str) -> String {
    let lines = || proposal.lines().map(|line| line.trim_start_matches(['#', ' ']).trim());
    let first = lines().find(|line| line.contains(' ')).or(lines().next());
    text::headline(first.unwrap_or_default(), LONGEST_HEADLINE)
}
