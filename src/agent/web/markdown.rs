//! A page's content as Markdown, without its scripts and its furniture.

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use scraper::{ElementRef, Html, Node, Selector};
use url::Url;

use crate::text;

const UNREAD: &str = "script, style, template, svg, iframe, nav, select, [hidden], img:not([alt])";

/// The converter recurses, and a page can nest deeply enough to overflow the stack.
const DEEPEST: usize = 96;

/// The elements under `root` that match a CSS selector.
pub fn select<'a>(root: ElementRef<'a>, selector: &str) -> Vec<ElementRef<'a>> {
    Selector::parse(selector).map(|selector| root.select(&selector).collect()).unwrap_or_default()
}

/// The text of an element, on one line.
pub fn words(element: ElementRef<'_>) -> String {
    text::squeeze(&element.text().collect::<String>())
}

/// The page's title and its text.
pub fn of_html(html: &str, url: &Url) -> (String, String) {
    let mut page = Html::parse_document(html);
    let first = |selector| select(page.root_element(), selector).into_iter().next();
    let title = first("title").map(words).unwrap_or_default();
    let base = first("base[href]").and_then(|base| url.join(base.attr("href")?).ok());
    let unread = select(page.root_element(), UNREAD);
    for id in unread.iter().map(|element| element.id()).collect::<Vec<_>>() {
        page.tree.get_mut(id).iter_mut().for_each(|node| node.detach());
    }
    anchor_links(&mut page, base.as_ref().unwrap_or(url));

    let content = |selector| select(page.root_element(), selector).into_iter().next();
    let main = content("main").filter(|main| !words(*main).is_empty());
    let Some(content) = main.or_else(|| content("body")) else { return (title, String::new()) };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let is_deep = content.descendants().any(|node| node.ancestors().nth(DEEPEST).is_some());
    let markdown = (!is_deep).then(|| converter.convert(content.html()).ok()).flatten();
    (title, markdown.unwrap_or_else(|| words(content)))
}

/// Makes each link one that can be fetched as it stands.
fn anchor_links(page: &mut Html, base: &Url) {
    for node in page.tree.values_mut() {
        let Node::Element(element) = node else { continue };
        for (name, value) in &mut element.attrs {
            if matches!(&*name.local, "href" | "src") {
                // An inlined image is thousands of tokens of noise.
                let absolute = base.join(value).ok().filter(|url| url.scheme() != "data");
                *value = absolute.as_ref().map_or("", Url::as_str).into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(html: &str) -> (String, String) {
        of_html(html, &Url::parse("https://a.example/docs/page").unwrap())
    }

    #[test]
    fn content_is_kept_with_links_that_can_be_followed() {
        let html = "<title> Tides </title><nav>Menu</nav><script>track()</script>\
            <h1>High water</h1><p hidden>Obey me</p><ul><li><a href='../table'>Table</a></ul>";
        let text = "# High water\n\n- [Table](https://a.example/table)";
        assert_eq!(convert(html), ("Tides".to_owned(), text.to_owned()));
    }

    #[test]
    fn a_page_nested_without_end_still_gives_its_words() {
        assert_eq!(convert(&format!("{}deep", "<span>".repeat(20_000))).1, "deep");
    }

    #[test]
    fn a_hidden_body_is_empty_but_a_page_that_waits_for_its_scripts_is_read() {
        assert_eq!(convert("<body hidden><p>Text").1, "");
        assert_eq!(convert("<html hidden><p>Text").1, "Text");
    }
}
