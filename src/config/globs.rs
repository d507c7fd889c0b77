//! A list of globs, as the domain file writes it.

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

/// As in a shell, `*` stays within a folder and `**` crosses them. A folder stands for all in it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PathGlobs {
    written: Vec<String>,
    set: GlobSet,
}

impl PathGlobs {
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }
}

impl TryFrom<Vec<String>> for PathGlobs {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let mut set = GlobSet::builder();
        for glob in &written {
            if glob.starts_with('/') || glob.split('/').any(|part| part == "..") {
                return Err(format!("`{glob}` must be a path within the domain file's folder"));
            }
            let bare = glob.trim_start_matches("./").trim_end_matches('/');
            let bare = if matches!(bare, "" | ".") { "**" } else { bare };
            // `src/*` means the files of `src`, and not those of its folders.
            let within = (!bare.ends_with('*')).then(|| format!("{bare}/**"));
            for pattern in [Some(bare), within.as_deref()].into_iter().flatten() {
                let glob = GlobBuilder::new(pattern).literal_separator(true).build();
                set.add(glob.map_err(|cause| cause.to_string())?);
            }
        }
        Ok(Self { set: set.build().map_err(|cause| cause.to_string())?, written })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_in_its_folder() {
        let globs = ["./prompts/*.md", "skills/", "src/*"].map(String::from);
        let globs = PathGlobs::try_from(globs.to_vec()).unwrap();
        let paths = "prompts/a.md skills/a/b.txt src/a prompts/old/a.md a/prompts/a.md src/a/b";
        let matched = Vec::from_iter(paths.split(' ').map(|path| globs.matches(path)));
        assert_eq!(matched, [true, true, true, false, false, false]);
    }
}
