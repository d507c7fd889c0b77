//! Markdown as styled lines. It may be unfinished, as a reply is drawn while it arrives.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::cli::output::escape_control;

#[derive(Default)]
struct MarkdownWriter {
    lines: Vec<Line<'static>>,
    line: Vec<Span<'static>>,
    /// One for each tag that is open.
    styles: Vec<Style>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    link: String,
}

pub fn lines(source: &str) -> Vec<Line<'static>> {
    let mut writer = MarkdownWriter::default();
    for event in Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(tag) => writer.open(tag),
            Event::End(tag) => writer.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                writer.write(&text, Style::new())
            }
            Event::Code(code) => writer.write(&code, Style::new().magenta()),
            Event::SoftBreak | Event::HardBreak => writer.end_line(),
            Event::Rule => writer.write("───\n", Style::new().dim()),
            _ => {}
        }
    }
    writer.end_line();
    writer.lines.pop_if(|line| line.spans.is_empty());
    writer.lines
}

impl MarkdownWriter {
    fn open(&mut self, tag: Tag<'_>) {
        let plain = Style::new();
        let style = match &tag {
            Tag::Heading { .. } => plain.bold().underlined(),
            Tag::Strong | Tag::TableHead => plain.bold(),
            Tag::Emphasis | Tag::BlockQuote(_) => plain.italic(),
            Tag::Strikethrough => plain.crossed_out(),
            Tag::CodeBlock(_) => plain.magenta(),
            _ => plain,
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::List(first) => self.lists.push(first),
            Tag::Link { dest_url, .. } => self.link = dest_url.to_string(),
            Tag::TableCell if !self.line.is_empty() => self.write(" │ ", plain.dim()),
            Tag::Item => {
                self.end_line();
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                let indent = "  ".repeat(self.lists.len().saturating_sub(1));
                self.write(
                    &number.map_or(format!("{indent}• "), |number| format!("{indent}{number}. ")),
                    plain,
                );
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Link if self.line.last().is_none_or(|text| text.content != self.link) => {
                self.write(&format!(" <{}>", self.link), Style::new().dim());
            }
            TagEnd::TableHead | TagEnd::TableRow => self.end_line(),
            TagEnd::List(_)
            | TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::Table => {
                self.lists.pop_if(|_| matches!(tag, TagEnd::List(_)));
                self.end_line();
                self.lines.extend(self.lists.is_empty().then(Line::default));
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// Escaped again, as `&#27;` has become an escape by now.
    fn write(&mut self, text: &str, style: Style) {
        for part in escape_control(text).split_inclusive('\n') {
            self.line.push(Span::styled(
                part.trim_end_matches('\n').to_owned(),
                self.style().patch(style),
            ));
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.lines.push(std::mem::take(&mut self.line).into());
        }
    }
}
