//! A page as a screen reader has it: its accessibility tree, a line for each element.

use std::collections::HashMap;
use std::fmt;

use serde_json::{Value, json};

use super::BrowserError;
use super::tab::Tab;
use crate::error::Result;
use crate::text;

const MAX_NAME_LEN: usize = 300;
const MAX_TREE_LEN: usize = 16_000;

/// These say nothing that their children do not.
const WRAPPERS: [&str; 8] = [
    "generic",
    "none",
    "InlineTextBox",
    "LineBreak",
    "LabelText",
    "MenuListPopup",
    "ListMarker",
    "paragraph",
];

/// The properties that are shown, unless they are false.
const STATES: [&str; 8] =
    ["checked", "pressed", "selected", "expanded", "disabled", "required", "invalid", "focused"];

pub struct PageOutline {
    pub url: String,
    pub tree: Vec<PageElement>,
    pub console: Vec<String>,
}

pub struct PageElement {
    /// The browser's id for it.
    pub(super) node: u64,
    /// Of one that can be used. It stays the same while the page is open.
    pub(super) number: Option<usize>,
    pub(super) role: String,
    pub(super) name: String,
    depth: usize,
    states: String,
}

impl Tab {
    /// In the page's order.
    pub async fn tree(&self) -> Result<Vec<PageElement>, BrowserError> {
        let tree = self.pipe.call("Accessibility.getFullAXTree", json!({})).await?;
        let nodes = tree["nodes"].as_array().map_or(&[][..], Vec::as_slice);
        let mut by_id: HashMap<_, _> = nodes.iter().map(|node| (&node["nodeId"], node)).collect();
        let (mut elements, mut numbered) = (Vec::new(), self.numbered.lock());
        // Each with its depth, and what the element around it has said already.
        let mut waiting = Vec::from_iter(nodes.first().map(|root| (root, 0, String::new())));
        while let Some((node, mut depth, mut said)) = waiting.pop() {
            let repeats = |it: &PageElement| it.role == "text" && said.contains(&it.name);
            if let Some(element) = element(node, depth, &mut numbered).filter(|it| !repeats(it)) {
                (depth, said) = (depth + 1, format!("{} {}", element.name, element.states));
                // A page's title is not its text.
                said.truncate(if depth == 1 { 0 } else { said.len() });
                elements.push(element);
            }
            let children = node["childIds"].as_array().into_iter().flatten().rev();
            let children = children.filter_map(|id| by_id.remove(id));
            waiting.extend(children.map(|child| (child, depth, said.clone())));
        }
        Ok(elements)
    }
}

fn element(node: &Value, depth: usize, numbered: &mut Vec<u64>) -> Option<PageElement> {
    let text_of = |key: &str| {
        let value = Some(&node[key]["value"]).filter(|value| !value.is_null());
        value.map(|value| text::headline(&text::of_value(value), MAX_NAME_LEN)).unwrap_or_default()
    };
    let property = |name: &str| {
        let found = node["properties"].as_array()?.iter().find(|it| it["name"] == name)?;
        Some(text::of_value(&found["value"]["value"]).into_owned()).filter(|value| value != "false")
    };
    let (role, name, id) = (text_of("role"), text_of("name"), node["backendDOMNodeId"].as_u64()?);
    let is_usable =
        depth > 0 && (property("focusable").is_some() || property("disabled").is_some());
    let role = match role.as_str() {
        _ if node["ignored"] == true => return None,
        "StaticText" if name.is_empty() => return None,
        "StaticText" => "text".to_owned(),
        "RootWebArea" => "page".to_owned(),
        other if WRAPPERS.contains(&other) && !is_usable => return None,
        _ => role,
    };
    let number = (is_usable && role != "option").then(|| {
        let known = numbered.iter().position(|other| *other == id);
        numbered.extend(known.is_none().then_some(id));
        known.map_or(numbered.len(), |place| place + 1)
    });
    let value =
        Some(text_of("value")).filter(|it| !it.is_empty()).map(|it| format!(" value={it:?}"));
    let state = |name: &&str| match property(name).filter(|_| depth > 0)?.as_str() {
        "true" => Some(format!(" {name}")),
        other => Some(format!(" {name}={other}")),
    };
    let states = value.into_iter().chain(STATES.iter().filter_map(state)).collect();
    Some(PageElement { node: id, number, role, name, depth, states })
}

impl fmt::Display for PageElement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.iter().try_for_each(|number| write!(f, "[{number}] "))?;
        f.write_str(&self.role)?;
        if !self.name.is_empty() {
            write!(f, " {:?}", self.name)?;
        }
        f.write_str(&self.states)
    }
}

impl fmt::Display for PageOutline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |element: &PageElement| format!("{}{element}\n", "  ".repeat(element.depth));
        let tree: String = self.tree.iter().map(line).collect();
        write!(f, "At {}\n{}", self.url, text::shorten(&tree, MAX_TREE_LEN))?;
        match self.console.as_slice() {
            [] => f.write_str("Nothing new in the console."),
            lines => write!(f, "New in the console:\n{}", lines.join("\n")),
        }
    }
}
