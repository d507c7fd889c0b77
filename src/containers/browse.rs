//! `ctx.browse`: the user's Chromium, on pages that can reach only the task's container.
//!
//! The browser runs on the host, so the image needs none. A page is a file of the working folder, or
//! comes from a server on the container's loopback.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::io::AsyncReadExt;
use url::{Host, Url};

use super::actions::ActionResult;
use super::container::TaskContainer;
use crate::agent::{
    Browser, BrowserError, BrowserRoute, LocalSite, PageConnection, PageStep, Viewport,
};
use crate::sandbox::{ContainerLost, ProgramStarter};

/// Joins its input and output to a port. A first byte says that the port is open.
const TUNNEL: &str = r#"exec 3<> "/dev/tcp/127.0.0.1/$1" || exec 3<> "/dev/tcp/::1/$1" || exit
printf +; cat <&0 >&3 & cat <&3; kill $!"#;

const MAX_STEPS: usize = 50;

struct IntoContainer(ProgramStarter);

#[async_trait]
impl BrowserRoute for IntoContainer {
    fn is_own(&self, _: &Url) -> bool {
        true
    }

    async fn connect(&self, host: &Host, port: u16) -> Result<Box<dyn PageConnection>, String> {
        let is_loopback = match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        if !is_loopback {
            return Err(format!(
                "{host} cannot be reached: a page has only the container's localhost"
            ));
        }
        let words = ["bash", "-c", TUNNEL, "bash", &port.to_string()].map(String::from);
        let (input, mut output) = self.0.spawn(words.into()).await.map_err(|it| it.to_string())?;
        output.read_u8().await.map_err(|_| format!("nothing listens at port {port}"))?;
        Ok(Box::new(tokio::io::join(output, input)))
    }
}

impl TaskContainer<'_> {
    /// Takes the steps, and describes the page as it then is. A step that fails is the last.
    pub(super) async fn browse(&self, steps: &[PageStep]) -> Result<ActionResult, ContainerLost> {
        if steps.len() > MAX_STEPS {
            return Ok(Err(format!("take at most {MAX_STEPS} steps at once")));
        }
        let browser = self.browser.get_or_init(|| {
            let route = Arc::new(IntoContainer(self.environment.programs()));
            Browser::new(route.clone(), route, &self.containers.context.env)
        });
        let mut failure = None;
        for (number, step) in (1..).zip(steps) {
            let taken = match step {
                PageStep::Open { url, width } => self.open_page(browser, url, *width).await?,
                other => browser.take(other).await,
            };
            match taken {
                Ok(()) => continue,
                Err(BrowserError::Refused(why)) => {
                    failure = Some(format!("Step {number} failed: {why}"))
                }
                Err(trouble) => return Ok(Err(trouble.to_string())),
            }
            break;
        }
        Ok(match (browser.outline().await, failure) {
            (Ok(page), failure) => Ok(json!({"text": page.to_string(), "failure": failure})),
            (Err(trouble), failure) => Err(failure.unwrap_or(trouble.to_string())),
        })
    }

    async fn open_page(
        &self,
        browser: &Browser,
        url: &str,
        width: Option<u32>,
    ) -> Result<Result<(), BrowserError>, ContainerLost> {
        let viewport = Viewport::sized(width, None);
        if ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Ok(browser.open(url, None, viewport).await.map(drop));
        }
        let workdir = self.environment.workdir.clone();
        let files = match self.environment.take(&workdir, self.containers.max_submission).await? {
            Ok(files) => files.tree_at(&workdir),
            Err(cause) => {
                return Ok(Err(BrowserError::Refused(format!(
                    "the folder cannot be shown: {cause}"
                ))));
            }
        };
        let site = LocalSite::new(move |path| files.get(path).map(<[u8]>::to_vec));
        let (path, rest) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
        let path = path.trim_start_matches("file://");
        let path = path.strip_prefix(&*workdir.to_string_lossy()).unwrap_or(path);
        let path = path.trim_start_matches("./").trim_start_matches('/');
        if site.get(path).is_none() {
            return Ok(Err(BrowserError::Refused(format!(
                "the working folder has no page at {url}"
            ))));
        }
        Ok(browser.open(&(LocalSite::address(path) + rest), Some(site), viewport).await.map(drop))
    }
}
