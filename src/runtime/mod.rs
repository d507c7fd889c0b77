//! What all work shares, whichever command it serves.
//!
//! The caller of an operation supplies an [`AppContext`]: the project's folder, the variables, where
//! events go, and the [`RunControl`] that pauses or stops the work. So nothing below `cli` needs the
//! current folder or the process's environment. The one redactor is here too.

pub mod clock;
mod contention;
mod context;
mod control;
mod env;
mod events;
pub mod redact;
pub mod secrets;

pub use self::contention::ContentionGuard;
pub use self::context::{AppContext, Project};
pub use self::control::RunControl;
pub use self::env::{Env, read_variables};
pub use self::events::EventSink;
