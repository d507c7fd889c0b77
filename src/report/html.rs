//! Puts the page together from the files in `page/`.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Serializer, Value, json};
use sha2::{Digest, Sha256};

use crate::error::{ErrorContext, Result};
use crate::runtime::redact;

const FAILED: &str = "cannot render the report";

const STYLE: &str = concat!(
    include_str!("page/page.css"),
    include_str!("page/decision.css"),
    include_str!("page/controls.css"),
    include_str!("page/tables.css"),
    include_str!("page/charts.css"),
    include_str!("page/text.css"),
    include_str!("page/media.css"),
);

/// One script: each file may use what those before it define.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/run.js"),
    include_str!("page/chart.js"),
    include_str!("page/code.js"),
    include_str!("page/headline.js"),
    include_str!("page/frontier.js"),
    include_str!("page/progress.js"),
    include_str!("page/tree.js"),
    include_str!("page/trace.js"),
    include_str!("page/mistakes.js"),
    include_str!("page/candidate.js"),
    include_str!("page/grid.js"),
    include_str!("page/compare.js"),
    include_str!("page/main.js"),
);

pub fn render(head: &Value, data: &impl Serialize) -> Result<String> {
    let head: Value = serde_json::from_str(&embed(head)?).or_fault(FAILED)?;
    let digest = |source: &str| format!("sha256-{}", STANDARD.encode(Sha256::digest(source)));
    let values = json!({
        "head": head,
        "data": embed(data)?,
        "style": STYLE,
        "style_hash": digest(STYLE),
        "script": SCRIPT,
        "script_hash": digest(SCRIPT),
    });
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates.render_str(include_str!("page/page.html"), Serde(&values)).or_fault(FAILED)
}

/// JSON with no key in it, and nothing that could end the element that holds it.
fn embed(value: &impl Serialize) -> Result<String> {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, ScriptSafe)).or_fault(FAILED)?;
    String::from_utf8(json).or_fault(FAILED)
}

/// Every string passes through here, so no field can be forgotten.
struct ScriptSafe;

impl Formatter for ScriptSafe {
    fn write_string_fragment<W>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        writer.write_all(redact::all(fragment).replace('<', "\\u003c").as_bytes())
    }
}
