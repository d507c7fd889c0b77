//! What a run has shown. This is the only module that reads its held-out results for the user.
//!
//! [`Standings`] say who is ahead, and choose the *winner* and the *baseline*, the best seed. A
//! [`Summary`] adds the winner's gain over the baseline on the test tasks, and the caveats. A [`Claim`]
//! is what that gain allows one to say. The terminal, `summary.json`, the report and an export all show
//! the same summary, so they cannot disagree. [`RunStatus`] and [`RunProgress`] say how far a run has come.

mod caveats;
mod claim;
mod progress;
mod standings;
mod status;
mod summary;
mod timeline;

pub use self::caveats::{
    TASKS_TO_GIVE_UP, alias_caveat, incident_caveats, service_caveats, unusable_replies,
};
pub use self::claim::{Claim, ClaimBasis, Significance};
pub use self::progress::RunProgress;
pub use self::standings::{Standings, held_out_metrics};
pub use self::status::{RunState, RunStatus};
pub use self::summary::summarise;
