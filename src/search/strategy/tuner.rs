//! Chooses settings of the *knobs*, the values that a harness declares with `ctx.knob`.
//!
//! It predicts every untried setting from those in the history, and takes the one with the best
//! optimistic prediction.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::error::Result;
use crate::history::History;
use crate::stats::{SurrogateModel, mean};
use crate::types::{Candidate, CandidateId, Knob, Metrics, Objectives, Outcome, ProposalSpec};

/// Predicting takes memory in the square of this.
const MAX_POOL_SIZE: usize = 512;

/// How many standard deviations of doubt count in a setting's favour.
const UCB_BETA: f64 = 1.0;

/// Every second candidate gives up this share of the scores' spread to use
/// e times fewer tokens.
const COST_WEIGHT: f64 = 0.5;

/// For each knob, the index of its choice.
type Setting = Vec<usize>;

/// Candidates that differ only in their knobs.
struct KnobFamily<'a> {
    parent: &'a Candidate,
    knobs: Vec<Knob>,
    pool: Vec<Setting>,
    is_tried: Vec<bool>,
    score: SurrogateModel,
    /// Of the logarithm of tokens.
    tokens: SurrogateModel,
    spread: f64,
}

/// A candidate's code, as the tuner sees it.
pub struct TunableCode {
    /// The hash of all but its knobs.
    pub family: String,
    /// Its `knobs.json`.
    pub values: Map<String, Value>,
    /// Its search figures or, in a race, its rating.
    pub figures: Option<Metrics>,
}

/// A proposal for each id while untried settings last, or why there are none.
pub fn choose_settings(
    history: &History,
    parents: &[Candidate],
    tunables: &BTreeMap<CandidateId, TunableCode>,
    objectives: &Objectives,
    ids: impl Iterator<Item = CandidateId>,
) -> Result<Vec<ProposalSpec>, String> {
    let members = history.all().iter().filter_map(|candidate| {
        let code = tunables.get(&candidate.candidate_id)?;
        Some((&code.family, candidate, code))
    });
    let members: Vec<_> = members.collect();
    let (mut families, mut seen) = (Vec::new(), Vec::new());
    for parent in parents.iter().chain(history.seeds()) {
        let own =
            members.iter().find(|(_, candidate, _)| candidate.candidate_id == parent.candidate_id);
        if let Some((hash, ..)) = own.filter(|(hash, ..)| !seen.contains(&hash)) {
            seen.push(hash);
            let kin = members.iter().filter(|(other, ..)| other == hash);
            families.extend(KnobFamily::new(
                parent,
                &kin.map(|(_, candidate, code)| (*candidate, *code)).collect::<Vec<_>>(),
            ));
        }
    }
    let weighs_cost = objectives.len() > 1;
    let spec = |(place, id): (usize, CandidateId)| {
        let cost_weight = if weighs_cost && place % 2 == 1 { COST_WEIGHT } else { 0.0 };
        let offers =
            families.iter_mut().filter_map(|family| Some((family.best(cost_weight)?, family)));
        let ((setting, _), family) =
            offers.max_by(|((_, one), _), ((_, other), _)| one.total_cmp(other))?;
        Some(family.take(setting, id))
    };
    let specs: Vec<_> = ids.enumerate().map_while(spec).collect();
    let why = match families.is_empty() {
        true => "no seed declares a knob with ctx.knob, so the tuner has nothing to try",
        false => "the tuner has tried every setting of the knobs",
    };
    if specs.is_empty() {
        Err(format!("{why}; pass --model to have new code written"))
    } else {
        Ok(specs)
    }
}

