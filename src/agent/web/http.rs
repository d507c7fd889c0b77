//! The HTTP client that searching and fetching share.

use std::time::Duration;

use futures::TryStreamExt;
use reqwest::{Client, ClientBuilder, Response, redirect};

use crate::error::{Result, with_causes};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_SIZE: usize = 5 << 20;

/// It follows no redirect: each hop must pass the guard, and no key may follow one.
pub fn client() -> ClientBuilder {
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
pub async fn body(response: Response) -> Result<(Vec<u8>, bool), String> {
    let (mut bytes, mut chunks) = (Vec::new(), response.bytes_stream());
    while let Some(chunk) = chunks.try_next().await.map_err(explain)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_BODY_SIZE {
            bytes.truncate(MAX_BODY_SIZE);
            return Ok((bytes, true));
        }
    }
    Ok((bytes, false))
}

pub fn explain(error: reqwest::Error) -> String {
    match error.is_timeout() {
        true => format!("no reply within {TIMEOUT:?}"),
        false => with_causes(&error.without_url()),
    }
}
