//! What a proposer hands in.

use crate::error::Result;
use crate::hash;
use crate::store::FileTree;

/// What a proposer left in its folder.
pub struct Draft {
    /// The files, or why they cannot be taken.
    pub code: Result<FileTree, String>,
    pub proposal: String,
    /// Set if the proposer broke down, so that its files may be half written.
    pub failure: Option<String>,
}

impl Draft {
    pub fn hash(&self) -> String {
        self.code.as_ref().map_or_else(hash::of_bytes, FileTree::hash)
    }
}
