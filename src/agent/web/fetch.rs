//! Gets one page, past the guard at every hop, and makes text of it.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use super::guard::AddressGuard;
use super::http::{body, client, explain};
use super::markdown;
use crate::error::Result;

const MAX_REDIRECTS: usize = 8;

/// How far into a body its encoding is declared, and its kind shows.
const HEAD_BYTES: usize = 2_048;

static CHARSET: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i-u)charset\s*=\s*["']?([\w-]+)"#).ok());

pub struct FetchedPage {
    /// Where the last redirect led.
    pub url: Url,
    pub title: String,
    pub text: String,
}

pub async fn get(guard: &AddressGuard, address: &str) -> Result<FetchedPage, String> {
    let mut url = Url::parse(address.trim()).map_err(|cause| {
        format!("it is not an address ({cause}). Start it with https://, or use `read` for a file")
    })?;
    for _ in 0..=MAX_REDIRECTS {
        let response = request(guard, &url).await?;
        let location = response.headers().get(LOCATION).map(|header| header.as_bytes());
        match location.filter(|_| response.status().is_redirection()) {
            Some(next) => {
                url = url
                    .join(&String::from_utf8_lossy(next))
                    .map_err(|cause| format!("it redirects to a bad address ({cause})"))?;
            }
            None => return read(url, response).await,
        }
    }
    Err(format!("it redirects more than {MAX_REDIRECTS} times"))
}

async fn request(guard: &AddressGuard, url: &Url) -> Result<Response, String> {
    let place = url.host().zip(url.port_or_known_default());
    let Some((host, port)) = place.filter(|_| matches!(url.scheme(), "http" | "https")) else {
        return Err(format!("only http and https can be fetched, and not {}:", url.scheme()));
    };
    let host = host.to_owned();
    let addresses = guard.admit(&host, port).await?;
    let client = client().resolve_to_addrs(&host.to_string(), &addresses);
    let client = if guard.is_allowed(&host, port) { client.no_proxy() } else { client };
    let request = client.build().map_err(explain)?.get(url.clone());
    request.header(ACCEPT, "text/html, text/*;q=0.9, */*;q=0.5").send().await.map_err(explain)
}

async fn read(url: Url, response: Response) -> Result<FetchedPage, String> {
    if !response.status().is_success() {
        return Err(format!("the server answered HTTP {}", response.status()));
    }
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or_default().to_lowercase();
    let is_text = ["text/", "json", "xml", "javascript", "yaml", "toml", "octet-stream"];
    if !kind.is_empty() && !is_text.iter().any(|part| kind.contains(part)) {
        return Err(format!("it is {kind}, which cannot be read as text"));
    }
    let (bytes, is_cut) = body(response).await?;
    // Parsing megabytes must not stall the clocks of running tasks.
    let converted = tokio::task::spawn_blocking(move || convert(url, &kind, &bytes)).await;
    let mut document = converted.map_err(|_| "the page could not be parsed")??;
    if is_cut {
        document.text += "\n[The page is too large, and ends here.]";
    }
    Ok(document)
}

fn convert(url: Url, kind: &str, bytes: &[u8]) -> Result<FetchedPage, String> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let is_html = kind.contains("html") || kind.is_empty() && head.trim_ascii().starts_with(b"<");
    let encoding = declared(kind.as_bytes()).or(declared(head).filter(|_| is_html));
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(bytes);
    if text.chars().take(HEAD_BYTES).any(|c| c == '\0') {
        return Err("it is a binary file, which cannot be read as text".into());
    }
    let (title, text) =
        if is_html { markdown::of_html(&text, &url) } else { (String::new(), text.into_owned()) };
    Ok(FetchedPage { url, title, text })
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label(&CHARSET.as_ref()?.captures(bytes)?[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: &str, bytes: &[u8]) -> Result<String, String> {
        convert(Url::parse("https://a.example").unwrap(), kind, bytes).map(|document| document.text)
    }

    #[test]
    fn the_encoding_comes_from_the_header_or_the_page() {
        assert_eq!(text("text/plain; charset=latin1", b"caf\xe9").unwrap(), "café");
        assert_eq!(text("", b"<meta charset='shift_jis'><p>\x93\xfa\x96\x7b").unwrap(), "日本");
        assert!(text("application/octet-stream", b"\x7fELF\0\0").unwrap_err().contains("binary"));
    }
}
