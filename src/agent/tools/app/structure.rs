//! What is wrong with a page's HTML that a browser would fix in silence.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use scraper::Html;

use crate::agent::web::select;
use crate::text;

/// Elements whose end tag may not be left out.
const PAIRED: &str = "a article aside b blockquote button code details dialog div dl em fieldset \
    figure footer form h1 h2 h3 h4 h5 h6 header i label main nav ol pre section select span strong \
    summary table ul";

/// A stretch in which nothing is a tag, or else a tag with its slash and its name.
static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let opaque = r"<!--.*?-->|<script\b.*?</script|<style\b.*?</style|<textarea\b.*?</textarea|<svg\b.*?</svg";
    Regex::new(&format!(r#"(?is){opaque}|<(/?)([a-z][a-z0-9-]*)(?:"[^"]*"|'[^']*'|[^'">])*>"#)).ok()
});

pub fn errors(source: &str, page: &Html) -> Vec<String> {
    let mut errors = Vec::new();
    if !page.tree.root().children().any(|node| node.value().is_doctype()) {
        errors.push("it does not start with <!doctype html>".to_owned());
    }
    let titles = select(page.root_element(), "head > title");
    if titles.iter().flat_map(|title| title.text()).all(|text| text.trim().is_empty()) {
        errors.push("it has no <title>".to_owned());
    }
    let mut ids = BTreeMap::<_, usize>::new();
    for id in select(page.root_element(), "[id]").iter().filter_map(|element| element.attr("id")) {
        *ids.entry(id).or_default() += 1;
    }
    let repeated = ids.iter().filter(|&(_, &uses)| uses > 1);
    errors.extend(repeated.map(|(id, uses)| format!("the id `{id}` is used {uses} times")));
    errors.extend(unbalanced(source));
    errors
}

pub fn warnings(page: &Html) -> Vec<String> {
    let count = |selector| select(page.root_element(), selector).len();
    let undescribed = count("img:not([alt])");
    let checks = [
        (page.root_element().attr("lang").is_none(), "<html> has no `lang`".to_owned()),
        (
            count("meta[name=viewport]") == 0,
            "it has no viewport <meta>, so phones will shrink it".to_owned(),
        ),
        (count("meta[charset], meta[content*=charset]") == 0, "it declares no charset".to_owned()),
        (undescribed > 0, format!("{} without `alt`", text::count(undescribed, "image"))),
    ];
    checks.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
}

/// From the source, since the parser closes whatever was left open.
fn unbalanced(source: &str) -> Vec<String> {
    let mut tallies = BTreeMap::<_, [usize; 2]>::new();
    for tag in TAG.iter().flat_map(|pattern| pattern.captures_iter(source)) {
        if let Some(name) = tag.get(2) {
            tallies.entry(name.as_str().to_lowercase()).or_default()[tag[1].len()] += 1;
        }
    }
    tallies.retain(|name, [opened, closed]| {
        opened != closed && PAIRED.split(' ').any(|paired| paired == name)
    });
    let describe = |(name, [opened, closed]): (String, [usize; 2])| {
        format!(
            "<{name}> is opened {} and closed {}",
            text::count(opened, "time"),
            text::count(closed, "time")
        )
    };
    tallies.into_iter().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_tags_are_counted() {
        let source =
            "<DIV title='<div>'><p>One<p>Two<!-- <div> --><script>'<div>'</script></div><main>";
        assert_eq!(unbalanced(source), ["<main> is opened 1 time and closed 0 times"]);
    }
}
