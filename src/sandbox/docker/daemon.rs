//! Finds the daemon that the `docker` command would talk to.
//!
//! `bollard` reads only `DOCKER_HOST`, while Docker Desktop, Colima and
//! rootless Docker announce themselves as contexts.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::error::{Context, Error, Result};

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";

/// A daemon that is starting or asleep accepts a connection and says nothing.
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

pub struct Daemon {
    api: bollard::Docker,
    host: String,
}

impl Daemon {
    pub async fn connect() -> Result<Self> {
        let host = host()?;
        let silent = format!("no Docker daemon answers at {host}");
        let api = bollard::Docker::connect_with_host(&host).or_input(&silent)?;
        let answer = timeout(CONNECT_DEADLINE, api.negotiate_version()).await;
        let api = answer.or_input(&silent)?.map_err(|error| {
            // The outer layers only name the HTTP library.
            let mut cause: &dyn std::error::Error = &error;
            while let Some(deeper) = cause.source() {
                cause = deeper;
            }
            Error::Input(format!("{silent}: {cause}"))
        })?;
        Ok(Self { api, host })
    }

    pub fn api(&self) -> &bollard::Docker {
        &self.api
    }

    /// Whether a bind mount can be expected to name this machine's files.
    pub fn is_local(&self) -> bool {
        self.host.starts_with("unix://")
    }
}

fn host() -> Result<String> {
    if let Some(host) = variable("DOCKER_HOST") {
        return Ok(host);
    }
    let config = variable("DOCKER_CONFIG").map(PathBuf::from);
    match config.or_else(|| Some(env::home_dir()?.join(".docker"))) {
        Some(config) => context_host(&config, variable("DOCKER_CONTEXT")),
        None => Ok(DEFAULT_HOST.into()),
    }
}

/// The address of the `chosen` context, or else of the current one.
fn context_host(config: &Path, chosen: Option<String>) -> Result<String> {
    let name = chosen.or_else(|| text_at(&config.join("config.json"), "/currentContext"));
    let Some(name) = name.filter(|name| !matches!(name.as_str(), "" | "default")) else {
        return Ok(DEFAULT_HOST.into());
    };
    let folder = config.join("contexts/meta").join(hex::encode(Sha256::digest(&name)));
    text_at(&folder.join("meta.json"), "/Endpoints/docker/Host").ok_or_else(|| {
        Error::Input(format!("the Docker context \"{name}\" is not in {}", config.display()))
    })
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn text_at(file: &Path, pointer: &str) -> Option<String> {
    let json: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    json.pointer(pointer)?.as_str().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_context_wins_over_the_current_one() {
        let config = tempfile::tempdir().unwrap();
        let config = config.path();
        let host = |chosen: Option<&str>| context_host(config, chosen.map(String::from));
        assert_eq!(host(None), Ok(DEFAULT_HOST.into()));

        let folder = config.join("contexts/meta").join(hex::encode(Sha256::digest("vm")));
        fs::create_dir_all(&folder).unwrap();
        let meta = r#"{"Endpoints": {"docker": {"Host": "unix:///vm.sock"}}}"#;
        fs::write(folder.join("meta.json"), meta).unwrap();
        fs::write(config.join("config.json"), r#"{"currentContext": "vm"}"#).unwrap();

        assert_eq!(host(None), Ok("unix:///vm.sock".into()));
        assert_eq!(host(Some("default")), Ok(DEFAULT_HOST.into()));
        assert!(matches!(host(Some("absent")), Err(Error::Input(_))));
    }
}