impl<'a> KnobFamily<'a> {
    /// `None` if there are no knobs.
    fn new(parent: &'a Candidate, members: &[(&Candidate, &TunableCode)]) -> Option<Self> {
        let knobs = declared(parent, members);
        if knobs.is_empty() {
            return None;
        }
        let tried: Vec<_> = members
            .iter()
            .map(|(candidate, code)| setting_of(&knobs, candidate, &code.values))
            .collect();
        let pool = pool(&knobs, &tried);
        let place = |setting: &Setting| pool.iter().position(|other| other == setting);
        // An unconfirmed score is not to be believed.
        let measured: Vec<(usize, &Metrics)> = (tried.iter().zip(members))
            .filter(|(_, (candidate, _))| !candidate.is(Outcome::Unconfirmed))
            .filter_map(|(setting, (_, code))| Some((place(setting)?, code.figures.as_ref()?)))
            .collect();
        let log_tokens = |metrics: &Metrics| metrics.tokens.ln_1p();
        let centre = mean(measured.iter().map(|(_, metrics)| metrics.score)).unwrap_or(0.0);
        let variance = mean(measured.iter().map(|(_, metrics)| (metrics.score - centre).powi(2)));
        // Until scores differ, guess that knobs move them by a fair part of their size.
        let spread = variance.unwrap_or(0.0).sqrt().max(centre.abs() / 4.0).max(0.1);
        let mut score = SurrogateModel::new(&pool, centre, spread);
        let usual = mean(measured.iter().map(|(_, metrics)| log_tokens(metrics))).unwrap_or(0.0);
        let mut tokens = SurrogateModel::new(&pool, usual, 1.0);
        for &(setting, metrics) in &measured {
            // They were compared on the same tasks, so much of their error is shared.
            score.observe(setting, metrics.score, metrics.score_error.unwrap_or(0.0) / 2.0);
            tokens.observe(setting, log_tokens(metrics), 0.05);
        }
        let is_tried = pool.iter().map(|setting| tried.contains(setting)).collect();
        Some(Self { parent, knobs, pool, is_tried, score, tokens, spread })
    }

    /// The most promising untried setting, and its promise.
    fn best(&self, cost_weight: f64) -> Option<(usize, f64)> {
        let promise = |setting| {
            let hoped = self.score.expected(setting) + UCB_BETA * self.score.uncertainty(setting);
            (setting, hoped - cost_weight * self.spread * self.tokens.expected(setting))
        };
        let untried = (0..self.pool.len()).filter(|&setting| !self.is_tried[setting]);
        untried.map(promise).max_by(|(_, one), (_, other)| one.total_cmp(other))
    }

    fn take(&mut self, setting: usize, candidate_id: CandidateId) -> ProposalSpec {
        self.is_tried[setting] = true;
        // Taking the prediction as seen sends the next pick elsewhere.
        self.score.observe(setting, self.score.expected(setting), 0.0);
        let chosen =
            self.knobs.iter().zip(&self.pool[setting]).map(|(knob, &at)| (knob, &knob.choices[at]));
        let changed = chosen.clone().filter(|(knob, value)| knob.value != **value);
        let changes: Vec<_> =
            changed.map(|(knob, value)| format!("{} = {value}", knob.name)).collect();
        let aim = format!("Set {}.", changes.join(", "));
        ProposalSpec {
            knobs: Some(chosen.map(|(knob, value)| (knob.name.clone(), value.clone())).collect()),
            ..ProposalSpec::new(candidate_id, self.parent.candidate_id, aim)
        }
    }
}

/// The family's knobs, with the parent's values. A harness may declare one only
/// under some settings of the others, and may leave its default out of the choices.
fn declared(parent: &Candidate, members: &[(&Candidate, &TunableCode)]) -> Vec<Knob> {
    let mut knobs: Vec<Knob> = Vec::new();
    for knob in
        parent.knobs.iter().chain(members.iter().flat_map(|(candidate, _)| &candidate.knobs))
    {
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
        let used = candidate
            .knobs
            .iter()
            .find(|declared| declared.name == knob.name)
            .map(|knob| &knob.value);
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
    let mut pool: Vec<Setting> = if count <= MAX_POOL_SIZE {
        let digit = |rest: &mut usize, size| Some(std::mem::replace(rest, *rest / size) % size);
        (0..count).map(|number| sizes.clone().scan(number, digit).collect()).collect()
    } else {
        let vary = |base: &Setting| {
            let redraw = |(&kept, size)| if rng.bool() { rng.usize(..size) } else { kept };
            base.iter().zip(sizes.clone()).map(redraw).collect()
        };
        let variations: Vec<_> = tried.iter().cycle().take(MAX_POOL_SIZE).map(vary).collect();
        [tried, &variations].concat()
    };
    pool.sort();
    pool.dedup();
    rng.shuffle(&mut pool);
    pool
}
