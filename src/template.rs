//! Renders the prompts, which are template files beside the code that uses them.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::error::{ErrorContext, Result};

/// Strict: a misspelt variable is an error, not a hole in a paid prompt.
pub fn render(source: &str, values: &Value) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.render_str(source, Serde(values)).or_fault("cannot render a prompt")
}

/// The variables that a template needs.
pub fn variables(source: &str) -> Result<BTreeSet<String>> {
    let templates = Environment::new();
    let template = templates.template_from_str(source).or_input("cannot read a template")?;
    Ok(template.undeclared_variables(false).into_iter().collect())
}
