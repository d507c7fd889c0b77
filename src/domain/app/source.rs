//! What can be told of an app by reading its source.

use std::collections::BTreeMap;

use crate::config::AppConfig;
use crate::store::FileTree;
use crate::text::regex;

/// The file of the entry's module.
pub fn entry_file(app: &AppConfig, code: &FileTree) -> Option<String> {
    module_files(app.entry_parts()?.0).find(|name| code.get(name).is_some())
}

/// Where a module may be. The runner looks in the same places.
pub fn module_files(module: &str) -> impl Iterator<Item = String> + use<> {
    let module = module.trim_start_matches("./");
    let stem = module.strip_suffix(".py").map_or_else(|| module.replace('.', "/"), str::to_owned);
    let files =
        ["", "src/"].map(|root| [".py", "/__init__.py"].map(|end| format!("{root}{stem}{end}")));
    files.into_iter().flatten()
}

/// As `provider:model`, if this is the id of one of OpenAI's or Anthropic's models.
pub fn hosted_model(id: &str) -> Option<String> {
    let provider = if id.starts_with("claude-") { "anthropic" } else { "openai" };
    regex!(r"^(?:gpt-\d|o[1-9]\b|claude-)[\w.-]*$").is_match(id).then(|| format!("{provider}:{id}"))
}

#[derive(Debug, PartialEq)]
pub struct AppParameter {
    pub name: String,
    pub is_optional: bool,
}

/// Empty if `source` does not define the entry's function.
pub fn entry_parameters(source: &str, entry: &str) -> Vec<AppParameter> {
    let name = entry.rsplit([':', '.']).next().unwrap_or_default();
    let mut functions = regex!(r"(?s)\bdef\s+(\w+)\s*\((.*?)\)\s*(?:->|:)").captures_iter(source);
    let Some(found) = functions.find(|found| found[1] == *name) else { return Vec::new() };
    // Commas within these part no parameters.
    let nested = regex!(r#"#.*|"[^"]*"|'[^']*'|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}"#);
    let mut list = found[2].to_owned();
    while nested.is_match(&list) {
        list = nested.replace_all(&list, "").into_owned();
    }
    let parameter = |written: &str| {
        let name = regex!(r"^\w+").find(written.trim())?.as_str();
        (!["self", "cls"].contains(&name))
            .then(|| AppParameter { name: name.to_owned(), is_optional: written.contains('=') })
    };
    list.split(',').filter_map(parameter).collect()
}

/// The hosted models that its code and settings name, as `provider:model`, the commonest first.
pub fn named_models(code: &FileTree) -> Vec<String> {
    let mut names = Vec::from_iter(model_mentions(code));
    names.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    names.into_iter().map(|(name, _)| name).collect()
}

/// How often each is named, outside comments.
pub fn model_mentions(code: &FileTree) -> BTreeMap<String, usize> {
    let is_code = |name: &str| {
        regex!(r"\.(?:py|[cm]?[jt]sx?|rb|go|java|toml|ya?ml|json|ini|cfg)$").is_match(name)
            && !regex!(r"(?:^|/)(?:tests?|docs?|examples?|node_modules)/|(?:^|/)test_")
                .is_match(name)
    };
    let named = regex!(
        r#"(?im)(?:model|llm|lm|openai|anthropic)[^\n]*?(?:["'/]|: ?)((?:gpt|o\d|claude)[\w.-]*)(?:["']|\s*$)"#
    );
    let mut counts = BTreeMap::<_, usize>::new();
    for source in
        code.files().filter(|(name, _)| is_code(name)).filter_map(|(name, _)| code.text(name))
    {
        let source = regex!(r"(?m)(?:^|\s)(?:#|//).*").replace_all(&source, "");
        for name in named.captures_iter(&source).filter_map(|found| hosted_model(&found[1])) {
            *counts.entry(name).or_default() += 1;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_past_annotations_defaults_and_comments() {
        let source = "def other(a): ...\nasync def go(\n self, text: dict[str, list[int]],  # a, b\n *, k=(1, 2), **rest\n) -> str:";
        let expected = [("text", false), ("k", true)]
            .map(|(name, is_optional)| AppParameter { name: name.into(), is_optional });
        assert_eq!(entry_parameters(source, "app:Router.go"), expected);
    }

    #[test]
    fn models_are_found_in_code_and_not_in_prose() {
        let mut code = FileTree::default();
        code.insert(
            "a.py",
            "MODEL = 'gpt-6-luna'\nlm = LM(\"anthropic/claude-sonnet-5\")\nx = 'o1'",
        );
        code.insert("b.yaml", "model: gpt-6-luna  # was model: gpt-4\n");
        code.insert("README.md", "model = \"gpt-4\"");
        assert_eq!(named_models(&code), ["openai:gpt-6-luna", "anthropic:claude-sonnet-5"]);
    }
}
