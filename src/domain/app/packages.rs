//! The Python packages that an app names, in `requirements.txt` or in `pyproject.toml` and its lock.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::source::entry_file;
use crate::config::{AppConfig, RequirementsFile};
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::Requirements;
use crate::store::FileTree;
use crate::text::{self, regex};

const PYPROJECT: &str = "pyproject.toml";
const LOCKS: [&str; 2] = ["uv.lock", "poetry.lock"];

/// How deep one requirements file may lead to others.
const MAX_NESTING: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct PyProject {
    project: ProjectTable,
    tool: ToolTables,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProjectTable {
    dependencies: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolTables {
    poetry: ToolTable,
    uv: ToolTable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolTable {
    dependencies: toml::Table,
    sources: toml::Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LockFile {
    package: Vec<LockedPackage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct LockedPackage {
    name: String,
    version: Option<String>,
    /// Where a package is locked at several versions, the platforms that take this one.
    resolution_markers: Vec<String>,
}

/// A lock file wins, as it says what is deployed.
pub fn requirements(app: &AppConfig, code: &FileTree) -> Result<Option<Requirements>> {
    let file = match &app.requirements {
        Some(RequirementsFile::Switch(false)) => None,
        Some(RequirementsFile::Named(name)) => Some(name.trim_start_matches("./").to_owned()),
        _ => usual_files(app, code).into_iter().find(|name| code.get(name).is_some()),
    };
    let found = match file.as_deref() {
        None => return Ok(None),
        Some(name) if name.ends_with(".toml") || name.ends_with(".lock") => of_project(code, name)?,
        Some(name) => listed(code, name, MAX_NESTING)?,
    };
    let wanted = found.wanted.split_inclusive('\n').filter(|line| !is_this_tool(line)).collect();
    Ok(Some(Requirements { wanted, ..found }).filter(|found| !found.wanted.trim().is_empty()))
}

/// A project that is improved from Python lists this tool too, which its app has no use for.
fn is_this_tool(requirement: &str) -> bool {
    regex!(r"(?i)^\s*metaharness(?:[^\w.-]|$)").is_match(requirement)
}

/// In the app's folder, and then in each on the way to its entry.
fn usual_files(app: &AppConfig, code: &FileTree) -> Vec<String> {
    let entry = entry_file(app, code).unwrap_or_default();
    let folders = [""].into_iter().chain(entry.match_indices('/').map(|(at, _)| &entry[..=at]));
    let names = LOCKS.into_iter().chain([FileTree::REQUIREMENTS, PYPROJECT]);
    folders.flat_map(|folder| names.clone().map(move |name| format!("{folder}{name}"))).collect()
}

/// Of a requirements file, with those that it leads to.
fn listed(code: &FileTree, name: &str, nesting: usize) -> Result<Requirements> {
    let text = code.text(name).filter(|_| nesting > 0).ok_or_else(|| missing(name))?;
    let mut all = Requirements::default();
    for line in text.lines() {
        let other = regex!(r"^\s*(?:-([rc])\s*|--([rc])(?:equirement|onstraint)[\s=]+)(\S+)")
            .captures(line);
        // The app itself is on the path already.
        let is_own =
            regex!(r"^\s*(?:(?:-e|--editable)\s+)?\./?(?:\[.*\])?\s*(?:#.*)?$").is_match(line);
        let more = match other.map(|found| found.extract().1) {
            Some(["r", other]) => listed(code, &beside(name, other), nesting - 1)?,
            Some([_, other]) => {
                let other = listed(code, &beside(name, other), nesting - 1)?;
                Requirements {
                    wanted: String::new(),
                    constraints: other.wanted + &other.constraints,
                }
            }
            None if is_own && code.get(&beside(name, PYPROJECT)).is_some() => {
                of_project(code, name)?
            }
            None if is_own => continue,
            None => Requirements::from(&*format!("{line}\n")),
        };
        all.wanted += &more.wanted;
        all.constraints += &more.constraints;
    }
    Ok(all)
}

/// Of the project in the same folder as `file`.
fn of_project(code: &FileTree, file: &str) -> Result<Requirements> {
    let PyProject { project, tool } = parse(code, &beside(file, PYPROJECT))?;
    let lock =
        LOCKS.map(|name| beside(file, name)).into_iter().find(|name| code.get(name).is_some());
    let locked: LockFile = lock.map(|name| parse(code, &name)).transpose()?.unwrap_or_default();
    let name = |line: &str| regex!(r"^[\w.-]*").find(line).map(|it| text::loosen(it.as_str()));
    let is_wanted =
        |source: &&String| project.dependencies.iter().any(|line| name(line) == name(source));
    if let Some(source) = tool.uv.sources.keys().filter(|it| !is_this_tool(it)).find(is_wanted) {
        return Err(not_on_the_index(source));
    }
    let of_poetry =
        tool.poetry.dependencies.iter().filter_map(|(name, how)| of_poetry(name, how).transpose());
    let wanted = project.dependencies.iter().cloned().map(Ok).chain(of_poetry);
    Ok(Requirements {
        wanted: wanted.map(|line| Ok(line? + "\n")).collect::<Result<_>>()?,
        constraints: constraints(&locked.package),
    })
}

/// One of `[tool.poetry.dependencies]`, as pip writes it.
fn of_poetry(name: &str, how: &toml::Value) -> Result<Option<String>> {
    if name == "python" || is_this_tool(name) || how.get("optional") == Some(&true.into()) {
        return Ok(None);
    }
    if ["path", "git", "url", "source"].iter().any(|key| how.get(key).is_some()) {
        return Err(not_on_the_index(name));
    }
    let extras = how.get("extras").and_then(toml::Value::as_array).into_iter().flatten();
    let extras = Vec::from_iter(extras.filter_map(toml::Value::as_str)).join(",");
    let version = how.get("version").unwrap_or(how).as_str().unwrap_or_default();
    Ok(Some(format!("{name}[{extras}]{}", poetry_version(version))))
}

/// `^1.2` keeps the first number that is not zero, and `~1.2` the first two.
fn poetry_version(written: &str) -> String {
    let Some((_, [mark, version])) =
        regex!(r"^([\^~]?)(\d[\d.]*)$").captures(written).map(|it| it.extract())
    else {
        return if written.starts_with(['<', '>', '=', '!']) {
            written.to_owned()
        } else {
            String::new()
        };
    };
    let numbers = Vec::from_iter(version.split('.'));
    let kept = match mark {
        "" => return format!("=={version}"),
        "^" => 1 + numbers.iter().take_while(|number| **number == "0").count(),
        _ => 2,
    };
    format!(">={version},=={}.*", numbers[..kept.min(numbers.len())].join("."))
}

/// pip would take another package of that name from the index.
fn not_on_the_index(name: &str) -> Error {
    Error::Input(format!(
        "{PYPROJECT} takes `{name}` from a source of its own, which pip is not told of; list the app's \
         packages in a file that app.requirements names, or put them in sandbox.image and set \
         app.requirements = false"
    ))
}

fn constraints(packages: &[LockedPackage]) -> String {
    let mut versions = BTreeMap::<_, usize>::new();
    packages.iter().for_each(|package| *versions.entry(&package.name).or_default() += 1);
    let line = |LockedPackage { name, version, resolution_markers }: &LockedPackage| {
        let markers = Vec::from_iter(resolution_markers.iter().map(|marker| format!("({marker})")));
        match (versions[name], version.as_ref()?) {
            (1, version) => Some(format!("{name}=={version}\n")),
            _ if markers.is_empty() => None,
            (_, version) => Some(format!("{name}=={version}; {}\n", markers.join(" or "))),
        }
    };
    packages.iter().filter_map(line).collect()
}

fn parse<T: DeserializeOwned>(code: &FileTree, name: &str) -> Result<T> {
    toml::from_str(&code.text(name).ok_or_else(|| missing(name))?)
        .or_input(format_args!("cannot read the app's {name}"))
}

/// The path of `name`, as `file` would write it.
fn beside(file: &str, name: &str) -> String {
    let mut path = Path::new(file).with_file_name("");
    for part in name.split('/').filter(|part| *part != ".") {
        if part != ".." || !path.pop() {
            path.push(part);
        }
    }
    path.to_string_lossy().into_owned()
}

fn missing(name: &str) -> Error {
    Error::Input(format!(
        "the app's packages are listed in {name}, which is not among its files; name another in \
         app.requirements"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(files: &[(&str, &str)]) -> Requirements {
        let mut code = FileTree::default();
        files.iter().for_each(|(name, text)| code.insert(*name, *text));
        requirements(&AppConfig::default(), &code).unwrap().unwrap()
    }

    const PROJECT: (&str, &str) = (PYPROJECT, "[project]\ndependencies = ['openai>=1']");

    #[test]
    fn a_requirements_file_leads_to_others_and_to_the_project() {
        let found = of(&[
            ("requirements.txt", "\u{feff}-r deps/base.txt\r\n-e .\r\n"),
            ("deps/base.txt", "-r ../more.txt\n-c pins.txt"),
            ("deps/pins.txt", "openai==1.5"),
            ("more.txt", "six==1.16.0"),
            PROJECT,
        ]);
        assert_eq!(found.wanted, "six==1.16.0\nopenai>=1\n");
        assert_eq!(found.constraints, "openai==1.5\n");
    }

    #[test]
    fn poetrys_dependencies_keep_their_versions_and_are_never_taken_for_anothers() {
        let table = "[tool.poetry.dependencies]\npython = '^3.11'\na = '^1.2'\nb = { version = '^0.3.1', extras = ['x'] }\nc = '*'";
        assert_eq!(of(&[(PYPROJECT, table)]).wanted, "a[]>=1.2,==1.*\nb[x]>=0.3.1,==0.3.*\nc[]\n");
        assert!(of_poetry("ours", &toml::toml! { path = "../ours" }.into()).is_err());
    }

    #[test]
    fn this_tool_is_left_out_wherever_it_comes_from() {
        let listed = "metaharness[mlflow] @ git+file:///x\nmetaharness-extras\n";
        assert_eq!(of(&[("requirements.txt", listed)]).wanted, "metaharness-extras\n");
        let project = "[project]\ndependencies = ['six', 'metaharness']\n\
            [tool.uv.sources]\nmetaharness = { path = '..' }";
        assert_eq!(of(&[(PYPROJECT, project)]).wanted, "six\n");
    }

    #[test]
    fn they_are_found_on_the_way_to_the_entry() {
        let mut code = FileTree::default();
        code.insert("back/api/main.py", "");
        code.insert("back/requirements.txt", "openai");
        let app = AppConfig { entry: Some("back.api.main:go".into()), ..AppConfig::default() };
        assert_eq!(requirements(&app, &code).unwrap().unwrap().wanted, "openai\n");
    }

    #[test]
    fn a_lock_fixes_versions_and_adds_no_package() {
        let lock = "[[package]]\nname = 'openai'\nversion = '2.1'\n\
            [[package]]\nname = 'numpy'\nversion = '1'\nresolution-markers = ['a', 'b']\n\
            [[package]]\nname = 'numpy'\nversion = '2'\nresolution-markers = ['c']";
        let found = of(&[PROJECT, ("uv.lock", lock), ("requirements.txt", "old")]);
        assert_eq!(found.wanted, "openai>=1\n");
        assert_eq!(found.constraints, "openai==2.1\nnumpy==1; (a) or (b)\nnumpy==2; (c)\n");
    }
}
