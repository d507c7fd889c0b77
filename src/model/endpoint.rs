//! A provider's address, and the key that may go there.

use std::net::IpAddr;

use reqwest::Url;

use super::config::ModelConfig;
use super::provider::{Provider, is_same_server};
use crate::error::{Error, Result};
use crate::runtime::{Env, redact};
use crate::types::ServiceAddress;

const OLLAMA_PORT: u16 = 11434;

/// Where a provider is, and how to be let in. Not `Debug`: it holds the key.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub provider: Provider,
    base: Url,
    /// The variable whose key this address may have.
    key_variable: Option<String>,
    pub(super) key: Option<String>,
    pub(super) headers: Vec<(&'static str, String)>,
}

impl Endpoint {
    /// At the provider's own address, or the one in the user's variables.
    pub fn usual(provider: Provider, env: &Env) -> Result<Self> {
        Self::new(provider, &ModelConfig::default(), env)
    }

    /// A domain file may come from anyone, so its `base_url` gets the provider's key only where that
    /// is the provider's own address, or the one in the user's variables.
    pub fn new(provider: Provider, config: &ModelConfig, env: &Env) -> Result<Self> {
        let from_env = env.get(&provider.variable("BASE_URL")).or_else(|| {
            env.get("OLLAMA_HOST")
                .filter(|_| provider == Provider::Ollama)
                .map(|host| ollama_url(&host))
        });
        let written =
            config.base_url.as_deref().or(from_env.as_deref()).unwrap_or(provider.default_url());
        let parsed = Url::parse(written.trim().trim_end_matches('/')).ok();
        let mut base =
            parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::Input(format!(
                    "`{written}` is not an address; write `base_url` or {} as http://HOST:PORT/v1",
                    provider.variable("BASE_URL")
                ))
            })?;
        // These two providers document their addresses without the version.
        if matches!(provider, Provider::Anthropic | Provider::Ollama)
            && !base.path().ends_with("/v1")
        {
            base.set_path(&format!("{}/v1", base.path().trim_end_matches('/')));
        }
        let headers = provider.header_variables().iter();
        let headers = headers.filter_map(|&(header, name)| Some((header, env.get(name)?)));
        let is_trusted = provider.owns(base.as_str())
            || from_env.is_some_and(|own| is_same_server(&own, base.as_str()));
        let key_variable =
            config.api_key_env.clone().or(is_trusted.then(|| provider.variable("API_KEY")));
        let key = key_variable.as_ref().and_then(|name| env.get(name));
        if let (Some(name), None) = (&config.api_key_env, &key) {
            return Err(Error::Input(format!(
                "api_key_env names {name}, which is not set; set it in the shell or in ./.env"
            )));
        }
        redact::learn(key.as_deref().into_iter().chain(base.password()));
        Ok(Self {
            provider,
            base,
            key_variable,
            key,
            headers: headers.filter(|_| is_trusted).collect(),
        })
    }

    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// The address without the credentials that its user part or query may hold.
    pub fn address(&self) -> String {
        format!("{}{}", self.base.origin().ascii_serialization(), self.base.path())
    }

    pub fn server(&self) -> Option<ServiceAddress> {
        ServiceAddress::of_url(&self.base)
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    pub fn is_local(&self) -> bool {
        self.provider.runs_models_locally() || self.is_loopback()
    }

    pub(super) fn is_official(&self) -> bool {
        self.provider.owns(self.base.as_str())
    }

    /// Whether OpenAI's own service is behind it, directly or through Azure.
    pub(super) fn is_openai(&self) -> bool {
        let is_azure = self.base.host_str().is_some_and(|host| host.ends_with(".openai.azure.com"));
        self.provider == Provider::OpenAi && (self.is_official() || is_azure)
    }

    pub fn key_variable(&self) -> Option<&str> {
        self.key_variable.as_deref()
    }

    /// What to do when the server will not let us in.
    pub(super) fn key_advice(&self) -> String {
        match self.key_variable() {
            Some(name) => format!("check {name}"),
            None => "no key goes to a `base_url` unless `api_key_env`, beside it, names the variable that holds one".into(),
        }
    }

    pub fn require_key(&self, purpose: &str) -> Result<()> {
        if self.key.is_some() || self.is_local() || !self.is_official() {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{purpose} needs a key; set {} in the shell or in ./.env",
            self.provider.variable("API_KEY")
        )))
    }
}

/// `OLLAMA_HOST` may leave out the scheme and the port.
fn ollama_url(host: &str) -> String {
    match (host.contains("://"), host.contains(':')) {
        (true, _) => host.to_owned(),
        (false, true) => format!("http://{host}"),
        (false, false) => format!("http://{host}:{OLLAMA_PORT}"),
    }
}
