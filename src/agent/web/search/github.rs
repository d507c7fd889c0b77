//! Public GitHub profiles, for a person of whom a search engine knows nothing.

use serde_json::Value;

use super::{SearchError, SearchHit, SearchResponse, SearchService, items};
use crate::error::Result;
use crate::text;

const MAX_PROFILES: usize = 3;
const MAX_HANDLE_LEN: usize = 39;

/// Words around a name that are no part of it.
const FILLER: [&str; 10] =
    ["who", "who's", "is", "was", "about", "on", "github", "profile", "user", "developer"];

#[derive(Debug, PartialEq)]
pub enum GitHubProfile {
    Handle(String),
    Name(String),
}

impl GitHubProfile {
    pub fn named_by(query: &str) -> Option<Self> {
        let bare = query.split_whitespace().map(|word| word.trim_matches(['"', '\'', '?', ',']));
        let (filler, words): (Vec<_>, Vec<_>) =
            bare.partition(|word| FILLER.contains(&word.to_lowercase().as_str()));
        let marked = words.iter().find_map(|word| {
            word.strip_prefix('@').or_else(|| Some(word.split_once("github.com/")?.1))
        });
        let is_name = |word: &&str| {
            word.chars().all(|c| c.is_alphabetic() || "-.'".contains(c))
                && (!filler.is_empty() || !word.starts_with(char::is_lowercase))
        };
        match (marked, words.as_slice()) {
            (Some(word), _) | (None, &[word]) => {
                is_handle(word).then(|| Self::Handle(word.to_owned()))
            }
            (None, [_, _] | [_, _, _]) => {
                words.iter().all(is_name).then(|| Self::Name(words.join(" ")))
            }
            _ => None,
        }
    }

    pub(super) async fn look_up(
        self,
        github: &SearchService,
    ) -> Result<Vec<SearchHit>, SearchError> {
        let handles = match self {
            Self::Handle(handle) => vec![handle],
            Self::Name(name) => {
                let request = github.get("search/users", &[("q", &format!("{name} in:name"))]);
                let found = SearchResponse::to(request).await?.json()?;
                let handles = items(&found["items"]).filter_map(|user| user["login"].as_str());
                handles
                    .filter(|handle| is_handle(handle))
                    .take(MAX_PROFILES)
                    .map(str::to_owned)
                    .collect()
            }
        };
        let mut profiles = Vec::new();
        for handle in handles {
            let reply = SearchResponse::to(github.get(&format!("users/{handle}"), &[])).await?;
            if reply.status != 404 {
                profiles.push(profile(&handle, &reply.json()?));
            }
        }
        Ok(profiles)
    }
}

fn is_handle(word: &str) -> bool {
    (1..=MAX_HANDLE_LEN).contains(&word.len())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn profile(handle: &str, user: &Value) -> SearchHit {
    let facts = ["name", "bio", "company", "location", "blog", "public_repos", "followers"]
        .into_iter()
        .filter(|&field| !user[field].is_null() && user[field] != "")
        .map(|field| format!("{field}: {}", text::of_value(&user[field])));
    SearchHit {
        title: format!("{handle} on GitHub"),
        url: user["html_url"]
            .as_str()
            .map_or(format!("https://github.com/{handle}"), str::to_owned),
        snippet: facts.collect::<Vec<_>>().join("; "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_or_a_handle_is_looked_up() {
        for query in ["ada-l", "Who is ada-l?", "blog posts by @ada-l", "github.com/ada-l"] {
            assert_eq!(
                GitHubProfile::named_by(query),
                Some(GitHubProfile::Handle("ada-l".into())),
                "{query}"
            );
        }
        for query in ["\"Zoë Quill\"", "who is Zoë Quill"] {
            assert_eq!(
                GitHubProfile::named_by(query),
                Some(GitHubProfile::Name("Zoë Quill".into())),
                "{query}"
            );
        }
        for query in ["tide tables", "../orgs", "Best Way To Boil Eggs", "who is"] {
            assert_eq!(GitHubProfile::named_by(query), None, "{query}");
        }
    }
}
