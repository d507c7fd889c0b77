//! `${NAME:-default}`. Harbor and Compose take such a value from the shell. Here nothing of the
//! shell's reaches a task, so it is the default, and a task that gives none is refused.

use std::collections::BTreeMap;

use regex::Captures;

use crate::text::regex;

/// Of a value in `task.toml`, which is a template only as a whole. `None` if it has no default.
pub fn default_of(value: &str) -> Option<&str> {
    match regex!(r"(?s)^\$\{[^}:]+(?::-(.*))?\}$").captures(value) {
        Some(template) => template.get(1).map(|default| default.as_str()),
        None => Some(value),
    }
}

pub fn with_defaults(variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let resolved = |(name, value): (_, String)| Some((name, default_of(&value)?.to_owned()));
    variables.into_iter().filter_map(resolved).collect()
}

/// Of any text in a Compose file. The error is the name of a variable that has no default.
pub fn interpolate(text: &str) -> Result<String, String> {
    let template =
        regex!(r"\$(?:(?<dollar>\$)|\{\w+:?-(?<default>[^}]*)\}|\{?(?<bare>[A-Za-z_]\w*))");
    if let Some(bare) = template.captures_iter(text).find_map(|found| found.name("bare")) {
        return Err(bare.as_str().to_owned());
    }
    let value = |found: &Captures<'_>| {
        found.name("default").map_or("$", |default| default.as_str()).to_owned()
    };
    Ok(template.replace_all(text, value).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_defaults_are_filled_in() {
        assert_eq!(interpolate("a ${B:-b} $$HOME ${C-} 5$").unwrap(), "a b $HOME  5$");
        assert_eq!(interpolate("key=${KEY}").unwrap_err(), "KEY");
        assert_eq!(interpolate("$HOME").unwrap_err(), "HOME");
    }
}
