//! Serves a folder to a tab, from inside the DevTools protocol.
//!
//! As `file:` pages, modules and `fetch` would fail, and a frame could show any
//! file on the machine. On a port, the folder would be open to other users.

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

/// Random, so that no page from the web can name the folder's files.
static ORIGIN: LazyLock<String> =
    LazyLock::new(|| format!("http://{:032x}.localhost/", fastrand::u128(..)));

const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?').add(b'\\');

/// Gives the file at a path, or `None` if there is none that may be shown.
type SiteFiles = dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync;

#[derive(Clone)]
pub struct LocalSite(Arc<SiteFiles>);

impl LocalSite {
    pub fn new(files: impl Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self(Arc::new(files))
    }

    pub fn origin() -> &'static str {
        &ORIGIN
    }

    /// The address of a file.
    pub fn address(path: &str) -> String {
        format!("{}{}", Self::origin(), utf8_percent_encode(path, IN_PATH))
    }

    /// The path that an address on the site names.
    pub fn path(url: &Url) -> String {
        percent_decode_str(url.path()).decode_utf8_lossy().trim_start_matches('/').to_owned()
    }

    /// The file that a web server would give for `path`, with its own path.
    pub fn get(&self, path: &str) -> Option<(String, Vec<u8>)> {
        let index = format!("{}/index.html", path.trim_end_matches('/'));
        let paths = [path, index.trim_start_matches('/')];
        paths.into_iter().find_map(|path| Some((path.to_owned(), (self.0)(path)?)))
    }

    /// The parameters of `Fetch.fulfillRequest` that answer a paused request.
    pub(super) fn answer(site: Option<&Self>, paused: &Value) -> Value {
        let url = paused["request"]["url"].as_str().and_then(|url| Url::parse(url).ok());
        let found = url.and_then(|url| Some((site?.get(&Self::path(&url))?, url)));
        let header = |name, value: String| json!([{"name": name, "value": value}]);
        let (status, headers, body) = match found {
            None => (404, header("content-type", "text/plain".into()), b"Not found".into()),
            // A folder's page resolves its links against the slash.
            Some(((path, _), url)) if path != Self::path(&url) && !url.path().ends_with('/') => {
                (302, header("location", format!("{}/", url.path())), Vec::new())
            }
            Some(((path, bytes), _)) => {
                let kind = mime_guess::from_path(path).first_or_octet_stream();
                (200, header("content-type", kind.to_string()), bytes)
            }
        };
        json!({
            "requestId": paused["requestId"],
            "responseCode": status,
            "responseHeaders": headers,
            "body": BASE64_STANDARD.encode(body),
        })
    }
}
