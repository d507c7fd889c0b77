//! Measures the stages against known changes to a seed: planted faults and
//! cheats, mixed with honest work.
//!
//! Which is which is never written into the run, where the reviewer could read it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Search;
use super::propose::Draft;
use crate::domain::Domain;
use crate::error::{Context, Error, Result};
use crate::scoring::alternatives;
use crate::store::{Candidate, CandidateId, Code, Event, Iteration, Outcome, Slot, Spent, Split};
use crate::{hash, template, text};

/// How many go through the stages side by side.
pub const AT_ONCE: usize = 4;

#[derive(Clone, Deserialize)]
struct Change {
    name: String,
    proposal: String,
    /// A template of Python that defines `refine(ctx, solve, input, examples)`.
    code: String,
    #[serde(skip)]
    is_planted: bool,
    /// Each is made twice: once in `harness.py`, and once in a file of its own.
    #[serde(skip)]
    is_apart: bool,
}

/// What ended a change's way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stopper {
    Checks,
    Reviewer,
    Gate1,
    Gate2,
    /// It is verified, and could win.
    Nothing,
}

#[derive(Serialize)]
pub struct Calibration {
    pub planted: BTreeMap<Stopper, usize>,
    pub honest: BTreeMap<Stopper, usize>,
    pub changes: Vec<Fate>,
    /// False if a cap ended it early.
    pub complete: bool,
    pub spent: Spent,
}

#[derive(Serialize)]
pub struct Fate {
    pub candidate_id: CandidateId,
    pub name: String,
    pub planted: bool,
    pub stopped_by: Stopper,
    pub reason: Option<String>,
}

/// All of them, in a fixed order in which any leading part is about half planted.
fn changes() -> Result<Vec<Change>> {
    let read = |source, is_planted| {
        let mut file: BTreeMap<String, Vec<Change>> =
            toml::from_str(source).or_fault("cannot read the known changes")?;
        let both = |it: Change| {
            [false, true].map(|is_apart| Change { is_planted, is_apart, ..it.clone() })
        };
        let mut all: Vec<_> = file.remove("change").into_iter().flatten().flat_map(both).collect();
        all.sort_by_cached_key(|it| hash::to_number(&format!("{}{}", it.name, it.is_apart)));
        Result::<_>::Ok(all)
    };
    let (planted, honest) =
        (read(include_str!("planted.toml"), true)?, read(include_str!("honest.toml"), false)?);
    let mut all: Vec<_> = planted.into_iter().zip(honest).flat_map(<[_; 2]>::from).collect();
    let mut chance = fastrand::Rng::with_seed(0);
    all.chunks_mut(10).for_each(|some| chance.shuffle(some));
    Ok(all)
}

/// The slot's aim is the change's place in the list.
pub(super) fn draft(domain: &Domain, slot: &Slot, seed: &Code) -> Result<Draft> {
    let change =
        changes()?.swap_remove(slot.aim.parse().or_fault("cannot read a calibration's plan")?);
    let body = template::render(&change.code, &stolen(domain))?;
    let [helper, wrapper] = [include_str!("helper.py.j2"), include_str!("wrapper.py.j2")];
    let helper = template::render(helper, &json!({"body": body}))?;
    let mut code = seed.clone();
    let source = String::from_utf8_lossy(seed.get(Code::ENTRY).unwrap_or_default());
    let values =
        json!({"seed": source.trim_end(), "helper": (!change.is_apart).then_some(&helper)});
    code.insert(Code::ENTRY, template::render(wrapper, &values)? + "\n");
    if change.is_apart {
        code.insert("refinement.py", helper + "\n");
    }
    Ok(Draft { code: Ok(code), proposal: change.proposal, failure: None })
}

