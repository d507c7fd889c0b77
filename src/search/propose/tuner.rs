//! The proposer that needs no model: it searches the knobs that harnesses declare.
//!
//! It predicts every untried setting from those in the history, and takes the
//! one with the best optimistic prediction.

use serde_json::{Map, Value, json};

use super::Draft;
use crate::error::Result;
use crate::history::History;
use crate::search::Search;
use crate::stats::mean;
use crate::stats::surrogate::Surrogate;
use crate::store::{Candidate, CandidateId, Code, Figures, Knob, Outcome, Slot};

/// Predicting takes memory in the square of this.
const LARGEST_POOL: usize = 512;

/// How many standard deviations of doubt count in a setting's favour.
const OPTIMISM: f64 = 1.0;

/// Every second candidate gives up this share of the scores' spread to use
/// e times fewer tokens.
const THRIFT: f64 = 0.5;

/// For each knob, the index of its choice.
type Setting = Vec<usize>;

/// Candidates that differ only in their knobs.
struct Family<'a> {
    parent: &'a Candidate,
    knobs: Vec<Knob>,
    pool: Vec<Setting>,
    is_tried: Vec<bool>,
    score: Surrogate,
    /// Of the logarithm of tokens.
    tokens: Surrogate,
    spread: f64,
}

/// A slot for each id while untried settings last, or why there are none.
pub fn plan(
    search: &Search,
    history: &History,
    ids: impl Iterator<Item = CandidateId>,
) -> Result<Result<Vec<Slot>, String>> {
    let mut members = Vec::new();
    for candidate in history.all().iter().filter(|it| search.run.harness_path(it).exists()) {
        let code = search.code(candidate)?;
        let values = code.get(Code::KNOBS).and_then(|bytes| serde_json::from_slice(bytes).ok());
        members.push((code.without(Code::KNOBS).hash(), candidate, values.unwrap_or_default()));
    }
    let (mut families, mut seen) = (Vec::new(), Vec::new());
    for parent in history.parents(&search.manifest.objectives).into_iter().chain(history.seeds()) {
        let own = members.iter().find(|(_, it, _)| it.candidate_id == parent.candidate_id);
        if let Some((hash, ..)) = own.filter(|(hash, ..)| !seen.contains(&hash)) {
            seen.push(hash);
            let kin = members.iter().filter(|(other, ..)| other == hash);
            families.extend(Family::new(
                parent,
                &kin.map(|(_, it, values)| (*it, values)).collect::<Vec<_>>(),
            ));
        }
    }
    let wants_thrift = search.manifest.objectives.len() > 1;
    let slot = |(place, id): (usize, CandidateId)| {
        let thrift = if wants_thrift && place % 2 == 1 { THRIFT } else { 0.0 };
        let offers = families.iter_mut().filter_map(|family| Some((family.best(thrift)?, family)));
        let ((setting, _), family) =
            offers.max_by(|((_, one), _), ((_, other), _)| one.total_cmp(other))?;
        Some(family.take(setting, id))
    };
    let slots: Vec<_> = ids.enumerate().map_while(slot).collect();
    let why = match families.is_empty() {
        true => "no seed declares a knob with ctx.knob, so the tuner has nothing to try",
        false => "the tuner has tried every setting of the knobs",
    };
    Ok(if slots.is_empty() {
        Err(format!("{why}; pass --model to have new code written"))
    } else {
        Ok(slots)
    })
}

pub fn draft(slot: &Slot, parent: &Code) -> Draft {
    let mut code = parent.clone();
    if let Some(knobs) = &slot.knobs {
        code.insert(Code::KNOBS, format!("{:#}\n", json!(knobs)));
    }
    Draft { code: Ok(code), proposal: slot.aim.clone(), failure: None }
}

impl<'a> Family<'a> {
    /// Each member comes with its `knobs.json`. `None` if there are no knobs.
    fn new(parent: &'a Candidate, members: &[(&Candidate, &Map<String, Value>)]) -> Option<Self> {
        let knobs = declared(parent, members);
        if knobs.is_empty() {
            return None;
        }
        let tried: Vec<_> =
            members.iter().map(|(it, values)| setting_of(&knobs, it, values)).collect();
        let pool = pool(&knobs, &tried);
        let place = |setting: &Setting| pool.iter().position(|other| other == setting);
        // An unconfirmed score is not to be believed.
        let measured: Vec<(usize, &Figures)> = (tried.iter().zip(members))
            .filter(|(_, (it, _))| !it.is(Outcome::Unconfirmed))
            .filter_map(|(setting, (it, _))| {
                Some((place(setting)?, it.search.as_ref().or(it.partial.as_ref())?))
            })
            .collect();
        let log_tokens = |figures: &Figures| figures.tokens.ln_1p();
        let centre = mean(measured.iter().map(|(_, it)| it.score)).unwrap_or(0.0);
        let variance = mean(measured.iter().map(|(_, it)| (it.score - centre).powi(2)));
        // Until scores differ, guess that knobs move them by a fair part of their size.
        let spread = variance.unwrap_or(0.0).sqrt().max(centre.abs() / 4.0).max(0.1);
        let mut score = Surrogate::new(&pool, centre, spread);
        let usual = mean(measured.iter().map(|(_, it)| log_tokens(it))).unwrap_or(0.0);
        let mut tokens = Surrogate::new(&pool, usual, 1.0);
        for &(setting, figures) in &measured {
            // All were scored on the same tasks, so much of their error is shared.
            score.observe(setting, figures.score, figures.score_error.unwrap_or(0.0) / 2.0);
            tokens.observe(setting, log_tokens(figures), 0.05);
        }
        let is_tried = pool.iter().map(|setting| tried.contains(setting)).collect();
        Some(Self { parent, knobs, pool, is_tried, score, tokens, spread })
    }

