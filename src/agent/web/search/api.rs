//! SearXNG and Brave, which answer in JSON.

use std::time::Duration;

use scraper::Html;
use serde_json::Value;

use super::{SearchError, SearchHit, SearchResponse, SearchService, items};
use crate::agent::web::markdown::words;
use crate::error::Result;

/// Brave takes one request a second, and proposers search side by side.
const BRAVE_INTERVAL: Duration = Duration::from_secs(1);
const BRAVE_RETRIES: usize = 4;

pub async fn searxng(service: &SearchService, query: &str) -> Result<Vec<SearchHit>, SearchError> {
    let reply =
        SearchResponse::to(service.get("search", &[("q", query), ("format", "json")])).await?;
    if reply.status == 403 {
        let why = "HTTP 403: the user must add `json` to `search.formats` in its settings";
        return Err(SearchError::Failed(why.into()));
    }
    let reply = reply.json()?;
    let hits = hits(&reply["results"], "content");
    match items(&reply["unresponsive_engines"]).count() {
        silent @ 1.. if hits.is_empty() => {
            Err(SearchError::Blocked(format!("{silent} of the engines behind it did not answer")))
        }
        _ => Ok(hits),
    }
}

pub async fn brave(
    service: &SearchService,
    key: &str,
    query: &str,
) -> Result<Vec<SearchHit>, SearchError> {
    let ask = || {
        SearchResponse::to(
            service.get("res/v1/web/search", &[("q", query)]).header("x-subscription-token", key),
        )
    };
    let mut reply = ask().await?;
    for _ in 0..BRAVE_RETRIES {
        if reply.status != 429 {
            break;
        }
        tokio::time::sleep(BRAVE_INTERVAL.mul_f64(1.0 + fastrand::f64())).await;
        reply = ask().await?;
    }
    if matches!(reply.status.as_u16(), 401 | 422) {
        let why = format!("HTTP {}: the user should check BRAVE_API_KEY", reply.status);
        return Err(SearchError::Failed(why));
    }
    Ok(hits(&reply.json()?["web"]["results"], "description"))
}

fn hits(results: &Value, snippet: &str) -> Vec<SearchHit> {
    // Matching words come wrapped in tags.
    let plain = |html: &Value| {
        words(Html::parse_fragment(html.as_str().unwrap_or_default()).root_element())
    };
    let hit = |result: &Value| {
        let url = result["url"].as_str()?.to_owned();
        Some(SearchHit { title: plain(&result["title"]), url, snippet: plain(&result[snippet]) })
    };
    items(results).filter_map(hit).collect()
}
