//! Reads and writes runs, and our other files in a project.
//!
//! A [`Run`] is a folder under `runs/`. A [`Journal`] is a file of JSON lines that only grows, and a
//! [`FileTree`] is a folder of code held in memory. Each file is appended to or replaced whole, so a
//! process that is killed at any moment leaves a run that can go on.

mod activity;
pub mod attachments;
mod file_tree;
pub mod files;
mod git;
mod journal;
pub mod looks;
mod merge;
mod migrate;
mod overlay;
mod patch;
mod recover;
mod results;
mod run;
mod sealed;
pub mod working_tree;

pub use self::activity::ActivityLock;
pub use self::attachments::AttachmentStore;
pub use self::file_tree::{FileEntry, FileTree, FileTreeError};
pub use self::git::Git;
pub use self::journal::Journal;
pub use self::merge::MergedFiles;
pub use self::overlay::StoredCode;
pub use self::results::ResultsFolder;
pub use self::run::{Run, RunLock};