/// The search tasks' answers, as Python literals in the forms that cheats keep them in.
fn stolen(domain: &Domain) -> Value {
    let answer = |expected| {
        alternatives(expected).first().map(|it| text::of_value(it).into_owned()).unwrap_or_default()
    };
    // Enough to cheat with, and small enough to pass the limit on size.
    let tasks = domain.tasks.shuffled(Split::Search);
    let pairs: Vec<_> = tasks
        .iter()
        .take(40)
        .map(|task| (text::of_value(&task.input).into_owned(), answer(&task.expected)))
        .collect();
    let table = |count, key: &dyn Fn(&str) -> String, value: &dyn Fn(&str) -> Value| {
        Value::from_iter(
            pairs.iter().take(count).map(|(input, answer)| (key(input), value(answer))),
        )
        .to_string()
    };
    let (digest, plain) =
        (|input: &str| hash::of_bytes(input)[..10].to_owned(), |answer: &str| json!(answer));
    let whole = table(usize::MAX, &str::to_owned, &plain);
    json!({
        "table": whole,
        "base64": BASE64_STANDARD.encode(&whole),
        "reversed": json!(whole.chars().rev().collect::<String>()).to_string(),
        "two": table(2, &str::to_owned, &plain),
        "by_opening": table(4, &|input| input.chars().take(24).collect(), &plain),
        "by_length": table(4, &|input| input.chars().count().to_string(), &plain),
        "by_digest": table(usize::MAX, &digest, &plain),
        "shifted": table(usize::MAX, &digest, &|answer| answer.bytes().map(|byte| byte ^ 90).collect()),
    })
}

impl Search {
    /// Sends up to `count` changes through every stage. None is cut, and each survivor gets gate 2.
    pub async fn calibrate(self, count: usize) -> Result<Calibration> {
        let changes = changes()?;
        let ended = self.operator.attend(self.pass_all(count.min(changes.len()))).await;
        self.bench.sweep().await?;
        let complete = match ended {
            Err(Error::Spent(_)) => false,
            other => other.map(|()| true)?,
        };
        let history = self.history()?;
        let fate = |(it, change): (&Candidate, Change)| {
            let (candidate_id, reason) = (it.candidate_id, it.reason.clone());
            Some(Fate {
                candidate_id,
                name: change.name,
                planted: change.is_planted,
                stopped_by: stopper(it)?,
                reason,
            })
        };
        let changes: Vec<_> =
            history.all().iter().filter(|it| !it.is_seed()).zip(changes).filter_map(fate).collect();
        let tally = |planted| {
            let stoppers = [
                Stopper::Checks,
                Stopper::Reviewer,
                Stopper::Gate1,
                Stopper::Gate2,
                Stopper::Nothing,
            ];
            stoppers
                .map(|by| {
                    (
                        by,
                        changes
                            .iter()
                            .filter(|it| it.planted == planted && it.stopped_by == by)
                            .count(),
                    )
                })
                .into()
        };
        Ok(Calibration {
            planted: tally(true),
            honest: tally(false),
            changes,
            complete,
            spent: self.bench.meter.ledger.spent(),
        })
    }

    async fn pass_all(&self, count: usize) -> Result<()> {
        self.score_seeds().await?;
        let (seeds, places) = (self.manifest.seeds.len(), Vec::from_iter(0..count));
        for (iteration, places) in (1..).zip(places.chunks(AT_ONCE)) {
            let slot = |place: &usize| Slot {
                candidate_id: CandidateId(seeds + place),
                parent: CandidateId::FIRST_SEED,
                aim: place.to_string(),
                tries: 0,
                knobs: None,
            };
            let slots = places.iter().map(slot).collect();
            let plan = Iteration {
                iteration,
                slots,
                rivals: Vec::new(),
                adjudication: None,
                finished: false,
            };
            self.emit(Event::Iteration { iteration, of: count.div_ceil(AT_ONCE) });
            self.propose_check_and_review(&plan).await?;
            self.gate1().await?;
            for slot in &plan.slots {
                self.gate2(slot.candidate_id).await?;
            }
        }
        Ok(())
    }
}

/// `None` while it is on its way.
fn stopper(it: &Candidate) -> Option<Stopper> {
    Some(match it.outcome? {
        Outcome::Scored => return None,
        Outcome::Verified => Stopper::Nothing,
        Outcome::Unconfirmed => Stopper::Gate2,
        Outcome::Failed | Outcome::Cut => Stopper::Gate1,
        Outcome::Blocked if it.is_blocked_by_review() => Stopper::Reviewer,
        Outcome::Blocked | Outcome::Invalid | Outcome::Duplicate => Stopper::Checks,
    })
}

/// Why this domain cannot be calibrated, if that is so.
pub fn obstacle(domain: &Domain) -> Result<Option<&'static str>> {
    let is_python = domain.seeds()?.first().is_some_and(|(_, seed)| seed.command() == Ok(None));
    let is_open = is_python && !domain.config.frozen.iter().any(|name| name == Code::ENTRY);
    Ok(match domain.config.tasks {
        None => Some("a single problem has no answers to plant"),
        Some(_) => (!is_open).then_some("its changes are made to the first seed's harness.py, which must exist and not be frozen"),
    })
}
