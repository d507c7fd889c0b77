//! What to propose and what to run next, as pure functions of what is known so far.
//!
//! `pace` says whether the caps call for a race, and `size` how many candidates an iteration can pay
//! for. `aims` gives each a parent and a thing to try, and `tuner` does the same for the proposer that
//! only sets knobs. In a race, `race` stops each gate and `finish` chooses the finalists. Otherwise `cut`
//! stops gate 1 early, and `verify` reads gate 2's result. None reads a file or starts a sandbox.

mod aims;
mod cut;
mod finish;
mod pace;
mod race;
mod size;
mod tuner;
mod verify;

pub use self::aims::{AimInputs, ProposalAim, choose_aims};
pub use self::cut::{CutDecision, EarlyStop};
pub use self::finish::choose_finalists;
pub use self::pace::{BATCH, FINISH_TASKS, RacePace, SearchMeans};
pub use self::race::{Race, RaceStep, RatedFrontier, RatedLead};
pub use self::size::{BudgetRoom, IterationSize};
pub use self::tuner::{TunableCode, choose_settings};
pub use self::verify::{GateResults, doubt, fails_more, next_to_verify};
