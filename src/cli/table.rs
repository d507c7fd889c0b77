//! A table that can be aligned for a terminal, or written as CSV.

use std::io;

use comfy_table::{CellAlignment, presets};
use serde::Serialize;
use terminal_size::terminal_size_of;

use super::exit::Exit;
use super::output::{self, Output, escape_control};
use crate::error::{Error, ErrorContext, Result};
use crate::text;

/// The width of a table that goes to a pipe or a file.
const DEFAULT_WIDTH: usize = 140;
/// In a narrow terminal, a wrapped line is better than text cut shorter than this.
const MIN_TEXT_WIDTH: usize = 16;
const GAP: usize = 2;

#[derive(clap::Args)]
pub struct TableFormat {
    /// Print the table as CSV, with nothing shortened
    #[arg(long)]
    csv: bool,
}

pub enum TableCell {
    /// Ours, or a name that a command takes: never shortened.
    Name(String),
    Text(String),
    /// With the decimal places that a terminal shows.
    Number(Option<f64>, usize),
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<TableCell>>,
}

impl TableFormat {
    /// Prints `value` as JSON, `sheet` as CSV, or what `frame` makes of the aligned sheet.
    pub fn print(
        &self,
        output: Output,
        value: &impl Serialize,
        sheet: &Table,
        frame: impl FnOnce(String) -> String,
    ) -> Result<Exit> {
        match (self.csv, output.json) {
            (true, true) => Err(Error::Input("choose one of --csv and --json".to_owned())),
            (true, false) => output::write(&sheet.csv()?).map(|_| Exit::Done),
            (false, _) => output.print(value, |_| frame(sheet.aligned())),
        }
    }
}

impl TableCell {
    pub fn name(name: impl ToString) -> Self {
        Self::Name(name.to_string())
    }

    pub fn count(count: usize) -> Self {
        Self::Number(Some(count as f64), 0)
    }

    /// A mean per task, such as an objective's.
    pub fn figure(name: &str, value: Option<f64>) -> Self {
        Self::Number(value, places(name))
    }

    fn shown(&self, room: usize) -> String {
        match self {
            Self::Name(name) => escape_control(&text::squeeze(name)),
            Self::Text(text) => {
                let line = escape_control(&text::headline(text, room));
                match line.chars().count() > room {
                    true => text::headline(&line, room - "...".len()),
                    false => line,
                }
            }
            Self::Number(Some(number), places) => format!("{number:.places$}"),
            Self::Number(None, _) => "-".to_owned(),
        }
    }

    fn exported(&self) -> String {
        match self {
            Self::Name(text) | Self::Text(text) => inert(text),
            Self::Number(number, _) => number.map_or(String::new(), |number| number.to_string()),
        }
    }
}

impl Table {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<TableCell>>) -> Self {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        Self { header, rows: rows.into_iter().collect() }
    }

    pub fn aligned(&self) -> String {
        let terminal = terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        self.within(terminal.unwrap_or(DEFAULT_WIDTH))
    }

    /// The most characters that each text may take, for the table to fit `width`.
    fn room_for_text(&self, width: usize) -> usize {
        let column = |(place, name): (usize, &String)| {
            let cells = self.rows.iter().filter_map(|row| row.get(place));
            let widest = cells.clone().map(|cell| cell.shown(width).chars().count()).max();
            (
                widest.unwrap_or(0).max(name.len()),
                cells.clone().any(|cell| matches!(cell, TableCell::Text(_))),
            )
        };
        let columns: Vec<_> = self.header.iter().enumerate().map(column).collect();
        let fits = |&room: &usize| {
            let taken = |&(widest, is_text): &(usize, bool)| {
                GAP + if is_text { widest.min(room) } else { widest }
            };
            columns.iter().map(taken).sum::<usize>() <= width + GAP
        };
        (MIN_TEXT_WIDTH..=width).rfind(fits).unwrap_or(MIN_TEXT_WIDTH)
    }

    fn within(&self, width: usize) -> String {
        let room = self.room_for_text(width.max(MIN_TEXT_WIDTH));
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(self.header.iter().map(|name| escape_control(name)));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|cell| cell.shown(room))));
        for (place, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, GAP as u16));
            if let Some(TableCell::Number(..)) = self.rows.first().and_then(|row| row.get(place)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    fn csv(&self) -> Result<String> {
        let failed = "cannot encode the table";
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.header.iter().map(|name| inert(name))).or_fault(failed)?;
        for row in &self.rows {
            writer.write_record(row.iter().map(TableCell::exported)).or_fault(failed)?;
        }
        String::from_utf8(writer.into_inner().or_fault(failed)?).or_fault(failed)
    }
}

/// The decimal places that suit a figure.
pub fn places(name: &str) -> usize {
    match name {
        "tokens" => 0,
        "dollars" => 6,
        "rounds" => 1,
        _ => 3,
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it.
fn inert(text: &str) -> String {
    let starts_formula =
        text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{}", if starts_formula { "'" } else { "" }, escape_control(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_gets_the_width_that_short_text_leaves() {
        let row = vec![
            TableCell::name("a-name"),
            TableCell::Text("short".into()),
            TableCell::Text("x".repeat(99)),
        ];
        let table = Table::new(&["id", "a", "b"], [row]).within(40);
        assert_eq!(table, format!("id      a      b\na-name  short  {}...", "x".repeat(22)));
    }

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let row =
            |text: &str| vec![TableCell::Text(text.to_owned()), TableCell::Number(Some(-0.25), 1)];
        let sheet = Table::new(&["=a", "b"], ["=1+1", "\t@SUM(A1)", "a,\"b\"\n\x1b"].map(row));
        assert_eq!(
            sheet.csv().unwrap(),
            "'=a,b\n'=1+1,-0.25\n'\t@SUM(A1),-0.25\n\"a,\"\"b\"\"\n\\u{1b}\",-0.25\n"
        );
    }
}
