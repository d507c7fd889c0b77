//! Which of a repository's files are tests, how they are run, and what they need.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{ErrorContext, Result};
use crate::runtime::Project;
use crate::store::files;
use crate::template;
use crate::text::{self, regex};

const TEST_FOLDERS: [&str; 4] = ["test", "tests", "spec", "__tests__"];
const PROSE: [&str; 3] = ["md", "rst", "txt"];

/// The extensions of source files.
const CODE: &str =
    "py rs go js mjs cjs jsx ts tsx java kt scala c cc cpp h hpp cs rb php pl pm sh swift lua";

/// The names that projects give to what their tests need.
const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];

/// Gives a file of the repository as it is now, or nothing.
pub type LatestFile<'a> = &'a dyn Fn(&str) -> String;

pub struct TestFlags {
    pub command: Option<String>,
    /// A glob for the JUnit XML that `command` writes.
    pub junit: Option<String>,
    pub image: Option<String>,
    pub requirements: Option<PathBuf>,
}

pub enum TestRunner {
    Pytest,
    Cargo,
    JUnit {
        command: String,
        report: String,
    },
    /// Its exit status is all that is known, so it counts as one test.
    Plain {
        command: String,
    },
}

impl TestRunner {
    pub fn choose(flags: &TestFlags, latest: LatestFile<'_>) -> Self {
        match (flags.command.clone(), flags.junit.clone()) {
            (Some(command), Some(report)) => Self::JUnit { command, report },
            (Some(command), None) => Self::Plain { command },
            _ if latest("pyproject.toml").is_empty() && !latest("Cargo.toml").is_empty() => {
                Self::Cargo
            }
            _ => Self::Pytest,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Cargo => "cargo test",
            Self::JUnit { .. } => "your command, read from its JUnit XML",
            Self::Plain { .. } => "your command, read from its exit status",
        }
    }

    pub fn is_a_test(&self, path: &str) -> bool {
        let folder = Path::new(path).parent().and_then(Path::file_name).unwrap_or_default();
        let is_in_folder = is_test_word(&folder.to_string_lossy(), path);
        match self {
            Self::Pytest => path.ends_with(".py") && has_test_name(path),
            // Those within `src/` cannot be told from the code.
            Self::Cargo => regex!(r"(?:^|/)tests/.*\.rs$").is_match(path) && !path.contains("src/"),
            _ => has_test_name(path) || is_in_folder && is_code(path) && !path.ends_with(".py"),
        }
    }

    /// Writes what all the tasks share. Says whether they need Python packages.
    pub fn write_shared(
        &self,
        flags: &TestFlags,
        project: &Project,
        latest: LatestFile<'_>,
        tasks: &Path,
    ) -> Result<bool> {
        let (command, arguments) = match self {
            Self::Pytest => (None, vec!["pytest"]),
            Self::Cargo => (None, vec!["cargo"]),
            Self::JUnit { command, report } => (None, vec!["junit", command, report]),
            Self::Plain { command } => (Some(command), Vec::new()),
        };
        let arguments = shlex::try_join(arguments).or_input("cannot use --test")?;
        let values = json!({"command": command, "arguments": arguments});
        let script = template::render(include_str!("templates/test.sh"), &values)?;
        files::write(&tasks.join("shared/test.sh"), script + "\n")?;
        if command.is_none() {
            files::write(&tasks.join("shared/verify.py"), include_str!("templates/verify.py"))?;
        }
        let requirements = match (&flags.requirements, self) {
            (Some(file), _) => text::read(&project.path(file))
                .or_input(format_args!("cannot read {}", file.display()))?,
            (None, Self::Pytest) if flags.image.is_none() => requirements_of(latest),
            (None, _) => return Ok(false),
        };
        files::write(&tasks.join("requirements.txt"), requirements).map(|()| true)
    }
}

pub fn is_for_tests(path: &str) -> bool {
    let is_marked = |part: &str| is_test_word(part, path) || part == "conftest.py";
    has_test_name(path) || path.split('/').any(is_marked)
}

