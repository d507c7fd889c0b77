//! A single problem from a folder written for OpenEvolve or ShinkaEvolve.
//!
//! The folder becomes the seed, with a frozen harness that answers with the
//! program's text. The folder's evaluator then scores that.

use std::collections::BTreeSet;
use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;
use serde_json::json;

use super::draft::{DomainDraft, WrittenDomain, refuse_to_overwrite, toml};
use crate::config::{ImportedTool, TaskLimits};
use crate::error::{Error, ErrorContext, Result};
use crate::model::EXAMPLE_AGENT;
use crate::runtime::Project;
use crate::store::FileTree;
use crate::template;

const SEED: &str = "seeds/initial";

/// Every candidate holds a copy of it.
const MAX_FOLDER_SIZE: ByteSize = ByteSize::mb(20);

/// Modules that such problems use without a `requirements.txt`, and their packages.
const PACKAGES: [(&str, &str); 10] = [
    ("numpy", "numpy"),
    ("scipy", "scipy"),
    ("pandas", "pandas"),
    ("sympy", "sympy"),
    ("networkx", "networkx"),
    ("numba", "numba"),
    ("matplotlib", "matplotlib"),
    ("sklearn", "scikit-learn"),
    ("yaml", "pyyaml"),
    ("PIL", "pillow"),
];

#[derive(Serialize)]
pub struct ProblemChoices {
    pub tool: &'static str,
    pub program: &'static str,
    pub evaluator: &'static str,
    /// Those that it imports, where the folder had no `requirements.txt`.
    pub packages: BTreeSet<&'static str>,
}

/// The tool that a folder was written for.
pub fn tool_of(folder: &Path) -> Option<ImportedTool> {
    let fits = |tool: &ImportedTool| {
        [tool.program(), tool.evaluator()].iter().all(|name| folder.join(name).is_file())
    };
    ImportedTool::ALL.into_iter().find(fits)
}

pub fn init_from_problem(
    project: &Project,
    folder: &Path,
    tool: ImportedTool,
) -> Result<WrittenDomain<ProblemChoices>> {
    let folder = &project.path(folder);
    refuse_to_overwrite(project, &[SEED])?;
    let failed = format!("cannot copy {}; move earlier results out of it", folder.display());
    let mut seed =
        FileTree::import(&folder.canonicalize().or_input(&failed)?, "", MAX_FOLDER_SIZE, &[])
            .or_input(&failed)?;
    let packages = if seed.get(FileTree::REQUIREMENTS).is_some() {
        BTreeSet::new()
    } else {
        imported(&seed, tool)
    };
    if !packages.is_empty() {
        seed.insert(
            FileTree::REQUIREMENTS,
            packages.iter().map(|name| format!("{name}\n")).collect::<String>(),
        );
    }
    if let Some(name) =
        [FileTree::ENTRY, FileTree::LAUNCH].into_iter().find(|name| seed.get(name).is_some())
    {
        return Err(Error::Input(format!(
            "{} holds {name}, a name that init needs; rename it",
            folder.display()
        )));
    }
    let choices = ProblemChoices {
        tool: tool.name(),
        program: tool.program(),
        evaluator: tool.evaluator(),
        packages,
    };
    seed.insert(
        FileTree::ENTRY,
        template::render(include_str!("templates/problem.py.j2"), &json!(choices))? + "\n",
    );

    let frozen: Vec<_> = seed
        .files()
        .map(|(name, _)| name)
        .filter(|name| *name != tool.program())
        .map(toml)
        .collect();
    let size = (seed.size() + TaskLimits::default().harness_size).as_u64().div_ceil(1000);
    let values = json!({"agent": toml(EXAMPLE_AGENT), "tool": choices, "scorer": tool.scorer(), "seed": toml(SEED), "frozen": frozen, "kilobytes": size});
    DomainDraft {
        choices,
        domain_file: template::render(include_str!("templates/problem.toml"), &values)?,
        brief: template::render(include_str!("templates/problem.md"), &values)?,
        seed: Some((SEED, seed)),
    }
    .write(project)
}

/// What the program and its evaluator import when they load.
fn imported(seed: &FileTree, tool: ImportedTool) -> BTreeSet<&'static str> {
    let sources = [tool.program(), tool.evaluator()]
        .map(|name| String::from_utf8_lossy(seed.get(name).unwrap_or_default()));
    let lines = sources.iter().flat_map(|source| source.lines());
    let imports =
        lines.filter_map(|line| line.strip_prefix("import ").or(line.strip_prefix("from ")));
    let modules: Vec<_> = imports.flat_map(|rest| rest.split([' ', '.', ','])).collect();
    PACKAGES
        .into_iter()
        .filter(|(module, _)| modules.contains(module))
        .map(|(_, package)| package)
        .collect()
}
