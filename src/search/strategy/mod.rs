//! What to propose and what to run next, as pure functions of what is known so far.
//!
//! `size` says how many candidates an iteration can pay for. `aims` gives each a parent and a thing
//! to try, and `tuner` does the same for the proposer that only sets knobs. `cut` stops gate 1 early,
//! and `verify` chooses for gate 2 and reads its result. None reads a file or starts a sandbox.

mod aims;
mod cut;
mod size;
mod tuner;
mod verify;

pub use self::aims::{AimInputs, ProposalAim, choose_aims};
pub use self::cut::{CutDecision, EarlyStop};
pub use self::size::{BudgetRoom, IterationSize};
pub use self::tuner::{TunableCode, choose_settings};
pub use self::verify::{GateResults, doubt, next_to_verify};
