//! How `metaharness try`, in an outside proposer's jail, reaches the search that waits for it.

use std::path::Path;
use std::time::Duration;

use cap_std::fs::Dir;
use serde::Serialize;
use serde_json::Value;

use crate::error::{Error, ErrorContext, Result};

pub const POLL: Duration = Duration::from_millis(100);

/// Two files in a proposer's folder. No link in it leads the host outside.
pub struct FileRpc(Dir);

impl FileRpc {
    pub const REQUEST: &str = ".try-request.json";
    pub const REPLY: &str = ".try-reply.json";
    const MAX_SIZE: u64 = 1 << 20;

    pub fn open(folder: &Path) -> Result<Self> {
        Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map(Self)
            .or_cannot("open", folder)
    }

    /// The proposer's side.
    pub async fn ask(&self, asked: &impl Serialize) -> Result<String> {
        self.take::<Result<String, String>>(Self::REPLY);
        self.put(Self::REQUEST, asked)?;
        for polls in 0.. {
            tokio::time::sleep(POLL).await;
            if let Some(reply) = self.take::<Result<String, String>>(Self::REPLY) {
                return reply.map_err(Error::Input);
            }
            if polls > 100 && self.take::<Value>(Self::REQUEST).is_some() {
                break;
            }
        }
        Err(Error::Input("no search answers in this folder; run `try` in a proposer's folder, while its search waits".into()))
    }

    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let (draft, bytes) =
            (format!("{name}.partial"), serde_json::to_vec(value).or_fault("cannot encode a try")?);
        // What stands there may be a pipe, which a write would wait on.
        let _ = self.0.remove_file(&draft);
        self.0
            .write(&draft, bytes)
            .and_then(|()| self.0.rename(&draft, &self.0, name))
            .or_cannot("write", Path::new(name))
    }

    pub fn take<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.0
            .symlink_metadata(name)
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() <= Self::MAX_SIZE)?;
        let bytes = self.0.read(name).ok()?;
        self.0.remove_file(name).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}
