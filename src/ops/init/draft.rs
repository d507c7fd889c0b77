//! The files of a new domain, and writing them.

use serde::Serialize;

use crate::config::DOMAIN_FILE;
use crate::error::{Error, Result};
use crate::runtime::Project;
use crate::store::FileTree;
use crate::store::files::{self, Durability};

pub const BRIEF: &str = "brief.md";

/// A domain that is not yet on disk.
pub struct DomainDraft<Choices> {
    pub choices: Choices,
    pub domain_file: String,
    pub brief: String,
    /// With its folder. An app has none.
    pub seed: Option<(&'static str, FileTree)>,
}

#[derive(Serialize)]
pub struct WrittenDomain<Choices> {
    #[serde(flatten)]
    pub choices: Choices,
    pub wrote: Vec<&'static str>,
}

/// For use before any question is asked.
pub fn refuse_to_overwrite(project: &Project, names: &[&str]) -> Result<()> {
    let names = [DOMAIN_FILE, BRIEF].into_iter().chain(names.iter().copied());
    let taken: Vec<_> =
        names.filter(|name| project.path(name).symlink_metadata().is_ok()).collect();
    match taken.as_slice() {
        [] => Ok(()),
        taken => Err(Error::Input(format!(
            "init never overwrites, and this folder already holds {}; edit or remove that, or run init in another folder",
            taken.join(", ")
        ))),
    }
}

impl<Choices> DomainDraft<Choices> {
    /// The domain file comes last, as it makes the rest count.
    pub fn write(self, project: &Project) -> Result<WrittenDomain<Choices>> {
        let seed_folder = self.seed.as_ref().map(|(folder, _)| *folder);
        refuse_to_overwrite(project, seed_folder.as_slice())?;
        if let Some((folder, seed)) = self.seed {
            seed.write(&project.path(folder), Durability::Kill)?;
        }
        files::write(&project.path(BRIEF), self.brief + "\n")?;
        files::write(&project.path(DOMAIN_FILE), self.domain_file + "\n")?;
        Ok(WrittenDomain {
            choices: self.choices,
            wrote: [DOMAIN_FILE, BRIEF].into_iter().chain(seed_folder).collect(),
        })
    }
}

/// A string, or a list of them, as TOML.
pub fn toml(value: impl Into<toml::Value>) -> String {
    value.into().to_string()
}
