//! The variables that an operation is given: the shell's, and those of the project's `.env`.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Captures;

use super::redact;
use crate::error::{ErrorContext, Result};
use crate::text::{self, regex};

/// `.env` is never loaded into the process's environment, where every child
/// process would inherit its keys.
#[derive(Clone, Default)]
pub struct Env {
    from_shell: Arc<BTreeMap<String, String>>,
    from_file: Arc<HashMap<String, String>>,
}

impl Env {
    /// Also tells the redactor of the secrets in both.
    pub fn load(from_shell: BTreeMap<String, String>, file: &Path) -> Result<Self> {
        let from_file = match read_variables(file, &from_shell) {
            // Python's virtual environments are often folders of this name.
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                HashMap::new()
            }
            other => other.or_input("cannot read .env")?,
        };
        redact::learn_variables(from_shell.clone().into_iter().chain(from_file.clone()));
        Ok(Self { from_shell: Arc::new(from_shell), from_file: Arc::new(from_file) })
    }

    /// The shell wins over the file. An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.from_shell.get(name).or_else(|| self.from_file.get(name))?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// For another tool's variable, such as `DOCKER_HOST`, which that tool would not read from `.env`.
    pub fn shell(&self, name: &str) -> Option<String> {
        self.from_shell.get(name).filter(|value| !value.is_empty()).cloned()
    }

    pub fn all_from_shell(&self) -> &BTreeMap<String, String> {
        &self.from_shell
    }

    /// The program of this name on `PATH`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let path = self.shell("PATH")?;
        std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
    }
}

/// It holds keys.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Env")
    }
}

/// The variables of a file such as `.env`.
pub fn read_variables(
    path: &Path,
    shell: &BTreeMap<String, String>,
) -> std::io::Result<HashMap<String, String>> {
    let mut bytes = Vec::new();
    text::open(path, None)?.read_to_end(&mut bytes)?;
    Ok(parse(&String::from_utf8_lossy(&bytes), shell))
}

/// The file is the app's own, so a line that sets no variable is passed over, as Node's and
/// Python's readers do. Rust's `dotenvy` stops at a space in a value, or at a lone apostrophe.
fn parse(source: &str, shell: &BTreeMap<String, String>) -> HashMap<String, String> {
    let assignment = regex!(
        r#"(?mRx) ^[\ \t]* (?:export[\ \t]+)? (?<name>[\w.-]+) [\ \t]* = (?:
            [\ \t]* (?: '(?<literal>[^']*)' | "(?<quoted>(?:[^"\\]|\\.)*)" ) [\ \t]* (?:\#.*)?
          | (?<bare>.*?) (?:[\ \t]\#.*)?
        ) $"#
    );
    let mut variables = HashMap::<String, String>::new();
    for found in assignment.captures_iter(source) {
        let expand = |reference: &Captures<'_>| {
            let name = &reference["name"];
            let value = shell.get(name).or_else(|| variables.get(name)).cloned();
            let default = || reference.name("default").map(|part| part.as_str().to_owned());
            // A password may hold a dollar sign.
            value.or_else(default).unwrap_or_else(|| reference[0].to_owned())
        };
        let reference = regex!(r"\$\{?(?<name>\w+)(?:(?::-(?<default>[^}]*))?\})?");
        let value = match (found.name("literal"), found.name("quoted").or(found.name("bare"))) {
            (Some(literal), _) => literal.as_str().to_owned(),
            (None, other) => {
                reference.replace_all(other.map_or("", |part| part.as_str().trim()), expand).into()
            }
        };
        variables.insert(found["name"].to_owned(), value);
    }
    variables
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_other_line_hides_a_variable() {
        let variables = super::parse(
            "TITLE=My App\r\nOWNER=O'Brien\nOPEN=\"never closed\nnonsense\nPEM='a\nINNER=1\n'\n\
             export MOCK_HOST = \"127.0.0.1\" # local\nURL=http://${MOCK_HOST}/#top # note\n",
            &Default::default(),
        );
        let get = |name: &str| variables.get(name).map(String::as_str);
        assert_eq!(
            ["TITLE", "OWNER", "INNER", "URL"].map(get),
            [Some("My App"), Some("O'Brien"), None, Some("http://127.0.0.1/#top")]
        );
    }
}
