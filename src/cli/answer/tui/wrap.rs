//! Breaks a styled line to a width. The log scrolls by lines, so it must know how many there are.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

pub fn wrap(line: &Line<'_>, width: usize) -> Vec<Line<'static>> {
    let untabbed =
        line.iter().map(|span| Span::styled(span.content.replace('\t', "    "), span.style));
    let untabbed = Line::from_iter(untabbed).style(line.style);
    let (mut rows, mut row, mut used) = (Vec::new(), Vec::<Span<'static>>::new(), 0);
    for grapheme in untabbed.styled_graphemes(Style::new()) {
        let (symbol, wide) = (grapheme.symbol, grapheme.symbol.width());
        if used + wide > width && !row.is_empty() {
            // After the last space, unless that would leave the row half empty.
            let space = row
                .iter()
                .rposition(|cell| cell.content == " ")
                .filter(|&at| symbol != " " && at > row.len() / 2);
            let carried = row.split_off(space.map_or(row.len(), |at| at + 1));
            rows.push(Line::from(std::mem::replace(&mut row, carried)));
            used = row.iter().map(Span::width).sum();
            if symbol == " " {
                continue;
            }
        }
        row.push(Span::styled(symbol.to_owned(), grapheme.style));
        used += wide;
    }
    rows.push(row.into());
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_whole_and_wide_characters_count_twice() {
        let rows =
            |text: &str| wrap(&text.into(), 9).iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(rows("a good answer here"), ["a good ", "answer ", "here"]);
        assert_eq!(rows("日本語の文章"), ["日本語の", "文章"]);
        assert_eq!(rows(""), [""]);
    }
}
