//! Asks the one search engine that is configured.
//!
//! There is no falling back to another: whoever names a private engine does
//! not want their queries sent to a public one.

mod api;
mod duckduckgo;
mod github;

use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use super::http::{body, client, explain};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Env;

const MAX_HITS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct SearchHit {
    pub title: String,
    pub url: String,
    pub snippet: String,
}

/// Why an engine gave no list of results, not even an empty one.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SearchError {
    #[error("blocked the search ({0})")]
    Blocked(String),
    #[error("could not be searched ({0})")]
    Failed(String),
}

pub struct SearchResults {
    pub engine: &'static str,
    pub hits: Result<Vec<SearchHit>, SearchError>,
    /// Looked up when there are no hits and the query may name a person.
    pub profiles: Option<Result<Vec<SearchHit>, SearchError>>,
}

enum SearchEngine {
    DuckDuckGo,
    SearXng,
    Brave { key: String },
}

pub struct SearchEngines {
    engine: SearchEngine,
    service: SearchService,
    github: SearchService,
}

impl SearchEngines {
    pub fn configured(env: &Env) -> Result<Self> {
        let (engine, variable, default) =
            match (env.get("SEARXNG_BASE_URL"), env.get("BRAVE_API_KEY")) {
                (Some(_), _) => (SearchEngine::SearXng, "SEARXNG_BASE_URL", ""),
                (None, Some(key)) => {
                    (SearchEngine::Brave { key }, "BRAVE_BASE_URL", "https://api.search.brave.com")
                }
                (None, None) => {
                    (SearchEngine::DuckDuckGo, "DUCKDUCKGO_BASE_URL", "https://html.duckduckgo.com")
                }
            };
        Ok(Self {
            engine,
            service: SearchService::at(variable, default, env)?,
            github: SearchService::at("GITHUB_BASE_URL", "https://api.github.com", env)?,
        })
    }

    pub async fn search(&self, query: &str) -> SearchResults {
        let (engine, mut hits) = match &self.engine {
            SearchEngine::DuckDuckGo => {
                ("DuckDuckGo", duckduckgo::search(&self.service, query).await)
            }
            SearchEngine::SearXng => ("SearXNG", api::searxng(&self.service, query).await),
            SearchEngine::Brave { key } => ("Brave", api::brave(&self.service, key, query).await),
        };
        hits.iter_mut().for_each(|hits| hits.truncate(MAX_HITS));
        let has_none = hits.as_ref().map_or(true, Vec::is_empty);
        let profiles = match github::GitHubProfile::named_by(query).filter(|_| has_none) {
            Some(person) => Some(person.look_up(&self.github).await),
            None => None,
        };
        SearchResults { engine, hits, profiles }
    }
}

/// An address that the user set, or that we did, so the guard does not apply.
struct SearchService {
    base: Url,
    client: Client,
}

impl SearchService {
    fn at(variable: &str, default: &str, env: &Env) -> Result<Self> {
        let base = Url::parse(&env.get(variable).unwrap_or(default.to_owned())).ok();
        let base =
            base.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::Input(format!("{variable} is not an address; write it as http://HOST:PORT"))
            })?;
        let is_loopback = match base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        let client = if is_loopback { client().no_proxy() } else { client() };
        Ok(Self { base, client: client.build().or_fault("cannot set up an HTTP client")? })
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    fn get(&self, path: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.url(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.get(url).header("accept", "application/json")
    }
}

struct SearchResponse {
    status: StatusCode,
    text: String,
}

impl SearchResponse {
    async fn to(request: RequestBuilder) -> Result<Self, SearchError> {
        let response = request.send().await.map_err(|cause| SearchError::Failed(explain(cause)))?;
        let status = response.status();
        let (bytes, _) = body(response).await.map_err(SearchError::Failed)?;
        Ok(Self { status, text: String::from_utf8_lossy(&bytes).into_owned() })
    }

    fn successful(self) -> Result<String, SearchError> {
        let status = format!("HTTP {}", self.status);
        match self.status.as_u16() {
            200..300 => Ok(self.text),
            403 | 418 | 429 => Err(SearchError::Blocked(status)),
            _ => Err(SearchError::Failed(status)),
        }
    }

    fn json(self) -> Result<Value, SearchError> {
        serde_json::from_str(&self.successful()?)
            .map_err(|_| SearchError::Failed("its reply is not JSON".into()))
    }
}

/// The items of what may be an array.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
