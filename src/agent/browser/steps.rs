//! What a visitor does to a page, with the events of a real mouse and keyboard.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::BrowserError;
use super::outline::PageElement;
use super::tab::{Tab, returned};
use crate::error::Result;
use crate::text::{self, regex};

const DEFAULT_WAIT: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

/// Longer text is pasted.
const MAX_TYPED_LEN: usize = 200;

/// By the names of the DOM, with their key codes and what they type.
const KEYS: [(&str, u32, &str); 14] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "\r"),
    ("Escape", 27, ""),
    ("Space", 32, " "),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("Delete", 46, ""),
];

/// With their bits in the DevTools protocol.
const MODIFIERS: [(&str, u32); 5] =
    [("Alt", 1), ("Control", 2), ("Ctrl", 2), ("Meta", 4), ("Shift", 8)];
const SHIFT: u32 = 8;

/// A `target` is an element's number in the outline, its name there, or a CSS selector.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum PageStep {
    Open {
        url: String,
        width: Option<u32>,
    },
    Click {
        target: String,
    },
    /// In place of what the field holds.
    Type {
        target: String,
        text: String,
    },
    /// `text` is the option's label or value.
    Select {
        target: String,
        text: String,
    },
    /// Such as `Enter` or `Shift+Tab`, on the `target` or else wherever the focus is.
    Press {
        key: String,
        target: Option<String>,
    },
    /// Until `text` is visible, or else for all of the time.
    Wait {
        text: Option<String>,
        seconds: Option<f64>,
    },
    Reload,
}

impl PageStep {
    /// Whether it gives the page text that the model chose.
    pub fn enters_text(&self) -> bool {
        match self {
            Self::Type { .. } => true,
            Self::Press { key, .. } => {
                key.rsplit('+').next().is_none_or(|key| key.chars().count() < 2)
            }
            _ => false,
        }
    }
}

impl Tab {
    pub async fn take(&self, step: &PageStep) -> Result<(), BrowserError> {
        match step {
            PageStep::Open { .. } => Err(refused("open a page with the tool for that")),
            PageStep::Click { target } => self.click(target).await,
            PageStep::Type { target, text } => self.type_in(target, text).await,
            PageStep::Select { target, text } => {
                self.on::<Value>(target, "select", text).await.map(drop)
            }
            PageStep::Press { key, target } => {
                if let Some(target) = target {
                    self.on::<Value>(target, "focus", "").await?;
                }
                self.press(key).await
            }
            PageStep::Wait { text, seconds } => self.wait(text.as_deref(), *seconds).await,
            PageStep::Reload => self.pipe.call("Page.reload", json!({})).await.map(drop),
        }
    }

