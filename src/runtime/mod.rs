//! What every layer needs while the program runs: what counts as a secret, the one redactor that
//! keeps secrets in, and a clock that stops when this process does.

pub mod clock;
pub mod redact;
pub mod secrets;
