//! `evaluate_app`: all the checks of a static site, in one call.

mod links;
mod structure;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use scraper::Html;
use serde::Deserialize;

use super::path::WorkspacePath;
use super::site::workspace_site;
use super::tool::ToolError;
use crate::agent::browser::{Browser, BrowserError, LocalSite, Viewport};
use crate::agent::workspace::Workspace;
use crate::error::{ErrorContext, Result};
use crate::text;

pub const NAME: &str = "evaluate_app";
pub const DESCRIPTION: &str = "Check a static site: that its files exist, its HTML's structure, its \
    local links, its JavaScript's syntax, and each page's console errors and fit on a phone of 375 pixels.";

const MAX_FILES: usize = 200;
const MAX_PAGES_OPENED: usize = 12;
const MAX_FILE_SIZE: u64 = 4 << 20;
const PHONE: Viewport = Viewport { width: 375, height: 740 };

#[derive(Deserialize, JsonSchema)]
pub struct EvaluateApp {
    /// The site's folder. By default, your own.
    path: Option<String>,
    /// Files that must be there, from the site's folder. By default, index.html.
    #[serde(alias = "files")]
    expected_files: Option<Vec<String>>,
}

#[derive(Default)]
struct AppFindings {
    errors: Vec<String>,
    warnings: Vec<String>,
    unchecked: Vec<String>,
}

/// The site's pages, styles and scripts, by their paths within it.
struct AppSources(BTreeMap<String, String>);

impl EvaluateApp {
    pub async fn run(
        self,
        workspace: &Workspace,
        browser: &Browser,
        room: usize,
    ) -> Result<String, ToolError> {
        let folder = WorkspacePath::find(workspace, self.path.as_deref().unwrap_or_default())?;
        if !folder.is_folder() {
            return Err(ToolError::new(format!(
                "{} is not a folder. Give the site's folder.",
                folder.shown
            )));
        }
        let (site, workspace) = (workspace_site(workspace, &folder.shown), workspace.clone());
        let served = site.clone();
        let read = tokio::task::spawn_blocking(move || {
            let mut findings = AppFindings::default();
            let sources = AppSources::read(&workspace, &folder.shown, &mut findings)?;
            self.check_files(&sources, &served, &mut findings);
            Ok::<_, ToolError>((sources, findings))
        });
        let (sources, mut findings) =
            read.await.or_fault("the tool evaluate_app crashed").map_err(ToolError::Fault)??;
        if let Err(trouble) = check_in_browser(&sources, &site, browser, &mut findings).await {
            findings.unchecked.push(format!("JavaScript syntax and console errors: {trouble}"));
        }
        Ok(text::shorten(&findings.report(&sources), room).into_owned())
    }

    fn check_files(self, sources: &AppSources, site: &LocalSite, findings: &mut AppFindings) {
        for name in self.expected_files.unwrap_or(vec!["index.html".to_owned()]) {
            match site.get(&name) {
                None => findings.errors.push(format!("{name} is missing")),
                Some((_, bytes)) if bytes.is_empty() => {
                    findings.errors.push(format!("{name} is empty"))
                }
                Some(_) => {}
            }
        }
        for (name, source) in sources.pages() {
            let page = Html::parse_document(source);
            let named = |finding| format!("{name}: {finding}");
            findings.errors.extend(structure::errors(source, &page).into_iter().map(named));
            findings.warnings.extend(structure::warnings(&page).into_iter().map(named));
            findings.errors.extend(links::broken_in_page(name, &page, site).into_iter().map(named));
        }
        for (name, source) in sources.ending_in(&["css"]) {
            let broken = links::broken_in_style(name, source, site);
            findings.errors.extend(broken.into_iter().map(|finding| format!("{name}: {finding}")));
        }
    }
}

async fn check_in_browser(
    sources: &AppSources,
    site: &LocalSite,
    browser: &Browser,
    findings: &mut AppFindings,
) -> Result<(), BrowserError> {
    let (names, scripts): (Vec<_>, Vec<_>) = sources.scripts().unzip();
    for (name, error) in names.iter().zip(browser.syntax_errors(&scripts).await?) {
        findings
            .errors
            .extend(error.map(|error| format!("{name}:{}: {}", error.line, error.message)));
    }
    for (place, (name, _)) in sources.pages().enumerate() {
        if place == MAX_PAGES_OPENED {
            findings.unchecked.push(format!("console errors of {name} and the pages after it"));
            break;
        }
        match browser.open(&LocalSite::address(name), Some(site.clone()), PHONE).await {
            Ok(view) => {
                findings.errors.extend(
                    view.problems
                        .iter()
                        .map(|problem| format!("{name}, in the console: {problem}")),
                );
                if view.overflow > 0 {
                    findings
                        .warnings
                        .push(format!("{name}: {} pixels too wide for a phone", view.overflow));
                }
            }
            Err(trouble) => findings.errors.push(format!("{name}: {trouble}")),
        }
    }
    Ok(())
}

impl AppSources {
    fn read(
        workspace: &Workspace,
        root: &str,
        findings: &mut AppFindings,
    ) -> Result<Self, ToolError> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for child in WorkspacePath::find(workspace, &folder)?.children(workspace)? {
                let name = child.shown[root.len()..].trim_start_matches('/').to_owned();
                if child.size.is_none() {
                    folders.push(child.shown);
                } else if files.len() == MAX_FILES {
                    findings.unchecked.push(format!("all but the first {MAX_FILES} files"));
                    return Ok(Self(files));
                } else if ends_in(&name, &["html", "htm", "css", "js", "mjs"]) {
                    match WorkspacePath::find(workspace, &child.shown)?.bytes(MAX_FILE_SIZE) {
                        Ok(bytes) => _ = files.insert(name, String::from_utf8_lossy(&bytes).into()),
                        Err(_) => {
                            findings.unchecked.push(format!("{name}, which is too large or closed"))
                        }
                    }
                }
            }
        }
        Ok(Self(files))
    }

    fn ending_in(&self, endings: &'static [&str]) -> impl Iterator<Item = (&str, &str)> {
        let files = self.0.iter().filter(|(name, _)| ends_in(name, endings));
        files.map(|(name, source)| (name.as_str(), source.trim_start_matches('\u{feff}')))
    }

    fn pages(&self) -> impl Iterator<Item = (&str, &str)> {
        self.ending_in(&["html", "htm"])
    }

    fn scripts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.ending_in(&["js", "mjs"])
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|extension| endings.iter().any(|end| extension.eq_ignore_ascii_case(end)))
}

impl AppFindings {
    fn report(&self, sources: &AppSources) -> String {
        let verdict = match (self.errors.len(), self.unchecked.len()) {
            (0, 0) => "PASSED",
            (0, _) => "INCOMPLETE",
            _ => "FAILED",
        };
        let mut lines = vec![format!(
            "{verdict}: {} and {} in {}, {} and {}.",
            text::count(self.errors.len(), "error"),
            text::count(self.warnings.len(), "warning"),
            text::count(sources.pages().count(), "page"),
            text::count(sources.ending_in(&["css"]).count(), "style sheet"),
            text::count(sources.scripts().count(), "script"),
        )];
        for (kind, findings) in
            [("error", &self.errors), ("warning", &self.warnings), ("not checked", &self.unchecked)]
        {
            lines.extend(
                findings.iter().map(|finding| format!("{kind}: {}", text::headline(finding, 500))),
            );
        }
        lines.join("\n")
    }
}
