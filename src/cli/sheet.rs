//! A table that can be aligned for a terminal, or written as CSV.

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::Exit;
use super::output::{self, Output, tame};
use crate::error::{Context, Error, Result};
use crate::text;

/// Three such columns fit a wide terminal.
const WIDEST_CELL: usize = 36;

#[derive(clap::Args)]
pub struct Format {
    /// Print the table as CSV, with nothing shortened
    #[arg(long)]
    csv: bool,
}

pub enum Cell {
    /// Ours, or a name that a command takes: never shortened.
    Name(String),
    Text(String),
    /// With the decimal places that a terminal shows.
    Number(Option<f64>, usize),
}

pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Format {
    /// Prints `value` as JSON, `sheet` as CSV, or what `frame` makes of the aligned sheet.
    pub fn print(
        &self,
        output: Output,
        value: &impl Serialize,
        sheet: &Sheet,
        frame: impl FnOnce(String) -> String,
    ) -> Result<Exit> {
        match (self.csv, output.json) {
            (true, true) => Err(Error::Input("choose one of --csv and --json".to_owned())),
            (true, false) => output::write(&sheet.csv()?).map(|_| Exit::Done),
            (false, _) => output.print(value, |_| frame(sheet.aligned())),
        }
    }
}

impl Cell {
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

    fn shown(&self) -> String {
        match self {
            Self::Name(name) => tame(&text::squeeze(name)),
            Self::Text(text) => text::headline(&tame(text), WIDEST_CELL),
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

impl Sheet {
    pub fn new(header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        Self { header, rows: rows.into_iter().collect() }
    }

    pub fn aligned(&self) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(self.header.iter().map(|name| tame(name)));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(Cell::shown)));
        for (place, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if let Some(Cell::Number(..)) = self.rows.first().and_then(|row| row.get(place)) {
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
            writer.write_record(row.iter().map(Cell::exported)).or_fault(failed)?;
        }
        String::from_utf8(writer.into_inner().or_fault(failed)?).or_fault(failed)
    }
}

/// The decimal places that suit a figure.
pub fn places(name: &str) -> usize {
    match name {
        "tokens" => 0,
        "dollars" => 6,
        _ => 3,
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it.
fn inert(text: &str) -> String {
    let starts_formula =
        text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{}", if starts_formula { "'" } else { "" }, tame(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_numbers_stay_numbers() {
        let row = |text: &str| vec![Cell::Text(text.to_owned()), Cell::Number(Some(-0.25), 1)];
        let sheet = Sheet::new(&["=a", "b"], ["=1+1", "\t@SUM(A1)", "a,\"b\"\n\x1b"].map(row));
        assert_eq!(
            sheet.csv().unwrap(),
            "'=a,b\n'=1+1,-0.25\n'\t@SUM(A1),-0.25\n\"a,\"\"b\"\"\n\\u{1b}\",-0.25\n"
        );
    }
}