    async fn click(&self, target: &str) -> Result<(), BrowserError> {
        let [x, y]: [f64; 2] = self.on(target, "locate", "").await?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
            self.pipe.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    async fn type_in(&self, target: &str, text: &str) -> Result<(), BrowserError> {
        // A date, a colour or a slider takes no typing as it is written.
        if self.on(target, "pick", text).await? {
            return Ok(());
        }
        self.on::<Value>(target, "clear", "").await?;
        if text.is_empty() {
            return self.press("Delete").await;
        }
        if text.len() > MAX_TYPED_LEN || text.contains(char::is_control) {
            return self.pipe.call("Input.insertText", json!({"text": text})).await.map(drop);
        }
        for character in text.chars() {
            self.press(&character.to_string()).await?;
        }
        Ok(())
    }

    async fn press(&self, keys: &str) -> Result<(), BrowserError> {
        let (mut key, mut modifiers) = (keys, 0);
        while let Some((first, rest)) = key.split_once('+').filter(|(_, rest)| !rest.is_empty())
            && let Some((_, bit)) =
                MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(first))
        {
            (key, modifiers) = (rest, modifiers | bit);
        }
        let named = KEYS
            .into_iter()
            .find(|(name, _, typed)| name.eq_ignore_ascii_case(key) || *typed == key);
        let (name, code, typed) = match (named, &Vec::from_iter(key.chars())[..]) {
            (Some(("Space", code, typed)), _) => (typed, code, typed),
            (Some(named), [_, ..]) => named,
            (_, [one]) if one.is_ascii_alphanumeric() => {
                (key, one.to_ascii_uppercase().into(), key)
            }
            (_, [_]) => (key, 0, key),
            _ => {
                let names = KEYS.map(|(name, ..)| name).join(", ");
                return Err(refused(format!(
                    "`{key}` is no key; give one character, or one of: {names}"
                )));
            }
        };
        let typed = if modifiers & !SHIFT == 0 { typed } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": name, "windowsVirtualKeyCode": code, "text": typed, "modifiers": modifiers});
            self.pipe.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    async fn wait(&self, wanted: Option<&str>, seconds: Option<f64>) -> Result<(), BrowserError> {
        let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = Instant::now() + time.unwrap_or(DEFAULT_WAIT).min(MAX_WAIT);
        let Some(wanted) = wanted else {
            tokio::time::sleep_until(deadline).await;
            return Ok(());
        };
        loop {
            let shown =
                self.view(":root").await.ok().and_then(|view| view.text).unwrap_or_default();
            match text::fold(&shown).contains(&text::fold(wanted)) {
                true => return Ok(()),
                false if Instant::now() < deadline => sleep(POLL).await,
                false => return Err(refused("the text that was waited for did not appear")),
            }
        }
    }

    /// Calls one of the functions of `element.js` on an element.
    async fn on<T: DeserializeOwned>(
        &self,
        target: &str,
        function: &str,
        argument: &str,
    ) -> Result<T, BrowserError> {
        let call = json!({
            "objectId": self.find(target).await?,
            "functionDeclaration": include_str!("element.js"),
            "arguments": [{"value": function}, {"value": argument}],
            "returnByValue": true,
        });
        returned(self.pipe.call("Runtime.callFunctionOn", call).await?)
    }

    /// The id by which scripts know the one element that `target` means.
    async fn find(&self, target: &str) -> Result<Value, BrowserError> {
        let tree = self.tree().await?;
        let number =
            regex!(r"^\[(\d+)\]").captures(target.trim()).and_then(|it| it[1].parse().ok());
        let is_named = |element: &&PageElement| match number {
            Some(number) => element.number == Some(number),
            None => [element.name.clone(), format!("{} {:?}", element.role, element.name)]
                .iter()
                .any(|name| text::fold(name) == text::fold(target)),
        };
        let mut named = Vec::from_iter(tree.iter().skip(1).filter(is_named));
        // A field's label has its name too.
        if named.iter().any(|element| element.number.is_some()) {
            named.retain(|element| element.number.is_some());
        }
        match named[..] {
            [] => self.find_by_selector(target).await,
            [one] => {
                let resolved =
                    self.pipe.call("DOM.resolveNode", json!({"backendNodeId": one.node}));
                Ok(resolved.await?["object"]["objectId"].take())
            }
            _ => Err(refused(format!(
                "{} have that name; give a number such as [3], or a CSS selector",
                text::count(named.len(), "element")
            ))),
        }
    }

    async fn find_by_selector(&self, selector: &str) -> Result<Value, BrowserError> {
        let expression = format!(
            "(all => all.length === 1 ? all[0] : all.length)(document.querySelectorAll({}))",
            json!(selector)
        );
        let mut found =
            self.pipe.call("Runtime.evaluate", json!({"expression": expression})).await?;
        match (found["result"]["subtype"] == "node", found["result"]["value"].as_u64()) {
            (true, _) => Ok(found["result"]["objectId"].take()),
            (_, Some(count @ 2..)) => {
                Err(refused(format!("{count} elements match that selector; give one")))
            }
            _ => Err(refused("no element has that number, name or CSS selector")),
        }
    }
}

fn refused(why: impl Into<String>) -> BrowserError {
    BrowserError::Refused(why.into())
}
