//! Tasks that are folders, in Harbor's format: `instruction.md`, `task.toml`, `environment/`,
//! `tests/` and `solution/`.
//!
//! `settings` reads `task.toml` into a [`TaskFolder`], and `compose` reads the *services*: other
//! containers that run beside the one in which the work is done.

mod compose;
mod folder;
mod settings;
mod variables;

use std::path::{Path, PathBuf};

pub use self::compose::MAIN_SERVICE;
pub use self::folder::{MAX_TASK_SIZE, PhaseNetwork, TaskFolder, TaskPhase, VerifierMode};
use self::settings::{SETTINGS, TaskToml};
use crate::error::{Error, ErrorContext, Result};
use crate::store::files;
use crate::text;

const INSTRUCTION: &str = "instruction.md";

/// The task that `folder` is, or else those in it, each with its instruction. Every one that cannot be run is named.
pub fn read(folder: &Path) -> Result<Vec<(TaskFolder, String)>> {
    let is_task =
        |path: &PathBuf| [INSTRUCTION, SETTINGS].iter().any(|marker| path.join(marker).exists());
    let mut folders = vec![folder.to_owned()];
    if !is_task(&folders[0]) {
        folders = files::list(folder)?.into_iter().filter(is_task).collect();
    }
    let (mut tasks, mut refusals) = (Vec::new(), String::new());
    for folder in folders {
        match read_one(&folder) {
            Ok(task) => tasks.push(task),
            Err(cause) => refusals += &format!("\n  {}: {cause}", folder.display()),
        }
    }
    match (refusals.is_empty(), tasks.is_empty()) {
        (true, false) => Ok(tasks),
        (true, true) => Err(Error::Input(format!(
            "{} holds no task; each is a folder with {INSTRUCTION} and {SETTINGS}",
            folder.display()
        ))),
        (false, _) => Err(Error::Input(format!(
            "these tasks cannot be run; fix them or move them away:{refusals}"
        ))),
    }
}

impl TaskFolder {
    /// All but its instruction.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.canonicalize().or_input("cannot find it")?;
        let written: TaskToml = toml::from_str(&read_file(&path, SETTINGS)?).or_input(SETTINGS)?;
        written.into_folder(path)
    }

    /// What it has for a harness beside its files, as sentences to follow the instruction.
    fn offers(&self) -> String {
        let skills = self.skills.iter().map(|folder| {
            format!("\n\nSkills are in {folder}. Each folder there has a SKILL.md that says how to use it.")
        });
        let servers = self.mcp_servers.iter().map(|server| {
            let command = server.command.iter().chain(&server.args).map(String::as_str);
            let place = server.url.clone().unwrap_or(Vec::from_iter(command).join(" "));
            format!("\n\nThe MCP server `{}` is at `{place}` ({}).", server.name, server.transport)
        });
        skills.chain(servers).collect()
    }
}

fn read_one(path: &Path) -> Result<(TaskFolder, String)> {
    let folder = TaskFolder::read(path)?;
    let instruction = without_canary(&read_file(&folder.path, INSTRUCTION)?);
    if instruction.is_empty() {
        return Err(Error::Input(format!("{INSTRUCTION} is empty")));
    }
    let offers = folder.offers();
    Ok((folder, instruction + &offers))
}

fn read_file(folder: &Path, name: &str) -> Result<String> {
    text::read(&folder.join(name)).or_input(format_args!("cannot read {name}"))
}

/// Benchmarks open with comments that mark them for filters of training data.
fn without_canary(instruction: &str) -> String {
    let is_mark = |line: &&str| {
        let line = line.trim().to_lowercase();
        line.is_empty() || line.starts_with(['#', '<']) && line.contains("canary")
    };
    Vec::from_iter(instruction.lines().skip_while(is_mark)).join("\n").trim_end().to_owned()
}
