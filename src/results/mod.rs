//! What a run has shown: its summary, the claim in it, and the caveats beside the claim.
//!
//! The terminal, `summary.json`, the report and an export all show one [`Summary`], so they cannot
//! disagree.
//!
//! [`Summary`]: crate::store::Summary

pub mod caveats;
mod summary;

pub use self::summary::summarise;
