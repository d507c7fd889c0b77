//! The domains that ship inside the binary.

use std::path::PathBuf;

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

use crate::config::DOMAIN_FILE;
use crate::error::{ErrorContext, Result};
use crate::store::FileTree;

pub const DEFAULT: &str = "handbook";

pub const CODING: &str = "coding";
pub const CODING_SEEDS: [&str; 2] = ["solo", "trio"];

static EVALUATORS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/evaluators");
static SEEDS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/seeds");

pub fn names() -> Vec<&'static str> {
    EVALUATORS.dirs().filter_map(|folder| folder.path().to_str()).collect()
}

/// Lays the domains out as the repository has them, so that they load like any other.
pub fn unpack(name: &str) -> Result<(PathBuf, TempDir)> {
    let unpack = || {
        let root = tempfile::Builder::new().prefix("metaharness-").tempdir()?;
        EVALUATORS.extract(root.path().join("evaluators"))?;
        SEEDS.extract(root.path().join("seeds"))?;
        std::io::Result::Ok((root.path().join("evaluators").join(name).join(DOMAIN_FILE), root))
    };
    unpack().or_fault(format_args!("cannot unpack the {name} domain into the temporary folder"))
}

/// A bundled seed, by its path under `seeds/`.
pub fn seed(path: &str) -> FileTree {
    SEEDS.get_dir(path).map(FileTree::bundled).unwrap_or_default()
}
