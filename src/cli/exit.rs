//! The exit status.

use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Fault = 1,
    BadInput = 2,
    /// Of `--fail-under` or `--fail-on-regression`.
    ConditionFailed = 3,
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error {
            Error::Spent(_) | Error::Halted => Self::Done,
            Error::Fault(_) => Self::Fault,
            Error::Input(_) => Self::BadInput,
            Error::Interrupted => Self::Interrupted,
        }
    }
}
