//! The tools that open, use, read, check and picture a page.

use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};
use url::Url;

use super::addresses::GivenAddresses;
use super::app::{self, EvaluateApp};
use super::path::WorkspacePath;
use super::site::workspace_site;
use super::tool::{ToolError, parse_arguments, tool_spec};
use super::web::{WebSource, WebTools, WebVisit, as_data};
use crate::agent::browser::{
    Browser, BrowserError, LocalSite, PageStep, PageView, Screenshot, Viewport,
};
use crate::agent::workspace::Workspace;
use crate::error::Result;
use crate::model::{ToolCall, ToolSpec};
use crate::text;

const OPEN: &str = "browser_open";
const ACT: &str = "browser_act";
const READ: &str = "browser_read";
const ASSERT: &str = "browser_assert";
const SCREENSHOT: &str = "browser_screenshot";

const SHOWN_BYTES: usize = 6_000;

/// For text that a script has yet to write.
const ASSERT_TIMEOUT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(200);

#[derive(Deserialize, JsonSchema)]
struct OpenPage {
    /// A file in your folder, such as index.html, or an http(s) address.
    #[serde(alias = "path")]
    url: String,
    /// The window's width in pixels: 1280 by default; 375 for a phone.
    width: Option<u32>,
    /// Its height: 800 by default.
    height: Option<u32>,
    /// The folder that a file's links from `/` start at. By default, your own.
    root: Option<String>,
}

