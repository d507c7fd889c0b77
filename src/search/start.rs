//! What a new run starts from: the domain's seeds, or with `--from` an old
//! run's frontier and history.

use std::collections::HashSet;

use serde_json::Value;

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::history::History;
use crate::results::Standings;
use crate::store::{FileTree, Run};
use crate::types::{Caveat, Split};

#[derive(Default)]
pub struct StartingPoint {
    /// Each with a word on where it came from.
    pub seeds: Vec<(String, FileTree)>,
    /// The old run's name and history.
    pub history: Option<(String, FileTree)>,
    pub caveat: Option<Caveat>,
}

impl StartingPoint {
    pub fn from_run(old: &Run, domain: &Domain) -> Result<Self> {
        let (name, manifest, history) = (old.name(), old.manifest()?, History::load_sound(old)?);
        let code = |id| history.get(id).and_then(|candidate| old.code(candidate));
        let mut standings = Standings::load(old, &manifest, &history)?;
        standings.all.retain(|standing| code(standing.candidate_id).is_ok());
        let (apps, mut seeds) = (old.app(&manifest)?.zip(domain.app_files()?), Vec::new());
        for id in standings.frontier() {
            let origin = format!("{id} of run {name}");
            let code = match &apps {
                None => code(id)?,
                Some((then, now)) => match code(id)?.rebased(then, &now.files) {
                    Ok(code) => code,
                    // Such as a rival of the one that has been applied.
                    Err(_) if !seeds.is_empty() => continue,
                    Err(conflict) => return Err(Error::Input(format!("{origin}: {conflict}"))),
                },
            };
            domain.refuse_answers_in_seed(&code, &origin)?;
            if seeds.iter().all(|(_, other)| *other != code) {
                seeds.push((origin, code));
            }
        }
        if seeds.is_empty() {
            return Err(Error::Input(format!(
                "run `{name}` has no frontier yet, or its files are damaged; finish its seeds with \
                 `--resume {name}`, or start without --from"
            )));
        }
        let files = FileTree::load(&old.history_path())?.without_secrets();
        if !shows_held_out(&files, domain) {
            return Ok(Self { seeds, history: Some((name.to_owned(), files)), caveat: None });
        }
        let caveat = Caveat::InheritedHeldOut { run: name.to_owned() };
        Ok(Self { seeds, history: None, caveat: Some(caveat) })
    }
}

/// The splits may have changed since the old run.
fn shows_held_out(history: &FileTree, domain: &Domain) -> bool {
    let held_out = [Split::Validation, Split::Test].map(|split| domain.tasks.of(split));
    let inputs: HashSet<_> = held_out.into_iter().flatten().map(|task| &task.input).collect();
    let lists_tasks = |name: &str| name.ends_with("scores.jsonl") || name.ends_with("train.jsonl");
    let mut rows = history.files().filter(|(name, _)| lists_tasks(name)).flat_map(|(_, file)| {
        serde_json::Deserializer::from_slice(&file.bytes).into_iter::<Value>().map_while(Result::ok)
    });
    rows.any(|row| !row["input"].is_null() && inputs.contains(&row["input"]))
}
