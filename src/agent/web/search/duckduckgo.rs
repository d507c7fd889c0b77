//! DuckDuckGo's plain HTML page, which needs no key.

use scraper::{ElementRef, Html};
use url::{Url, form_urlencoded};

use super::{SearchError, SearchHit, SearchResponse, SearchService};
use crate::agent::web::markdown::{select, words};
use crate::error::Result;

pub async fn search(service: &SearchService, query: &str) -> Result<Vec<SearchHit>, SearchError> {
    // A word that starts with `!` would redirect to another site.
    let query: Vec<_> = query.split_whitespace().map(|word| word.trim_start_matches('!')).collect();
    let form =
        form_urlencoded::Serializer::new(String::new()).append_pair("q", &query.join(" ")).finish();
    let post = service.client.post(service.url("html/"));
    let post = post.header("content-type", "application/x-www-form-urlencoded").body(form);
    let reply = SearchResponse::to(post).await?;
    let is_held_up = reply.status == 202;
    read(&reply.successful()?, is_held_up)
}

/// It goes by elements, not by words: the page echoes the query.
fn read(html: &str, is_held_up: bool) -> Result<Vec<SearchHit>, SearchError> {
    let page = Html::parse_document(html);
    let has = |selector| !select(page.root_element(), selector).is_empty();
    let results =
        select(page.root_element(), ".result:not(.result--ad), .web-result:not(.result--ad)");
    let hits: Vec<_> = results.into_iter().filter_map(hit).collect();
    if !hits.is_empty() {
        Ok(hits)
    } else if is_held_up || has("#challenge-form, [class*='anomaly-modal']") {
        Err(SearchError::Blocked("it sent a challenge page".into()))
    } else if has("#links, .no-results, .result--no-result") {
        Ok(hits)
    } else {
        Err(SearchError::Failed("its reply is not a page of results".into()))
    }
}

fn hit(result: ElementRef<'_>) -> Option<SearchHit> {
    let link = *select(result, "a.result__a, h2 a").first()?;
    let url = Url::parse("https://duckduckgo.com").ok()?.join(link.attr("href")?).ok()?;
    let unwrapped = url.query_pairs().find(|(name, _)| name == "uddg");
    Some(SearchHit {
        title: words(link),
        url: unwrapped.map_or(url.to_string(), |(_, target)| target.into_owned()),
        snippet: select(result, ".result__snippet").pop().map(words).unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adverts_are_dropped_and_links_unwrapped() {
        let html = r#"<div id="links">
            <div class="result result--ad"><h2><a href="https://ad.example">Buy</a></h2></div>
            <div class="result web-result">
              <h2><a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1&rut=9">A</a></h2>
              <a class="result__snippet">About <b>tides</b></a></div></div>"#;
        let [title, url, snippet] =
            ["A", "https://a.example/?x=1", "About tides"].map(String::from);
        assert_eq!(read(html, false), Ok(vec![SearchHit { title, url, snippet }]));
    }

    #[test]
    fn a_query_that_names_the_challenge_is_not_one() {
        let echoed = r#"<input value="challenge-form anomaly-modal"><div id="links"></div>"#;
        assert_eq!(read(echoed, false), Ok(Vec::new()));
        assert!(matches!(read("<form id='challenge-form'>", false), Err(SearchError::Blocked(_))));
        assert!(matches!(read("<p>Sign in to the Wi-Fi", false), Err(SearchError::Failed(_))));
    }
}
