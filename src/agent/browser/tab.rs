//! One open page, and what can be asked of it.

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::BrowserError;
use super::pipe::DevToolsPipe;
use crate::error::Result;

/// Beyond this many pixels a side, Chromium draws nothing.
const MAX_SIDE: f64 = 16_000.0;

#[derive(Debug, Clone, Copy)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: 1280, height: 800 }
    }
}

impl Viewport {
    /// The usual one, but for the sides that are given.
    pub fn sized(width: Option<u32>, height: Option<u32>) -> Self {
        let (usual, side) =
            (Self::default(), |asked: Option<u32>, usual| asked.unwrap_or(usual).clamp(200, 4_000));
        Self { width: side(width, usual.width), height: side(height, usual.height) }
    }
}

/// A page as a visitor sees it now.
#[derive(Debug, Deserialize)]
pub struct PageView {
    pub url: String,
    pub title: String,
    pub status: u16,
    /// `None` if no element matches the selector.
    pub text: Option<String>,
    /// The window's width in pixels.
    pub window: u32,
    /// The pixels by which the page is wider than its window.
    pub overflow: u32,
    pub is_loaded: bool,
    #[serde(skip)]
    pub problems: Vec<String>,
}

pub struct Screenshot {
    pub png: Vec<u8>,
    pub width: u32,
    pub height: u32,
    pub is_cut: bool,
}

#[derive(Debug, Deserialize)]
pub struct SyntaxError {
    pub line: u64,
    pub message: String,
}

pub struct Tab {
    pub pipe: DevToolsPipe,
    pub target: Value,
    pub is_own: bool,
    /// The elements that an outline has numbered, by the browser's ids for them.
    pub numbered: Mutex<Vec<u64>>,
}

impl Tab {
    pub async fn view(&self, selector: &str) -> Result<PageView, BrowserError> {
        self.run(include_str!("view.js"), selector).await
    }

    pub async fn screenshot(&self) -> Result<Screenshot, BrowserError> {
        let metrics = self.pipe.call("Page.getLayoutMetrics", json!({})).await?;
        let [width, height] = ["width", "height"]
            .map(|side| metrics["cssContentSize"][side].as_f64().unwrap_or(1.0).ceil());
        let is_cut = width.max(height) > MAX_SIDE;
        let (width, height) = (width.min(MAX_SIDE), height.min(MAX_SIDE));
        let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
        let params = json!({"format": "png", "captureBeyondViewport": true, "clip": clip});
        let shot = self.pipe.call("Page.captureScreenshot", params).await?;
        let png = shot["data"].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
        let png = png.ok_or_else(|| BrowserError::Refused("Chromium sent no picture".into()))?;
        Ok(Screenshot { png, width: width as u32, height: height as u32, is_cut })
    }

    /// Parses `source` and runs none of it. It may be a script or a module.
    pub async fn syntax_error(&self, source: &str) -> Result<Option<SyntaxError>, BrowserError> {
        let params = json!({"expression": source, "sourceURL": "", "persistScript": false});
        let compiled = self.pipe.call("Runtime.compileScript", params).await?;
        let Some(details) = compiled.get("exceptionDetails") else { return Ok(None) };
        let as_script = SyntaxError {
            line: details["lineNumber"].as_u64().unwrap_or(0) + 1,
            message: details["exception"]["description"].as_str().unwrap_or_default().to_owned(),
        };
        let as_module: Option<SyntaxError> = self.run(include_str!("module.js"), source).await?;
        let is_module = ["module", "'export'"].iter().any(|sign| as_script.message.contains(sign));
        Ok(as_module.map(|as_module| if is_module { as_module } else { as_script }))
    }

    /// Calls a function in the page. The argument goes as JSON, so it is never code.
    async fn run<T: DeserializeOwned>(
        &self,
        function: &str,
        argument: &str,
    ) -> Result<T, BrowserError> {
        let expression = format!("({function})({})", json!(argument));
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        returned(self.pipe.call("Runtime.evaluate", params).await?)
    }
}

/// What a script in the page returned, or else the first line of what it threw.
pub(super) fn returned<T: DeserializeOwned>(mut ran: Value) -> Result<T, BrowserError> {
    if let Some(thrown) = ran["exceptionDetails"]["exception"]["description"].as_str() {
        let line = thrown.lines().next().unwrap_or_default();
        return Err(BrowserError::Refused(line.trim_start_matches("Error: ").to_owned()));
    }
    serde_json::from_value(ran["result"]["value"].take())
        .map_err(|_| BrowserError::Refused("the page could not be read".into()))
}
