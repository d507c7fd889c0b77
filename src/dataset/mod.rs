//! From a user's files to tasks in four splits.
//!
//! `read/` turns a file into [`Row`]s of named fields. `columns` makes a [`Task`] of each row, and
//! `split` divides the tasks into [`Tasks`]; `load` does all three. A task may also be a folder in
//! Harbor's format, a [`TaskFolder`]. What a scorer needs of expected values is [`ExpectedValueRules`].

pub mod code_lines;
mod columns;
mod config;
mod expectations;
mod file_columns;
mod harbor;
mod load;
mod read;
mod split;
mod tasks;

pub use self::columns::GROUP;
pub use self::config::{ColumnNames, TasksConfig};
pub use self::expectations::{ExpectedValueRules, NoExpectedValueRules};
pub use self::harbor::{
    MAIN_SERVICE, MAX_TASK_SIZE, PhaseNetwork, TaskFolder, TaskPhase, VerifierMode,
};
pub use self::load::{MIN_GROUPS, load_folders, load_rows, single_problem};
pub use self::read::{
    DataFile, LogFormat, LogSource, Row, RowPosition, encoding_named, log_column, split_named,
};
pub use self::split::balancing_salt;
pub use self::tasks::{Task, Tasks};
