//! Finds the daemon that the `docker` command would talk to.
//!
//! `bollard` reads only `DOCKER_HOST`, while Docker Desktop, Colima and
//! rootless Docker announce themselves as contexts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Env;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";

/// A daemon that is starting or asleep accepts a connection and says nothing.
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// What `bollard` allows a request on its other kinds of connection.
const REQUEST_SECONDS: u64 = 120;

pub struct DockerDaemon {
    api: bollard::Docker,
    host: String,
}

impl DockerDaemon {
    pub async fn connect(env: &Env) -> Result<Self> {
        let DaemonAddress { host, certificates } = DaemonAddress::chosen(env)?;
        let silent = format!("no Docker daemon answers at {host}");
        let api = match certificates {
            Some(folder) => {
                let [key, cert, ca] =
                    ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                let version = bollard::API_DEFAULT_VERSION;
                bollard::Docker::connect_with_ssl(&host, &key, &cert, &ca, REQUEST_SECONDS, version)
            }
            None => bollard::Docker::connect_with_host(&host),
        };
        let api = api.or_input(&silent)?;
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

#[derive(Debug, PartialEq)]
struct DaemonAddress {
    host: String,
    /// A context's own. With none, `bollard` obeys `DOCKER_TLS_VERIFY` and `DOCKER_CERT_PATH`.
    certificates: Option<PathBuf>,
}

impl DaemonAddress {
    fn at(host: impl Into<String>) -> Self {
        Self { host: host.into(), certificates: None }
    }

    fn chosen(env: &Env) -> Result<Self> {
        if let Some(host) = env.shell("DOCKER_HOST") {
            return Ok(Self::at(host));
        }
        let config = env.shell("DOCKER_CONFIG").map(PathBuf::from);
        match config.or_else(|| Some(Path::new(&env.shell("HOME")?).join(".docker"))) {
            Some(config) => Self::of_context(&config, env.shell("DOCKER_CONTEXT")),
            None => Ok(Self::at(DEFAULT_HOST)),
        }
    }

    /// That of the `chosen` context, or else of the current one.
    fn of_context(config: &Path, chosen: Option<String>) -> Result<Self> {
        let name = chosen.or_else(|| text_at(&config.join("config.json"), "/currentContext"));
        let Some(name) = name.filter(|name| !matches!(name.as_str(), "" | "default")) else {
            return Ok(Self::at(DEFAULT_HOST));
        };
        let id = hex::encode(Sha256::digest(&name));
        let meta = config.join(format!("contexts/meta/{id}/meta.json"));
        let host = text_at(&meta, "/Endpoints/docker/Host").ok_or_else(|| {
            Error::Input(format!("the Docker context \"{name}\" is not in {}", config.display()))
        })?;
        let certificates = config.join(format!("contexts/tls/{id}/docker"));
        Ok(Self { host, certificates: certificates.is_dir().then_some(certificates) })
    }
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
        let host =
            |chosen: Option<&str>| DaemonAddress::of_context(config, chosen.map(String::from));
        assert_eq!(host(None), Ok(DaemonAddress::at(DEFAULT_HOST)));

        let folder = config.join("contexts/meta").join(hex::encode(Sha256::digest("vm")));
        fs::create_dir_all(&folder).unwrap();
        let meta = r#"{"Endpoints": {"docker": {"Host": "unix:///vm.sock"}}}"#;
        fs::write(folder.join("meta.json"), meta).unwrap();
        fs::write(config.join("config.json"), r#"{"currentContext": "vm"}"#).unwrap();

        assert_eq!(host(None), Ok(DaemonAddress::at("unix:///vm.sock")));
        assert_eq!(host(Some("default")), Ok(DaemonAddress::at(DEFAULT_HOST)));
        assert!(matches!(host(Some("absent")), Err(Error::Input(_))));

        let tls = config.join("contexts/tls").join(folder.file_name().unwrap()).join("docker");
        fs::create_dir_all(&tls).unwrap();
        assert_eq!(host(None).unwrap().certificates, Some(tls));
    }
}
