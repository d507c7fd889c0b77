//! The web, as an agent may use it: searches, and pages as text.
//!
//! Every failure here is a sentence for the agent, which can go on without the page.

mod fetch;
mod guard;
mod markdown;
mod search;

use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder, Response, redirect};

pub use self::fetch::Document;
pub use self::guard::{AllowedHost, Guard, Reach};
pub use self::markdown::select;
use self::search::Engines;
pub use self::search::{Found, Hit};
use crate::env::Env;
use crate::error::{Result, with_causes};

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_BODY: usize = 5 << 20;

pub struct Web {
    guard: Guard,
    engines: Engines,
    /// A long page is read in parts, which must all come from one copy.
    last_read: Mutex<Option<(String, Arc<Document>)>>,
}

impl Web {
    pub fn new(guard: Guard, env: &Env) -> Result<Self> {
        Ok(Self { guard, engines: Engines::configured(env)?, last_read: Mutex::default() })
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    pub async fn search(&self, query: &str) -> Found {
        self.engines.search(query).await
    }

    pub async fn fetch(&self, address: &str) -> Result<Arc<Document>, String> {
        let document = Arc::new(fetch::get(&self.guard, address).await?);
        *self.last_read.lock() = Some((address.to_owned(), Arc::clone(&document)));
        Ok(document)
    }

    /// The copy that the last fetch made, if it was of this address.
    pub fn recall(&self, address: &str) -> Option<Arc<Document>> {
        self.last_read.lock().clone().filter(|(read, _)| read == address).map(|(_, copy)| copy)
    }
}

/// It follows no redirect: each hop must pass the guard, and no key may follow one.
fn client() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!(
            "Mozilla/5.0 (compatible; metaharness/",
            env!("CARGO_PKG_VERSION"),
            ")"
        ))
        .timeout(TIMEOUT)
        .redirect(redirect::Policy::none())
}

/// The start of the body, and whether there was more.
async fn body(response: Response) -> Result<(Vec<u8>, bool), String> {
    let (mut bytes, mut chunks) = (Vec::new(), response.bytes_stream());
    while let Some(chunk) = chunks.try_next().await.map_err(explain)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_BODY {
            bytes.truncate(LARGEST_BODY);
            return Ok((bytes, true));
        }
    }
    Ok((bytes, false))
}

fn explain(error: reqwest::Error) -> String {
    match error.is_timeout() {
        true => format!("no reply within {TIMEOUT:?}"),
        false => with_causes(&error.without_url()),
    }
}