pub fn is_prose(path: &str) -> bool {
    Path::new(path).extension().is_none_or(|extension| PROSE.iter().any(|name| extension == *name))
}

pub fn is_code(path: &str) -> bool {
    Path::new(path)
        .extension()
        .is_some_and(|extension| CODE.split(' ').any(|name| extension == name))
}

fn has_test_name(path: &str) -> bool {
    let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
    let ends: &[_] =
        if has_specs(path) { &["_test", ".test", "_spec", ".spec", "Test"] } else { &["_test"] };
    let is_named = stem.starts_with("test_") || ends.iter().any(|end| stem.ends_with(end));
    !is_prose(path) && !path.ends_with(".json") && (is_named || is_test_word(&stem, path))
}

/// `word` is a part of `path`.
fn is_test_word(word: &str, path: &str) -> bool {
    TEST_FOLDERS.contains(&word) && (word != "spec" || has_specs(path))
}

/// Whether its language calls a test a spec. Elsewhere that names code.
fn has_specs(path: &str) -> bool {
    ![".py", ".rs", ".go", ".c", ".h"].iter().any(|extension| path.ends_with(extension))
}

/// The name that a Python project is published under, loosened.
pub fn project_name(latest: LatestFile<'_>) -> Option<String> {
    let files = ["pyproject.toml", "setup.cfg", "setup.py"].map(latest);
    let name = regex!(
        r#"(?s)(?:\[project]|\[tool\.poetry]|\[metadata]|setup\().*?\bname\s*=\s*["']?([\w.-]+)"#
    );
    files.iter().find_map(|file| Some(text::loosen(&name.captures(file)?[1])))
}

fn strings(list: &serde_json::Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(serde_json::Value::as_str)
}

/// Names of packages only: pip's options and paths would have it read more than the user expects.
fn requirements_of(latest: LatestFile<'_>) -> String {
    let project: serde_json::Value = toml::from_str(&latest("pyproject.toml")).unwrap_or_default();
    let (own, listed) = (project_name(latest), latest("requirements.txt"));
    let groups = [&project["project"]["optional-dependencies"], &project["dependency-groups"]];
    let lists = groups.into_iter().flat_map(|group| TEST_GROUPS.map(|name| &group[name]));
    // The project's own release would hold the solutions. It stands for the extras that it names.
    let unless_own = |package| match regex!(r"^([\w.-]+)\s*(?:\[([^]]*))?").captures(package) {
        Some(parts) if Some(text::loosen(&parts[1])) == own => {
            let extras = parts.get(2).map_or("", |extras| extras.as_str()).split(',');
            Vec::from_iter(extras.flat_map(|extra| strings(&groups[0][extra.trim()])))
        }
        _ => vec![package],
    };
    let named = lists
        .chain([&project["project"]["dependencies"]])
        .flat_map(strings)
        .chain(listed.lines())
        .flat_map(unless_own)
        .chain(["pytest"]);
    let is_name =
        |line: &&str| line.starts_with(char::is_alphanumeric) && !line.contains(['/', '\n']);
    let named: BTreeSet<_> =
        named.filter(is_name).map(|line| line.trim_end_matches([' ', '\\'])).collect();
    named.into_iter().flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_is_a_test_only_where_tests_are_called_so() {
        let tests = ["spec/a_spec.rb", "src/a.spec.ts", "a_test.go", "tests/spec.py", "a/tests.py"];
        let code = ["src/spec.rs", "openapi_spec.py", "pkg/spec/model.py", "latest.py"];
        assert_eq!((tests.map(is_for_tests), code.map(is_for_tests)), ([true; 5], [false; 4]));
    }

    #[test]
    fn a_project_never_needs_its_own_release() {
        let project = "[project]\nname = 'My_Pkg'\n[project.optional-dependencies]\n\
            test = ['my-pkg[yaml]', 'six']\nyaml = ['pyyaml']";
        let latest = |name: &str| if name == "pyproject.toml" { project } else { "" }.to_owned();
        assert_eq!(requirements_of(&latest), "pytest\npyyaml\nsix\n");
    }
}
