//! The models that messages, templates and docs name, and those that are retired.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::TimeZone;

use super::config::ModelConfig;
use super::provider::Provider;
use super::spec::ModelSpec;
use crate::error::Result;
use crate::runtime::Env;
use crate::types::Price;

/// It runs in the process, so it works on a machine with no key.
pub const KEYLESS_MODEL: &str = "embedded:HuggingFaceTB/SmolLM2-360M-Instruct";

/// The same for embeddings. It serves a domain that names no embedding model.
pub const KEYLESS_EMBEDDER: &str = "embedded:sentence-transformers/all-MiniLM-L6-v2";

/// A model that can be an agent, for examples.
pub const EXAMPLE_AGENT: &str = "anthropic:claude-sonnet-5";

/// A retirement nearer than this many days is worth a warning.
const SOON: i32 = 120;

/// Families of OpenAI's and Anthropic's, with the day on which their last snapshot ends, by LiteLLM's
/// table of December 2026. OpenRouter's list gives its own dates.
const RETIREMENTS: [(Date, &[&str]); 6] = [
    (date(2026, 7, 23), &["gpt-5-chat", "gpt-5-codex", "gpt-5-1-codex", "gpt-5-2-codex"]),
    (
        date(2026, 10, 23),
        &[
            "gpt-3-5-turbo",
            "gpt-4",
            "gpt-4-turbo",
            "gpt-4-1-nano",
            "o1",
            "o1-pro",
            "o3-mini",
            "o4-mini",
        ],
    ),
    (date(2026, 11, 30), &["claude-sonnet-4-5"]),
    (date(2026, 12, 11), &["gpt-5", "gpt-5-mini", "gpt-5-nano", "gpt-5-pro", "o3", "o3-pro"]),
    (date(2027, 1, 14), &["gpt-4o", "gpt-4o-mini", "gpt-4-1", "gpt-4-1-mini"]),
    (date(2027, 4, 1), &["gpt-5-1", "gpt-5-3-codex", "gpt-5-4-nano"]),
];

/// A name without its snapshot's date, and with OpenRouter's dots as dashes.
pub(super) fn family(id: &str) -> String {
    id.rfind("-20").map_or(id, |date| &id[..date]).replace('.', "-")
}

fn listed_retirement(id: &str) -> Option<Date> {
    let family = family(id.rsplit('/').next()?);
    RETIREMENTS.iter().find(|(_, names)| names.contains(&family.as_str())).map(|(day, _)| *day)
}

impl ModelSpec {
    pub fn keyless_embedder() -> Result<Self> {
        let config = ModelConfig { price: Some(Price::FREE), ..ModelConfig::default() };
        Self::named(KEYLESS_EMBEDDER.to_owned(), config, &BTreeMap::new(), &Env::default())
    }

    /// What to say if the model is retired, soon will be, or may be swapped under its name.
    pub fn retirement_notice(&self) -> Option<String> {
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let is_hosted = !self.endpoint.provider.runs_models_locally();
        let day = self.retires.or(listed_retirement(&self.id).filter(|_| is_hosted));
        let name = &self.name;
        match day.map(|day| (day, (day - today).get_days())) {
            Some((day, ..=0)) => Some(format!("{name} was retired on {day}; name its successor")),
            Some((day, ..=SOON)) => Some(format!("{name} will be retired on {day}")),
            _ if self.endpoint.provider == Provider::OpenRouter && self.id.starts_with('~') => {
                Some(format!(
                    "{name} moves to each new model, which would stop a run; name a version"
                ))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::regex;

    #[test]
    fn a_snapshot_retires_with_its_family() {
        assert_eq!(listed_retirement("anthropic/claude-sonnet-4.5"), Some(date(2026, 11, 30)));
        assert_eq!(listed_retirement("gpt-4o-mini-2024-07-18"), Some(date(2027, 1, 14)));
        assert_eq!(listed_retirement("gpt-5.6-luna"), None);
    }

    #[test]
    fn the_manual_names_no_model_that_has_an_end() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let places = ["README.md", "docs", "evaluators", "src/cli", "src/ops/init/templates"];
        let files = places.iter().flat_map(|place| walkdir::WalkDir::new(root.join(place)));
        let texts = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
        let text = texts.collect::<String>();
        let names = regex!(r"\b(?:gpt|claude)-[a-z\d.-]*[a-z\d]").find_iter(&text);
        let names: Vec<_> = names.map(|name| name.as_str()).collect();
        assert!(names.iter().any(|name| EXAMPLE_AGENT.ends_with(name)));
        assert_eq!(names.iter().find(|name| listed_retirement(name).is_some()), None);
    }
}
