//! Landlock: which files can be opened, and which processes can be reached.
//!
//! It also keeps `ptrace`, and so `/proc/<pid>/environ`, inside the sandbox.

use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use super::plan::{ConfinementPlan, DEVICES, IsolationMode};
use crate::error::{Error, ErrorContext, Result};

/// Older versions (before Linux 6.2) let any file be truncated.
const OLDEST: ABI = ABI::V3;

/// Rights up to this version are enforced where the kernel has them.
const NEWEST: ABI = ABI::V9;

pub fn is_available() -> bool {
    strict().handle_access(AccessFs::from_all(OLDEST)).is_ok()
}

pub fn can_scope_signals() -> bool {
    strict().scope(Scope::Signal).is_ok()
}

/// By default, the library passes in silence over what the kernel lacks.
fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub fn restrict(plan: &ConfinementPlan) -> Result<()> {
    if !is_available() {
        return match plan.mode {
            IsolationMode::Namespaces => Ok(()),
            IsolationMode::Landlock => {
                Err(Error::Fault("Landlock is off, or older than Linux 6.2".into()))
            }
        };
    }
    match apply(plan).or_fault("cannot apply Landlock")? {
        RulesetStatus::NotEnforced => Err(Error::Fault("Landlock was not enforced".into())),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

fn apply(plan: &ConfinementPlan) -> Result<RulesetStatus, RulesetError> {
    let (read, all) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let readable: &[PathBuf] = match plan.mode {
        // The root holds only what is lent, and the folders on the way to it.
        IsolationMode::Namespaces => &["/".into()],
        IsolationMode::Landlock => &plan.readable,
    };
    let status = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(["/proc"], read))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(plan.folder.iter().chain([&plan.temp]), all))?
        .restrict_self()?;
    Ok(status.ruleset)
}