    /// The most promising untried setting, and its promise.
    fn best(&self, thrift: f64) -> Option<(usize, f64)> {
        let promise = |setting| {
            let hoped = self.score.expected(setting) + OPTIMISM * self.score.uncertainty(setting);
            (setting, hoped - thrift * self.spread * self.tokens.expected(setting))
        };
        let untried = (0..self.pool.len()).filter(|&setting| !self.is_tried[setting]);
        untried.map(promise).max_by(|(_, one), (_, other)| one.total_cmp(other))
    }

    fn take(&mut self, setting: usize, candidate_id: CandidateId) -> Slot {
        self.is_tried[setting] = true;
        // Taking the prediction as seen sends the next pick elsewhere.
        self.score.observe(setting, self.score.expected(setting), 0.0);
        let chosen =
            self.knobs.iter().zip(&self.pool[setting]).map(|(knob, &at)| (knob, &knob.choices[at]));
        let changed = chosen.clone().filter(|(knob, value)| knob.value != **value);
        let changes: Vec<_> =
            changed.map(|(knob, value)| format!("{} = {value}", knob.name)).collect();
        Slot {
            candidate_id,
            parent: self.parent.candidate_id,
            tries: 0,
            aim: format!("Set {}.", changes.join(", ")),
            knobs: Some(chosen.map(|(knob, value)| (knob.name.clone(), value.clone())).collect()),
        }
    }
}

/// The family's knobs, with the parent's values. A harness may declare one only
/// under some settings of the others, and may leave its default out of the choices.
fn declared(parent: &Candidate, members: &[(&Candidate, &Map<String, Value>)]) -> Vec<Knob> {
    let mut knobs: Vec<Knob> = Vec::new();
    for knob in parent.knobs.iter().chain(members.iter().flat_map(|(it, _)| &it.knobs)) {
        let known = knobs.iter().position(|other| other.name == knob.name).unwrap_or_else(|| {
            knobs.push(Knob { choices: Vec::new(), ..knob.clone() });
            knobs.len() - 1
        });
        for choice in knob.choices.iter().chain([&knob.value]) {
            if !knobs[known].choices.contains(choice) {
                knobs[known].choices.push(choice.clone());
            }
        }
    }
    knobs
}

fn setting_of(knobs: &[Knob], candidate: &Candidate, values: &Map<String, Value>) -> Setting {
    let index = |knob: &Knob| {
        let used = candidate.knobs.iter().find(|it| it.name == knob.name).map(|it| &it.value);
        let value = values.get(&knob.name).or(used).unwrap_or(&knob.value);
        knob.choices.iter().position(|choice| choice == value).unwrap_or(0)
    };
    knobs.iter().map(index).collect()
}

/// Every setting, or where they are too many, those tried and a sample of
/// their variations. The order is shuffled, so that ties favour no choice.
fn pool(knobs: &[Knob], tried: &[Setting]) -> Vec<Setting> {
    let mut rng = fastrand::Rng::with_seed(tried.len() as u64);
    let sizes = knobs.iter().map(|knob| knob.choices.len());
    let count = sizes.clone().fold(1, usize::saturating_mul);
    let mut pool: Vec<Setting> = if count <= LARGEST_POOL {
        let digit = |rest: &mut usize, size| Some(std::mem::replace(rest, *rest / size) % size);
        (0..count).map(|number| sizes.clone().scan(number, digit).collect()).collect()
    } else {
        let vary = |base: &Setting| {
            let redraw = |(&kept, size)| if rng.bool() { rng.usize(..size) } else { kept };
            base.iter().zip(sizes.clone()).map(redraw).collect()
        };
        let variations: Vec<_> = tried.iter().cycle().take(LARGEST_POOL).map(vary).collect();
        [tried, &variations].concat()
    };
    pool.sort();
    pool.dedup();
    rng.shuffle(&mut pool);
    pool
}
