//! Variables from the shell and from `.env` in the current folder.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::text;

/// `.env` is never loaded into the process's environment, where every child
/// process would inherit its keys.
#[derive(Default)]
pub struct Env {
    from_file: HashMap<String, String>,
}

impl Env {
    pub fn load() -> Result<Self> {
        let source = match text::read(Path::new(".env")) {
            // Python's virtual environments are often folders of this name.
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                return Ok(Self::default());
            }
            other => other.or_input("cannot read .env")?,
        };
        let from_file = dotenvy::from_read_iter(source.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|cause| malformed(&source, &cause))?;
        Ok(Self { from_file })
    }

    /// The shell wins over the file. An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = std::env::var(name).ok().or_else(|| self.from_file.get(name).cloned())?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The values of the variables whose names say that they are secret.
    pub fn secrets(&self) -> Vec<String> {
        let from_shell = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let is_secret = |name: &str| {
            name.to_uppercase()
                .split('_')
                .any(|it| ["KEY", "TOKEN", "SECRET", "PASSWORD"].contains(&it))
        };
        let all = from_shell.chain(self.from_file.clone());
        all.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.trim().to_owned()).collect()
    }
}

/// Names the line by number: the parser's own message quotes it, key and all.
fn malformed(source: &str, cause: &dotenvy::Error) -> Error {
    let line = match cause {
        dotenvy::Error::LineParse(part, _) => {
            let part = part.lines().next().unwrap_or_default();
            source.lines().position(|line| line.contains(part))
        }
        _ => None,
    };
    let place = line.map_or(".env".to_owned(), |index| format!(".env:{}", index + 1));
    Error::Input(format!("{place}: write each line as NAME=value, quoting a value with spaces"))
}
