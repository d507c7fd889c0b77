//! `apply`: a candidate's change, made in the working tree or committed on a new branch.
//!
//! The change is merged with whatever the user has done since the run began. On a conflict in any
//! file, no file is written.

mod branch;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use self::branch::NewBranch;
use super::change::{CandidateChange, ChosenCandidate};
use crate::error::{Error, Result};
use crate::history::History;
use crate::results::{Significance, summarise};
use crate::runtime::redact;
use crate::store::{FileEntry, FileTree, MergedFiles, working_tree};
use crate::types::{Candidate, CandidateId, Metrics, Outcome, StopReason};
use crate::{template, text};

#[derive(Serialize)]
pub struct AppliedChange {
    pub run: String,
    pub candidate_id: CandidateId,
    /// The candidate's files are those that the run began with.
    pub is_unchanged: bool,
    /// What `files` are relative to.
    pub folder: PathBuf,
    /// Those that were written or removed, or on a dry run would be.
    pub files: Vec<String>,
    /// Those of them that hold later edits of the user's too. That mix was never measured.
    pub merged: Vec<String>,
    /// Other files of the app or the seed that are not as they were measured.
    pub differing: Vec<String>,
    pub diff: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub dry_run: bool,
    /// What was measured of the candidate, a line each.
    pub figures: Vec<String>,
}

impl ChosenCandidate {
    /// With `branch`, the working tree, the index and `HEAD` stay as they are.
    pub fn apply(&self, branch: Option<&str>, dry_run: bool) -> Result<AppliedChange> {
        let (name, id) = (self.run.name(), self.candidate.candidate_id);
        // One that the checks have not passed may have changed anything.
        if let outcome @ (None | Some(Outcome::Invalid | Outcome::Blocked)) =
            self.candidate.outcome()
        {
            let state = outcome.map_or("unfinished".to_owned(), |outcome| outcome.to_string());
            return Err(Error::Input(format!(
                "{id} is {state}, so it is not applied; see `metaharness show {id}`"
            )));
        }
        let CandidateChange { old, new, folder } = self.change()?;
        let folder = folder.ok_or_else(|| {
            Error::Input(format!(
                "{id} of run {name} comes from no app or seed's folder of yours; take it out with \
                 `metaharness export`"
            ))
        })?;
        let branch = branch.map(|name| NewBranch::new(&folder, name)).transpose()?;
        let current = |name: &str| match &branch {
            Some(branch) => branch.file_at_head(name),
            None => working_tree::read(&folder, name),
        };
        let MergedFiles { before, after, merged, .. } =
            new.merge_into(&old, current).map_err(|cause| {
                let within = if branch.is_some() {
                    " A branch starts from HEAD, so commit what the run began with first."
                } else {
                    ""
                };
                Error::Input(format!(
                    "{cause}. Nothing was changed.{within} To make the change by hand, see \
                 `metaharness export {name}:{id} --patch`"
                ))
            })?;
        let files =
            Vec::from_iter(after.changes_from(&before).map(|change| change.name.to_owned()));
        let at_head = branch.as_ref().map(NewBranch::files_at_head).transpose()?;
        let differing =
            differing(&old, &new, at_head.as_ref().map_or(&*folder, |copy| copy.path()));
        let mut figures = self.figures()?;
        let since = [&merged[..], &differing].concat();
        figures.extend((!since.is_empty()).then(|| {
            format!(
                "Note: The figures are of other contents of {}; `metaharness eval` measures these.",
                text::name_some(&since, "file")
            )
        }));
        let commit = match &branch {
            _ if dry_run || files.is_empty() => None,
            Some(branch) => {
                Some(branch.commit(&before, &after, &self.commit_message(&figures)?)?)
            }
            None => working_tree::write(&folder, &before, &after).map(|()| None)?,
        };
        Ok(AppliedChange {
            run: name.to_owned(),
            candidate_id: id,
            is_unchanged: old == new,
            diff: after.diff_from(&before),
            branch: branch.map(|branch| branch.name),
            folder,
            files,
            merged,
            differing,
            commit,
            dry_run,
            figures,
        })
    }

    fn figures(&self) -> Result<Vec<String>> {
        let (summary, id) =
            (summarise(&self.run, StopReason::Operator, None)?, self.candidate.candidate_id);
        let tested =
            |id| summary.candidates.iter().find(|it| Some(it.candidate_id) == id)?.test.as_ref();
        let Some((before, after)) = tested(summary.baseline).zip(tested(Some(id))) else {
            return Ok(vec!["It has not been tested, so its gain is unknown.".to_owned()]);
        };
        let change = |name: &str, shown: &dyn Fn(&Metrics) -> Option<String>| {
            Some(format!("{name}: from {} to {}", shown(before)?, shown(after)?))
        };
        let is_winner = summary.winner == Some(id);
        let gain = summary.gain.as_ref().filter(|_| is_winner).map(|gain| {
            let meaning = match Significance::of(&gain.score) {
                Significance::Better => "statistically significant",
                Significance::Worse => "significantly worse",
                Significance::NotSignificant | Significance::NoInterval => {
                    "not statistically significant"
                }
            };
            format!("Gain: {}, {meaning}", gain.score.shown(3))
        });
        let is_paid = [before, after].iter().any(|metrics| metrics.dollars > Some(0.0));
        let title = format!("Score on {}", text::count(after.tasks, "held-out task"));
        let lines = [
            change(&title, &|metrics| Some(format!("{:.3}", metrics.score))),
            gain,
            summary.margin.as_ref().filter(|_| is_winner).map(|claim| claim.sentence()),
            change("Dollars per 1,000 requests", &|metrics| {
                metrics.dollars_per_1000().filter(|_| is_paid).map(text::dollars)
            }),
            change("Tokens per request", &|metrics| Some(format!("{:.0}", metrics.tokens))),
            change("Seconds per request, which vary with the load", &|metrics| {
                Some(format!("{:.2}", metrics.seconds))
            }),
        ];
        Ok(lines
            .into_iter()
            .flatten()
            .chain(summary.caveats.iter().map(|it| format!("Note: {it}")))
            .collect())
    }

    fn commit_message(&self, figures: &[String]) -> Result<String> {
        let (history, manifest) = (History::load(&self.run)?, self.run.manifest()?);
        let steps = history.lineage(&self.candidate)?.into_iter().filter(|step| !step.is_seed());
        let values = json!({
            "steps": Vec::from_iter(steps.map(Candidate::headline)),
            "figures": figures,
            "model": manifest.model_name(),
            "run": self.run.name(),
            "candidate": self.candidate.candidate_id,
        });
        template::render(include_str!("commit.txt"), &values)
    }
}

/// Among the files that the candidate left alone. One that had a key struck out cannot be compared.
fn differing(old: &FileTree, new: &FileTree, folder: &Path) -> Vec<String> {
    let differs = |(name, file): &(&str, &FileEntry)| {
        let is_comparable = !String::from_utf8_lossy(&file.bytes).contains(redact::MARK);
        let now = std::fs::read(folder.join(name)).ok();
        is_comparable && new.get(name) == old.get(name) && now.as_ref() != Some(&file.bytes)
    };
    old.files().filter(differs).map(|(name, _)| name.to_owned()).collect()
}
