//! What the open page has done: its errors, its console, and the requests that it waits for.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use url::{Host, Url};

use super::pipe::DevToolsPipe;
use super::site::LocalSite;
use crate::text;

/// A page can log, and ask, in a loop without end.
const MAX_PROBLEMS: usize = 30;
const MAX_TRACKED: usize = 1_000;
const MAX_PROBLEM_LEN: usize = 400;

#[derive(Default)]
pub struct PageMonitor {
    /// The open tab's. One that is closing may still be heard from.
    session: Value,
    site: Option<LocalSite>,
    problems: Vec<String>,
    /// Since it was last taken: errors, messages and dialogs, in order.
    console: Vec<String>,
    loading: HashSet<String>,
    refusals: HashMap<(Host, u16), String>,
}

impl PageMonitor {
    pub fn of(session: Value, site: Option<LocalSite>) -> Self {
        Self { session, site, ..Self::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.loading.is_empty()
    }

    pub fn problems(&self) -> Vec<String> {
        self.problems.clone()
    }

    pub fn take_console(&mut self) -> Vec<String> {
        std::mem::take(&mut self.console)
    }

    pub fn note_refusal(&mut self, host: &Host, port: u16, why: String) {
        if self.refusals.len() < MAX_TRACKED {
            self.refusals.insert((host.clone(), port), why);
        }
    }

    /// Why the page itself could not be had. After a redirect, the host is another.
    pub fn refusal_of_page(&self, address: &str) -> Option<String> {
        self.refusal(address).or_else(|| self.refusals.values().next().cloned())
    }

    fn refusal(&self, address: &str) -> Option<String> {
        let url = Url::parse(address).ok()?;
        self.refusals.get(&(url.host()?.to_owned(), url.port_or_known_default()?)).cloned()
    }

    pub fn hear(&mut self, pipe: &DevToolsPipe, event: &Value) {
        let params = &event["params"];
        match event["method"].as_str().unwrap_or_default() {
            "Fetch.requestPaused" => {
                pipe.tell("Fetch.fulfillRequest", LocalSite::answer(self.site.as_ref(), params));
            }
            // An alert would stop the page until someone answered it.
            "Page.javascriptDialogOpening" => {
                let answer = json!({"accept": true, "promptText": params["defaultPrompt"]});
                pipe.tell("Page.handleJavaScriptDialog", answer);
                let [kind, message] = ["type", "message"].map(|key| text::of_value(&params[key]));
                self.say(&format!("{kind} dialog, accepted: {message}"));
            }
            _ if event["sessionId"] != self.session => {}
            "Network.requestWillBeSent" if self.loading.len() < MAX_TRACKED => {
                self.loading.insert(params["requestId"].to_string());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.loading.remove(&params["requestId"].to_string());
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let thrown = describe(&details["exception"]);
                self.note(
                    &format!("Uncaught {}", thrown.lines().next().unwrap_or_default()),
                    details,
                );
            }
            "Runtime.consoleAPICalled" => {
                let said: Vec<_> =
                    params["args"].as_array().into_iter().flatten().map(describe).collect();
                let place = &params["stackTrace"]["callFrames"][0];
                match &*text::of_value(&params["type"]) {
                    "error" | "assert" => {
                        self.note(&format!("console.error: {}", said.join(" ")), place)
                    }
                    kind => self.say(&format!("console.{kind}: {}", said.join(" "))),
                }
            }
            "Log.entryAdded" if params["entry"]["level"] == "error" => {
                self.note_logged(&params["entry"])
            }
            _ => {}
        }
    }

    fn note_logged(&mut self, entry: &Value) {
        let address = entry["url"].as_str().unwrap_or_default();
        // The browser asks for this by itself.
        if !address.ends_with("/favicon.ico") {
            let why = self.refusal(address).map(|why| format!("Failed to load resource: {why}"));
            self.note(&why.unwrap_or_else(|| text::of_value(&entry["text"]).into_owned()), entry);
        }
    }

    fn note(&mut self, what: &str, place: &Value) {
        let file = place["url"].as_str().filter(|url| !url.is_empty());
        let problem = match (file, place["lineNumber"].as_u64()) {
            (Some(file), Some(line)) => format!("{file}:{}: {what}", line + 1),
            (Some(file), None) => format!("{file}: {what}"),
            (None, _) => what.to_owned(),
        };
        let problem = text::headline(&problem.replace(LocalSite::origin(), ""), MAX_PROBLEM_LEN);
        self.say(&problem);
        if self.problems.len() < MAX_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Of many lines, the latest are kept.
    fn say(&mut self, line: &str) {
        self.console.push(text::headline(line, MAX_PROBLEM_LEN));
        self.console.drain(..self.console.len().saturating_sub(MAX_PROBLEMS));
    }
}

fn describe(object: &Value) -> String {
    text::of_value(object.get("description").unwrap_or(&object["value"])).into_owned()
}
