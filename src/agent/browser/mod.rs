//! The user's own Chromium, without a window, started when it is first needed.
//!
//! It shows one page at a time: from a [`LocalSite`], or from wherever its [`BrowserRoute`] leads.
//! A page is read as its `outline`, and used in `steps`.

mod launch;
mod monitor;
mod outline;
mod pipe;
mod proxy;
mod site;
mod steps;
mod tab;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use url::Url;

use self::launch::BrowserProcess;
use self::monitor::PageMonitor;
pub use self::outline::PageOutline;
use self::pipe::DevToolsPipe;
pub use self::proxy::{BrowserRoute, PageConnection};
pub use self::site::LocalSite;
pub use self::steps::PageStep;
pub use self::tab::{PageView, Screenshot, Viewport};
use self::tab::{SyntaxError, Tab};
use crate::error::Result;
use crate::runtime::Env;

/// A page that takes longer to load is looked at as it stands.
const LOAD_TIMEOUT: Duration = Duration::from_secs(20);

/// A page that polls is never idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);

/// Also the time that a loaded page's scripts get to start their requests.
const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum BrowserError {
    #[error(
        "no Chromium or Chrome was found; the user can install one, or set {}",
        launch::VARIABLE
    )]
    Missing,
    #[error("Chromium did not start: {0}")]
    NoStart(String),
    #[error("Chromium crashed, and will be started again for the next page")]
    Gone,
    #[error("the page stopped answering, as when a script never ends, and was closed")]
    Stuck,
    #[error("no page is open")]
    NoPage,
    #[error("{0}")]
    Refused(String),
}

pub struct Browser {
    program: Option<PathBuf>,
    env: Env,
    route: Arc<dyn BrowserRoute>,
    /// For the workspace's pages, and those of the hosts that the user allows.
    own_route: Arc<dyn BrowserRoute>,
    running: tokio::sync::Mutex<Option<Chromium>>,
}

impl Browser {
    pub fn new(route: Arc<dyn BrowserRoute>, own_route: Arc<dyn BrowserRoute>, env: &Env) -> Self {
        Self {
            program: launch::find(env),
            env: env.clone(),
            route,
            own_route,
            running: None.into(),
        }
    }

    pub fn is_own(&self, url: &Url) -> bool {
        self.route.is_own(url)
    }

    /// Whether the open page is a stranger's, who would get what is typed into it.
    pub async fn shows_a_stranger(&self) -> bool {
        let running = self.running.lock().await;
        running.as_ref().and_then(|chromium| chromium.tab.as_ref()).is_some_and(|tab| !tab.is_own)
    }

    /// Loads a page in place of the open one. With a `site`, it may be one of that site's.
    pub async fn open(
        &self,
        address: &str,
        site: Option<LocalSite>,
        viewport: Viewport,
    ) -> Result<PageView, BrowserError> {
        let is_own = site.is_some() || address.parse().is_ok_and(|url| self.is_own(&url));
        self.with(async |chromium| {
            chromium.replace_tab(is_own, site, viewport).await?;
            let loaded = chromium.load(address).await;
            if loaded.is_err() {
                chromium.close_tab();
            }
            loaded
        })
        .await
    }

    /// The open page, with the text of the elements that match a CSS selector.
    pub async fn view(&self, selector: &str) -> Result<PageView, BrowserError> {
        self.with(async |chromium| chromium.view(selector).await).await
    }

    /// On the open page. It returns once the page has done what the step set off.
    pub async fn take(&self, step: &PageStep) -> Result<(), BrowserError> {
        self.with(async |chromium| {
            chromium.tab()?.take(step).await?;
            chromium.settled().await.map(drop)
        })
        .await
    }

    /// The open page's accessibility tree, and what its console has said since the last outline.
    pub async fn outline(&self) -> Result<PageOutline, BrowserError> {
        self.with(async |chromium| {
            let (PageView { url, .. }, tree) =
                (chromium.view(":root").await?, chromium.tab()?.tree().await?);
            let (url, console) =
                (url.replace(LocalSite::origin(), "./"), chromium.watch.lock().take_console());
            Ok(PageOutline { url, tree, console })
        })
        .await
    }

    pub async fn screenshot(&self) -> Result<Screenshot, BrowserError> {
        self.with(async |chromium| chromium.tab()?.screenshot().await).await
    }

    /// The first error in each source, if it has one. It closes the open page.
    pub async fn syntax_errors(
        &self,
        sources: &[&str],
    ) -> Result<Vec<Option<SyntaxError>>, BrowserError> {
        self.with(async |chromium| {
            chromium.replace_tab(true, None, Viewport::default()).await?;
            let mut errors = Vec::new();
            for source in sources {
                errors.push(chromium.tab()?.syntax_error(source).await?);
            }
            chromium.close_tab();
            Ok(errors)
        })
        .await
    }

    /// Chromium is kept only if `work` ends with it in a known state.
    async fn with<T>(
        &self,
        work: impl AsyncFnOnce(&mut Chromium) -> Result<T, BrowserError>,
    ) -> Result<T, BrowserError> {
        let mut running = self.running.lock().await;
        let mut chromium = match (running.take(), &self.program) {
            (Some(chromium), _) => chromium,
            (None, Some(program)) => Chromium::start(program, self).await?,
            (None, None) => return Err(BrowserError::Missing),
        };
        let done = work(&mut chromium).await;
        if !matches!(done, Err(BrowserError::Gone | BrowserError::Stuck)) {
            *running = Some(chromium);
        }
        done
    }
}

