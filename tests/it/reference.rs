//! The reference pages and the schemas are what the code says. `INSTA_UPDATE=always` writes them anew.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

const COMMANDS: &str = "# Commands and flags

This page is generated from `--help`. [Commands](../commands.md) has what they share: how a harness is named, and
the exit statuses.

```console
$ metaharness optimize --help
```
";

const KEYS: &str = "# Keys of `metaharness.toml`

This page is generated from the code, as is the JSON Schema that gives an editor completion:

```console
$ metaharness schema domain > metaharness.schema.json
```

Paths are relative to the file, and an unknown key is an error. Write a time as `\"90s\"` or `\"2m\"`, and a size as
`\"512 MiB\"`. [Domains](../domains.md) has a whole example.
";

#[track_caller]
fn is_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, text).unwrap();
    }
    let is_same = fs::read_to_string(path).is_ok_and(|published| published == text);
    assert!(is_same, "docs/{name} is stale; run `INSTA_UPDATE=always cargo test reference`");
}

fn printed(line: &str) -> String {
    Project::empty().with_env("COLUMNS", "120").run(line).exits(0).stdout
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    for name in ["domain", "summary"] {
        is_current(&format!("schemas/{name}.json"), &printed(&format!("schema {name}")));
    }
}

/// Its help, and that of its own commands.
fn section(command: &str) -> String {
    let help = printed(&format!("{command} -h"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let inner = names.map(|name| section(format!("{command} {name}").trim()));
    let title = if command.is_empty() { "metaharness" } else { command };
    let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
    format!("\n## `{title}`\n\n```text\n{help}\n```\n{}", inner.collect::<String>())
}

#[test]
fn the_commands_are_those_of_the_help() {
    is_current("reference/commands.md", &(COMMANDS.to_owned() + &section("")));
}

/// Writes a section for each table of the domain file. One that recurs is described at its first place.
struct KeyPages<'a> {
    types: &'a Value,
    described: Vec<&'a str>,
    text: String,
}

impl<'a> KeyPages<'a> {
    /// The type that a key refers to, with its name.
    fn type_of(&self, key: &'a Value) -> Option<(&'a str, &'a Value)> {
        let places = [key, &key["anyOf"][0], &key["items"], &key["additionalProperties"]];
        let name = places.iter().find_map(|it| it["$ref"].as_str())?.rsplit('/').next()?;
        Some((name, &self.types[name]))
    }

    fn row(&self, name: &str, key: &'a Value) -> String {
        let said = key["description"].as_str().unwrap_or_else(|| panic!("describe `{name}`"));
        let default = match &key["default"] {
            Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
            value if *value == "" => String::new(),
            value => format!(" By default, `{value}`."),
        };
        let options = self.type_of(key).map(|(_, kind)| choices(kind)).unwrap_or_default();
        let options = (!options.is_empty()).then(|| format!(" One of {}.", options.join(", ")));
        let said = said.replace('\n', " ").replace('|', "\\|");
        format!("| `{name}` | {said}{}{default} |\n", options.unwrap_or_default())
    }

    fn describe(&mut self, path: &str, title: &str, table: &'a Value) {
        let keys = table["properties"].as_object().unwrap();
        let rows = String::from_iter(keys.iter().map(|(name, key)| self.row(name, key)));
        self.text += &format!("\n## {title}\n\n| Key | Meaning |\n|---|---|\n{rows}");
        for (name, key) in keys {
            let inner = self.type_of(key).filter(|(_, kind)| kind["properties"].is_object());
            let Some((kind, inner)) = inner.filter(|(kind, _)| !self.described.contains(kind))
            else {
                continue;
            };
            if kind != "ModelConfig" || path.is_empty() {
                self.described.push(kind);
                let path = format!("{path}.{name}").trim_start_matches('.').to_owned();
                let header = if key["items"].is_null() { &path } else { &format!("[{path}]") };
                self.describe(&path, &format!("`[{header}]`"), inner);
            }
        }
    }
}

fn choices(kind: &Value) -> Vec<String> {
    let listed = kind["enum"].as_array().into_iter().flatten().chain(kind.get("const"));
    let variants = kind["oneOf"].as_array().into_iter().flatten().flat_map(choices);
    listed.map(|value| format!("`{value}`")).chain(variants).collect()
}

#[test]
fn the_keys_are_those_of_the_domain_file() {
    let schema: Value = serde_json::from_str(&printed("schema domain")).unwrap();
    let mut page = KeyPages { types: &schema["$defs"], described: Vec::new(), text: KEYS.into() };
    page.describe("", "Top level", &schema);
    is_current("reference/keys.md", &page.text);
}
