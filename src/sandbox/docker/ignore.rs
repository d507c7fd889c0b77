//! `.dockerignore`, which Docker's client applies and its daemon does not.
//!
//! Its rules are not git's: a pattern is anchored at the root, and `!` can bring back a file from a
//! folder that is left out.

use std::path::{Component, Path};

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{ErrorContext, Result};
use crate::text;

const FILE: &str = ".dockerignore";

/// Each pattern, and whether it brings files back.
pub struct DockerIgnore(Vec<(GlobMatcher, bool)>);

impl DockerIgnore {
    pub fn of(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let failed = format!("cannot read {}", path.display());
        let source =
            if path.exists() { text::read(&path).or_input(&failed)? } else { String::new() };
        Self::parse(&source).or_input(failed)
    }

    fn parse(source: &str) -> Result<Self, globset::Error> {
        let rule = |line: &str| {
            let (pattern, keeps) =
                line.strip_prefix('!').map_or((line, false), |rest| (rest, true));
            let names = Path::new(pattern.trim()).components().filter_map(|part| match part {
                Component::Normal(name) => name.to_str(),
                _ => None,
            });
            let pattern = Vec::from_iter(names).join("/").replace('{', "\\{").replace('}', "\\}");
            // To Docker, `**` crosses folders even within a name.
            let pattern = text::regex!(r"(^|/)\*\*([^/])").replace_all(&pattern, "$1**/*$2");
            Ok((
                GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher(),
                keeps,
            ))
        };
        let lines = source.lines().filter(|line| !line.starts_with('#')).map(str::trim);
        lines.filter(|line| !line.is_empty()).map(rule).collect::<Result<_, _>>().map(Self)
    }

    /// `path` is within the folder. The last pattern that matches it, or a folder above it, decides.
    pub fn keeps(&self, path: &Path) -> bool {
        let above = || path.ancestors().filter(|path| !path.as_os_str().is_empty());
        let last = self.0.iter().rfind(|(pattern, _)| above().any(|path| pattern.is_match(path)));
        last.is_none_or(|(_, keeps)| *keeps) || ["Dockerfile", FILE].map(Path::new).contains(&path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_anchored_and_the_last_one_decides() {
        let rules = "# notes\n*.md\n/solution/\n!solution/keep.txt\n**/*.key\n**.log\nDockerfile\n";
        let ignored = DockerIgnore::parse(rules).unwrap();
        for kept in ["docs/a.md", "solution/keep.txt", "Dockerfile", "src/solution/a"] {
            assert!(ignored.keeps(Path::new(kept)), "{kept}");
        }
        for left_out in ["a.md", "solution/a/b", "a.key", "x/y/a.key", "x/a.log"] {
            assert!(!ignored.keeps(Path::new(left_out)), "{left_out}");
        }
    }
}
