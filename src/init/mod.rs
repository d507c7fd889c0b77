//! Makes a domain from what a user already has: a file of labelled examples,
//! a problem written for another tool, or a repository.

mod choose;
mod commits;
pub mod examples;
pub mod problem;
mod profile;
pub mod repository;
mod sources;

use std::path::Path;

use serde::Serialize;

pub use self::choose::{Kind, Question, Wishes};
pub use self::examples::from_examples;
pub use self::problem::{from_problem, tool_of};
pub use self::sources::Sources;
use crate::domain::DOMAIN_FILE;
use crate::error::{Error, Result};
use crate::store::files::Durability;
use crate::store::{Code, files};

const BRIEF: &str = "brief.md";

/// A domain that is not yet on disk.
pub struct Draft<Choices> {
    pub choices: Choices,
    domain_file: String,
    brief: String,
    seed_folder: &'static str,
    seed: Code,
}

#[derive(Serialize)]
pub struct Written<Choices> {
    #[serde(flatten)]
    pub choices: Choices,
    pub wrote: Vec<&'static str>,
}

/// For use before any question is asked.
pub fn refuse_to_overwrite(names: &[&str]) -> Result<()> {
    let names = [DOMAIN_FILE, BRIEF].into_iter().chain(names.iter().copied());
    let taken: Vec<_> = names.filter(|name| Path::new(name).symlink_metadata().is_ok()).collect();
    match taken.as_slice() {
        [] => Ok(()),
        taken => Err(Error::Input(format!(
            "init never overwrites, and this folder already holds {}; move that away, or run init in another folder",
            taken.join(", ")
        ))),
    }
}

impl<Choices> Draft<Choices> {
    /// Writes into the current folder. The domain file comes last, as it makes the rest count.
    pub fn write(self) -> Result<Written<Choices>> {
        refuse_to_overwrite(&[self.seed_folder])?;
        self.seed.write(Path::new(self.seed_folder), Durability::Kill)?;
        files::write(Path::new(BRIEF), self.brief + "\n")?;
        files::write(Path::new(DOMAIN_FILE), self.domain_file + "\n")?;
        Ok(Written { choices: self.choices, wrote: vec![DOMAIN_FILE, BRIEF, self.seed_folder] })
    }
}

/// A string, or a list of them, as TOML.
fn toml(value: impl Into<toml::Value>) -> String {
    value.into().to_string()
}