/// One flat object, as not every provider takes a choice of schemas.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
struct ActOnPage {
    #[schemars(extend("enum" = ["click", "type", "select", "press", "wait", "reload"]))]
    action: String,
    /// An element: its number from `browser_read`, such as [3]; its name there; or a CSS selector.
    target: Option<String>,
    /// What to type in place of the field's text, the option to select, or the text to wait for.
    text: Option<String>,
    /// The key to press, such as Enter, Shift+Tab or a.
    key: Option<String>,
    /// How long to wait: 5 by default, 30 at most.
    seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadPage {
    /// A page to open first.
    url: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct AssertOnPage {
    /// Case and white space are ignored.
    text: String,
    /// A CSS selector, to look only in part of the page.
    selector: Option<String>,
    /// Set this to check that the text is not visible.
    #[serde(default)]
    absent: bool,
    /// A page to open first, 1280 pixels wide. Without it, the open page keeps its width.
    url: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct TakeScreenshot {
    /// Where to save it in your folder. By default, screenshot.png.
    path: Option<String>,
    /// A page to open first, 1280 pixels wide. Without it, the open page keeps its width.
    url: Option<String>,
}

pub(super) struct BrowserTools<'a> {
    pub browser: &'a Browser,
    pub workspace: &'a Workspace,
    pub web: Option<WebTools<'a>>,
    pub policy: GivenAddresses<'a>,
}

impl From<BrowserError> for ToolError {
    fn from(trouble: BrowserError) -> Self {
        Self::new(match trouble {
            BrowserError::NoPage => format!("{trouble}. Call `{OPEN}` first."),
            BrowserError::Missing | BrowserError::NoStart(_) => {
                format!("{trouble}. Go on, and say that you could not check in a browser.")
            }
            _ => format!("{trouble}."),
        })
    }
}

impl BrowserTools<'_> {
    pub(super) fn specs() -> [ToolSpec; 6] {
        [
            tool_spec::<OpenPage>(
                OPEN,
                "Open a page in Chromium. Gives its visible text, its console errors, and whether it overflows the window. Files in your folder need no server.",
            ),
            tool_spec::<ReadPage>(
                READ,
                "Give the open page's accessibility tree, in which what can be used has a number, and what is new in its console.",
            ),
            tool_spec::<ActOnPage>(
                ACT,
                "Use the open page as a visitor would, and give it as `browser_read` does. Dialogs are accepted.",
            ),
            tool_spec::<AssertOnPage>(ASSERT, "Check that some text is visible on the open page."),
            tool_spec::<TakeScreenshot>(
                SCREENSHOT,
                "Save all of the open page as a PNG, for the user. You cannot see it.",
            ),
            tool_spec::<EvaluateApp>(app::NAME, app::DESCRIPTION),
        ]
    }

    pub(super) fn has(name: &str) -> bool {
        [OPEN, READ, ACT, ASSERT, SCREENSHOT, app::NAME].contains(&name)
    }

    pub(super) async fn run(&self, call: &ToolCall, room: usize) -> Result<String, ToolError> {
        match call.name.as_str() {
            OPEN => Ok(describe(&self.open(parse_arguments(call)?).await?, room)),
            READ => {
                self.open_if_named(parse_arguments::<ReadPage>(call)?.url).await?;
                self.read(room).await
            }
            ACT => {
                self.act(parse_arguments(call)?).await?;
                self.read(room).await
            }
            ASSERT => self.assert(parse_arguments(call)?).await,
            SCREENSHOT => self.shoot(parse_arguments(call)?).await,
            _ => {
                parse_arguments::<EvaluateApp>(call)?.run(self.workspace, self.browser, room).await
            }
        }
    }

    async fn open(
        &self,
        OpenPage { url, width, height, root }: OpenPage,
    ) -> Result<PageView, ToolError> {
        let viewport = Viewport::sized(width, height);
        let path = match Url::parse(&url) {
            Ok(remote) if matches!(remote.scheme(), "http" | "https") => {
                return self.open_remote(&remote, viewport).await;
            }
            Ok(file) if file.scheme() == "file" => format!("/{}", LocalSite::path(&file)),
            Ok(_) => {
                return Err(ToolError::new(
                    "give a file in your folder, or start with http:// or https://.",
                ));
            }
            Err(_) => url,
        };
        let (path, rest) = path.split_at(path.find(['?', '#']).unwrap_or(path.len()));
        let root = WorkspacePath::find(self.workspace, &root.unwrap_or_default())?.shown;
        let page = WorkspacePath::find(self.workspace, path)?.shown;
        let within = Path::new(&page).strip_prefix(&root).map(Path::to_string_lossy);
        let within = within.map_err(|_| ToolError::new(format!("{page} is not inside {root}.")))?;
        let site = workspace_site(self.workspace, &root);
        if site.get(&within).is_none() {
            return Err(ToolError::new(format!(
                "there is no page at {path}. Use `list` to see your files."
            )));
        }
        Ok(self.browser.open(&(LocalSite::address(&within) + rest), Some(site), viewport).await?)
    }

    async fn open_remote(&self, url: &Url, viewport: Viewport) -> Result<PageView, ToolError> {
        self.policy.admit(url, self.browser.is_own(url)).await?;
        let tell = |visit| self.web.map_or(Ok(()), |web| web.tell(visit));
        tell(WebVisit::Asking { tool: OPEN, target: url.as_str() })?;
        let view = self.browser.open(url.as_str(), None, viewport).await?;
        let source = WebSource { title: text::headline(&view.title, 200), url: view.url.clone() };
        tell(WebVisit::Read(source)).map(|()| view)
    }

    async fn open_if_named(&self, url: Option<String>) -> Result<(), ToolError> {
        let Some(url) = url else { return Ok(()) };
        self.open(OpenPage { url, width: None, height: None, root: None }).await.map(drop)
    }

    async fn read(&self, room: usize) -> Result<String, ToolError> {
        Ok(as_data("the page", &text::shorten(&self.browser.outline().await?.to_string(), room)))
    }

    async fn act(&self, asked: ActOnPage) -> Result<(), ToolError> {
        let mut fields = json!(asked);
        fields.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
        let step = PageStep::deserialize(fields)
            .map_err(|cause| ToolError::new(format!("bad arguments: {cause}.")))?;
        if step.enters_text() && self.browser.shows_a_stranger().await {
            self.policy.admit_typing(&step).await?;
        }
        Ok(self.browser.take(&step).await?)
    }

    async fn assert(&self, asked: AssertOnPage) -> Result<String, ToolError> {
        let plain = |text: &str| text::squeeze(text).to_lowercase();
        let (wanted, selector) = (plain(&asked.text), asked.selector.as_deref().unwrap_or(":root"));
        if wanted.is_empty() {
            return Err(ToolError::new("`text` is empty, so there is nothing to check."));
        }
        self.open_if_named(asked.url).await?;
        let within =
            asked.selector.as_ref().map(|selector| format!(" in `{selector}`")).unwrap_or_default();
        let deadline = Instant::now() + ASSERT_TIMEOUT;
        loop {
            let view = self.browser.view(selector).await?;
            let is_visible = view.text.as_ref().is_some_and(|text| plain(text).contains(&wanted));
            let not = if is_visible { "" } else { "not " };
            let finding = format!("{:?} is {not}visible{within}", asked.text);
            match view.text {
                Some(_) if is_visible != asked.absent => return Ok(format!("Passed: {finding}.")),
                _ if Instant::now() < deadline => sleep(POLL).await,
                Some(text) => {
                    let shown = as_data("the page", &text::shorten(text.trim(), SHOWN_BYTES / 4));
                    return Err(ToolError::new(format!("failed: {finding}.\n{shown}")));
                }
                None => {
                    return Err(ToolError::new(format!("failed: nothing matches `{selector}`.")));
                }
            }
        }
    }

    async fn shoot(
        &self,
        TakeScreenshot { path, url }: TakeScreenshot,
    ) -> Result<String, ToolError> {
        let path = path.unwrap_or("screenshot.png".to_owned());
        if !path.to_lowercase().ends_with(".png") {
            return Err(ToolError::new("the path must end in .png."));
        }
        let place = WorkspacePath::find(self.workspace, &path)?;
        self.open_if_named(url).await?;
        let Screenshot { png, width, height, is_cut } = self.browser.screenshot().await?;
        place.replace(png)?;
        let cut = if is_cut { " The page is larger, and was cut off there." } else { "" };
        Ok(format!("Saved {path}, {width} by {height} pixels.{cut}"))
    }
}

fn describe(view: &PageView, room: usize) -> String {
    let mut facts = vec![format!("Opened, with HTTP status {}.", view.status)];
    facts.extend((!view.is_loaded).then(|| "It is still loading.".to_owned()));
    facts.push(match view.overflow {
        0 => format!("It fits the window, which is {} pixels wide.", view.window),
        pixels => format!("It is {pixels} pixels wider than the window of {}.", view.window),
    });
    facts.push(format!("{} in the console.", text::count(view.problems.len(), "error")));
    let errors: String =
        view.problems.iter().map(|problem| format!("Error: {problem}\n")).collect();
    let text = text::shorten(view.text.as_deref().unwrap_or_default().trim(), SHOWN_BYTES);
    let content = format!("Title: {}\n{errors}\n{text}", text::headline(&view.title, 200));
    let source = view.url.replace(LocalSite::origin(), "./");
    format!("{}\n{}", facts.join(" "), as_data(&source, &text::shorten(&content, room)))
}
