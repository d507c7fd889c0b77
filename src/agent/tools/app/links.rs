//! Links within a site that lead nowhere. Those to other sites are not followed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use scraper::Html;
use url::Url;

use super::ends_in;
use crate::agent::browser::LocalSite;
use crate::agent::web::select;

/// A comment, or else a link in one of its three spellings.
static STYLE_LINK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)/\*.*?\*/|(?:url\(|@import)\s*(?:"([^"]*)"|'([^']*)')|url\(\s*([^)\s]+)"#)
        .ok()
});

pub fn broken_in_page(name: &str, page: &Html, site: &LocalSite) -> Vec<String> {
    let mut links = BTreeSet::new();
    for element in select(page.root_element(), "*:not(base)") {
        links.extend(["href", "src", "poster"].iter().filter_map(|name| element.attr(name)));
        let choices =
            element.attr("srcset").filter(|set| !set.contains("data:")).unwrap_or_default();
        links.extend(choices.split(',').filter_map(|choice| choice.split_whitespace().next()));
        let inline = element.text().take(usize::from(element.value().name() == "style"));
        links.extend(inline.chain(element.attr("style")).flat_map(style_links));
    }
    let base = select(page.root_element(), "base[href]").first().and_then(|base| base.attr("href"));
    broken(name, base.unwrap_or_default(), links, site)
}

pub fn broken_in_style(name: &str, source: &str, site: &LocalSite) -> Vec<String> {
    broken(name, "", style_links(source).collect(), site)
}

fn style_links(style: &str) -> impl Iterator<Item = &str> {
    let matches = STYLE_LINK.iter().flat_map(|pattern| pattern.captures_iter(style));
    matches.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

fn broken(name: &str, base: &str, links: BTreeSet<&str>, site: &LocalSite) -> Vec<String> {
    let base = Url::parse(&LocalSite::address(name)).and_then(|own| own.join(base));
    let check = |link: &str| {
        let url = base.as_ref().ok()?.join(link).ok()?;
        url.as_str().starts_with(LocalSite::origin()).then_some(())?;
        let Some((path, bytes)) = site.get(&LocalSite::path(&url)) else {
            return Some(format!("`{link}` leads to no file"));
        };
        let part = percent_decode_str(url.fragment()?).decode_utf8_lossy();
        let is_lost = ends_in(&path, &["html", "htm"]) && !has_part(&bytes, &part);
        is_lost.then(|| format!("`{link}` leads to no element with that id"))
    };
    links.into_iter().filter_map(check).collect()
}

fn has_part(page: &[u8], part: &str) -> bool {
    // Every page has a top, and `#/about` is for a script to read.
    if part.is_empty() || part == "top" || part.starts_with(['/', '!']) {
        return true;
    }
    let page = Html::parse_document(&String::from_utf8_lossy(page));
    let mut named = select(page.root_element(), "[id], a[name]").into_iter();
    named.any(|element| [element.attr("id"), element.attr("name")].contains(&Some(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_resolved_as_a_browser_would() {
        let site = LocalSite::new(|path| {
            ["docs/index.html", "a b.png"].contains(&path).then(|| b"<p id='here'>".to_vec())
        });
        let page = Html::parse_document(
            "<a href='./?x=1#here'></a><a href='#gone'></a><a href='mailto:a@b.example'></a>\
             <a href='//cdn.example/x.js'></a><img srcset='../a%20b.png 1x, /b.png 2x'>\
             <style>/* url(old.png) */ p { background: url('bg.png') }</style>",
        );
        let expected = [
            "`#gone` leads to no element with that id",
            "`/b.png` leads to no file",
            "`bg.png` leads to no file",
        ];
        assert_eq!(broken_in_page("docs/index.html", &page, &site), expected);
    }
}
