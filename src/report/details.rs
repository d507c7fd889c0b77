//! How each candidate came about: its hypothesis, code, review and transcripts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::strings::{StringTable, TextId};
use crate::error::Result;
use crate::evaluate::trajectory;
use crate::history::transcript::of_transcript;
use crate::runtime::redact;
use crate::store::{FileTree, Run, files};
use crate::text;
use crate::types::{Adjudication, Candidate, CandidateId};

const MAX_PROSE_LEN: usize = 8_000;
const MAX_FILE_LEN: usize = 200_000;

/// A `None` is something that did not fit.
#[derive(Serialize)]
pub struct CandidateDetails {
    candidate_id: CandidateId,
    headline: String,
    /// Tells a block by review from one by the checks.
    is_reviewed: bool,
    took_lead: bool,
    path: PathBuf,
    /// `candidate.json`, as text.
    record: Option<TextId>,
    diff: Option<TextId>,
    /// Names and contents by turns.
    code: Option<Vec<TextId>>,
    transcripts: Vec<TranscriptView>,
}

#[derive(Serialize)]
struct TranscriptView {
    name: String,
    passages: Option<Vec<TextId>>,
}

/// Which of an iteration's candidates went to gate 2, and why.
#[derive(Serialize)]
pub struct AdjudicationView {
    iteration: usize,
    #[serde(flatten)]
    adjudication: Adjudication,
    transcript: Option<TranscriptView>,
}

impl CandidateDetails {
    pub fn read_all(
        run: &Run,
        candidates: &[&Candidate],
        strings: &mut StringTable,
    ) -> Result<Vec<Self>> {
        candidates.iter().map(|candidate| Self::read(run, candidate, strings)).collect()
    }

    fn read(run: &Run, candidate: &Candidate, strings: &mut StringTable) -> Result<Self> {
        let path = run.candidate_path(candidate);
        let patch = files::read(&path.join("diff.patch"))?.unwrap_or_default();
        let mut record = json!(candidate);
        // The summary has the figures.
        record["search"] = Value::Null;
        strings.clip_within(&mut record, MAX_PROSE_LEN);
        let detail = Self {
            candidate_id: candidate.candidate_id,
            headline: Candidate {
                proposal: redact::all(&candidate.proposal).into(),
                ..candidate.clone()
            }
            .headline(),
            is_reviewed: candidate.review.is_some(),
            took_lead: candidate.took_lead,
            path,
            record: strings.admit(&[record.to_string()], usize::MAX).map(|texts| texts[0]),
            diff: strings
                .admit(&[String::from_utf8_lossy(&patch)], MAX_FILE_LEN)
                .map(|texts| texts[0]),
            code: None,
            transcripts: Vec::new(),
        };
        strings.charge(&detail);
        Ok(detail)
    }

    pub fn add_code(&mut self, run: &Run, candidate: &Candidate, strings: &mut StringTable) {
        // A refused candidate may have no folder, and one at work may be replacing its own.
        let code = FileTree::load(&run.harness_path(candidate)).unwrap_or_default();
        let texts = code.files().flat_map(|(name, file)| {
            [name, str::from_utf8(&file.bytes).unwrap_or("[a binary file]")]
        });
        self.code = strings.admit(&texts.collect::<Vec<_>>(), MAX_FILE_LEN);
    }

    pub fn add_transcripts(
        &mut self,
        run: &Run,
        candidate: &Candidate,
        strings: &mut StringTable,
    ) -> Result<()> {
        for path in
            files::list(&run.transcript_path(candidate, ""))?.iter().filter(|path| path.is_file())
        {
            self.transcripts.push(TranscriptView::read(path, strings)?);
        }
        Ok(())
    }
}

impl TranscriptView {
    fn read(path: &Path, strings: &mut StringTable) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut transcript = Self { name, passages: None };
        strings.charge(&transcript);
        if !strings.is_full() {
            let entries = trajectory::entries(path)?;
            transcript.passages = strings.admit_passages(of_transcript(&entries));
        }
        Ok(transcript)
    }
}

impl AdjudicationView {
    pub fn read_all(
        run: &Run,
        candidates: &[&Candidate],
        strings: &mut StringTable,
    ) -> Result<Vec<Self>> {
        let (mut seen, mut rulings) = (BTreeSet::new(), Vec::new());
        for iteration in candidates
            .iter()
            .map(|candidate| candidate.iteration)
            .filter(|&iteration| seen.insert(iteration))
        {
            let Some(mut adjudication) =
                run.iteration(iteration)?.and_then(|plan| plan.adjudication)
            else {
                continue;
            };
            adjudication.reason = strings.clip(&adjudication.reason, MAX_PROSE_LEN / 4);
            strings.charge(&adjudication);
            let path = run.adjudicator_transcript_path(iteration);
            let transcript =
                path.exists().then(|| TranscriptView::read(&path, strings)).transpose()?;
            rulings.push(Self { iteration, adjudication, transcript });
        }
        Ok(rulings)
    }
}

pub fn left_out(all_details: &[CandidateDetails]) -> Vec<String> {
    let note = |what: &str, lacks: fn(&CandidateDetails) -> bool| {
        let mut ids: Vec<_> = all_details
            .iter()
            .filter(|details| lacks(details))
            .map(|details| details.candidate_id)
            .collect();
        ids.sort();
        (!ids.is_empty())
            .then(|| format!("Left out: the {what} of {}.", text::name_some(&ids, "candidate")))
    };
    let notes = [
        note("hypothesis and review", |details| details.record.is_none()),
        note("diff", |details| details.diff.is_none()),
        note("code", |details| details.code.is_none()),
        note("transcripts", |details| {
            details.transcripts.iter().any(|transcript| transcript.passages.is_none())
        }),
    ];
    notes.into_iter().flatten().collect()
}