struct Chromium {
    pipe: DevToolsPipe,
    /// The tabs of a context share cookies and storage, and go through its proxy.
    context: Value,
    own_context: Value,
    tab: Option<Tab>,
    watch: Arc<Mutex<PageMonitor>>,
    _process: BrowserProcess,
    _tasks: JoinSet<()>,
}

impl Chromium {
    async fn start(program: &Path, browser: &Browser) -> Result<Self, BrowserError> {
        let failed = |cause: std::io::Error| BrowserError::NoStart(cause.to_string());
        let (mut tasks, watch) = (JoinSet::new(), Arc::<Mutex<PageMonitor>>::default());
        let (process, input, output) =
            BrowserProcess::start(program, &browser.env).map_err(failed)?;
        let watcher = Arc::clone(&watch);
        let hear = move |pipe: &DevToolsPipe, event: &Value| watcher.lock().hear(pipe, event);
        let pipe = DevToolsPipe::open(input, output, &mut tasks, hear);
        let mut create_context = async |route: &Arc<dyn BrowserRoute>| {
            let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
            let proxy = format!("socks5://{}", listener.local_addr().map_err(failed)?);
            tasks.spawn(proxy::serve(listener, Arc::clone(route), Arc::clone(&watch)));
            // Loopback would otherwise go round the proxy.
            let params = json!({"proxyServer": proxy, "proxyBypassList": "<-loopback>"});
            let created = pipe.call("Target.createBrowserContext", params).await;
            let context =
                created.map_err(|_| BrowserError::NoStart(process.last_words()))?["browserContextId"]
                    .take();
            let no_downloads = json!({"behavior": "deny", "browserContextId": context});
            pipe.call("Browser.setDownloadBehavior", no_downloads).await.map(|_| context)
        };
        let (context, own_context) =
            (create_context(&browser.route).await?, create_context(&browser.own_route).await?);
        let pattern = format!("{}*", LocalSite::origin());
        pipe.call("Fetch.enable", json!({"patterns": [{"urlPattern": pattern}]})).await?;
        Ok(Self { pipe, context, own_context, tab: None, watch, _process: process, _tasks: tasks })
    }

    fn tab(&self) -> Result<&Tab, BrowserError> {
        self.tab.as_ref().ok_or(BrowserError::NoPage)
    }

    fn close_tab(&mut self) {
        if let Some(tab) = self.tab.take() {
            self.pipe.tell("Target.closeTarget", json!({"targetId": tab.target}));
        }
    }

    async fn replace_tab(
        &mut self,
        is_own: bool,
        site: Option<LocalSite>,
        viewport: Viewport,
    ) -> Result<(), BrowserError> {
        self.close_tab();
        let context = if is_own { &self.own_context } else { &self.context };
        let blank = json!({"url": "about:blank", "browserContextId": context});
        let target = self.pipe.call("Target.createTarget", blank).await?["targetId"].take();
        let attach = json!({"targetId": target, "flatten": true});
        let session = self.pipe.call("Target.attachToTarget", attach).await?["sessionId"].take();
        let pipe = self.pipe.to_tab(&session);
        *self.watch.lock() = PageMonitor::of(session, site);
        for domain in ["Page", "Runtime", "Log", "Network"] {
            pipe.call(&format!("{domain}.enable"), json!({})).await?;
        }
        // Files change between two looks at them.
        pipe.call("Network.setCacheDisabled", json!({"cacheDisabled": true})).await?;
        let Viewport { width, height } = viewport;
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        pipe.call("Emulation.setDeviceMetricsOverride", screen).await?;
        self.tab = Some(Tab { pipe, target, is_own, numbered: Mutex::default() });
        Ok(())
    }

    async fn load(&self, address: &str) -> Result<PageView, BrowserError> {
        let went = self.tab()?.pipe.call("Page.navigate", json!({"url": address})).await?;
        if let Some(error) = went["errorText"].as_str().filter(|error| !error.is_empty()) {
            let refusal = self.watch.lock().refusal_of_page(address);
            return Err(BrowserError::Refused(refusal.unwrap_or(error.to_owned())));
        }
        self.settled().await
    }

    /// The page, once it has loaded and has no request under way.
    async fn settled(&self) -> Result<PageView, BrowserError> {
        let mut deadline = Instant::now() + LOAD_TIMEOUT;
        let mut was_settled = false;
        loop {
            let is_late = Instant::now() > deadline;
            match self.view(":root").await {
                // A page that sends the visitor on cannot be read for a moment.
                Err(BrowserError::Refused(_)) if !is_late => was_settled = false,
                Ok(view) if !is_late => {
                    let is_settled = view.is_loaded && self.watch.lock().is_idle();
                    if is_settled && was_settled {
                        return Ok(view);
                    }
                    if view.is_loaded {
                        deadline = deadline.min(Instant::now() + IDLE_TIMEOUT);
                    }
                    was_settled = is_settled;
                }
                last => return last,
            }
            sleep(POLL).await;
        }
    }

    async fn view(&self, selector: &str) -> Result<PageView, BrowserError> {
        let view = self.tab()?.view(selector).await?;
        Ok(PageView { problems: self.watch.lock().problems(), ..view })
    }
}
