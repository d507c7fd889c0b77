//! Finds out what the quotes in a delimited file are: its syntax, or part of its text.
//!
//! A spreadsheet puts quotes around a cell. A database's TSV has no such syntax, so a quote at the
//! start of one of its cells would swallow every row up to the next quote.

use std::io::{self, BufRead};

#[derive(Debug, Default, PartialEq)]
pub struct QuoteScan {
    /// The line of the first quote that opens a cell, and is not closed at the end of one.
    pub stray: Option<u64>,
    /// The same, of the first that would take later lines into its cell.
    pub swallowing: Option<u64>,
    /// Some cell can only have been written with quotes as syntax.
    pub are_syntax: bool,
}

#[derive(Clone, Copy)]
enum QuoteState {
    CellStart,
    Bare,
    Quoted,
    /// At a quote that closes its cell, unless another follows.
    Closing,
}

/// A cell that opens with a quote.
#[derive(Default)]
struct QuotedCell {
    first_line: u64,
    line_breaks: usize,
    separators: usize,
    has_doubled_quote: bool,
}

impl QuoteScan {
    pub fn scan(file: impl BufRead, separator: u8) -> io::Result<Self> {
        let (mut quotes, mut cell) = (Self::default(), QuotedCell::default());
        let (mut state, mut line, mut in_row, mut in_last_row) = (QuoteState::CellStart, 1, 0, 0);
        for byte in file.bytes().chain([Ok(b'\n')]) {
            let byte = byte?;
            let ends_cell = [separator, b'\n', b'\r'].contains(&byte);
            state = match (state, byte) {
                (QuoteState::CellStart, b'"') => {
                    cell = QuotedCell { first_line: line, ..QuotedCell::default() };
                    QuoteState::Quoted
                }
                (QuoteState::Quoted, b'"') => QuoteState::Closing,
                (QuoteState::Quoted, _) => {
                    cell.line_breaks += usize::from(byte == b'\n');
                    cell.separators += usize::from(byte == separator);
                    QuoteState::Quoted
                }
                (QuoteState::Closing, b'"') => {
                    cell.has_doubled_quote = true;
                    QuoteState::Quoted
                }
                // Spaces after a closing quote are trimmed.
                (QuoteState::Closing, b' ') => QuoteState::Closing,
                (QuoteState::Closing, _) => {
                    let holds_rows = separator == b'\t' && cell.could_be_rows_of(in_last_row);
                    quotes.note(&cell, ends_cell && !holds_rows);
                    if ends_cell { QuoteState::CellStart } else { QuoteState::Bare }
                }
                _ if ends_cell => QuoteState::CellStart,
                _ => QuoteState::Bare,
            };
            line += u64::from(byte == b'\n');
            match state {
                QuoteState::CellStart if byte == separator => in_row += 1,
                QuoteState::CellStart if in_row > 0 => in_last_row = std::mem::take(&mut in_row),
                _ => {}
            }
        }
        if matches!(state, QuoteState::Quoted) {
            quotes.note(&cell, false);
        }
        Ok(quotes)
    }

    fn note(&mut self, cell: &QuotedCell, is_sound: bool) {
        if is_sound {
            self.are_syntax |= cell.line_breaks > 0 || cell.has_doubled_quote;
        } else {
            self.stray.get_or_insert(cell.first_line);
            self.swallowing = self.swallowing.or((cell.line_breaks > 0).then_some(cell.first_line));
        }
    }
}

impl QuotedCell {
    /// Whether it has as many separators as its lines would have, were they rows.
    fn could_be_rows_of(&self, separators_in_a_row: usize) -> bool {
        self.line_breaks > 0
            && self.separators > 0
            && self.separators.abs_diff(self.line_breaks * separators_in_a_row)
                <= separators_in_a_row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(tsv: &str) -> (Option<u64>, bool) {
        let quotes = QuoteScan::scan(tsv.as_bytes(), b'\t').unwrap();
        (quotes.stray, quotes.are_syntax)
    }

    #[test]
    fn a_spreadsheets_quotes_are_told_from_a_writers() {
        assert_eq!(scan("a\tb\n\"two\nlines\"\tx\n\"say \"\"hi\"\"\"\ty"), (None, true));
        assert_eq!(scan("a\tb\n27\" wide\tx\n"), (None, false));
        assert_eq!(scan("a\tb\n\"Now\" he said\tx\n"), (Some(2), false));
        assert_eq!(scan("a\tb\n\"never closed\tx\n"), (Some(2), false));
        assert_eq!(scan("a\tb\n\"open\tx\nplain\ty\nit is 27\"\tz\n"), (Some(2), false));
    }
}
