//! Finds the header among a table's first records, under any titles.

use std::collections::{BTreeMap, HashSet};

use super::DataFile;
use super::table::TableRecord;
use crate::text::{self, regex};

/// How many records are looked at.
pub const HEAD: usize = 50;

/// How far down a header is looked for, where its names are not known.
const MAX_TITLES: usize = 30;

/// With fewer rows under it, a column shows no form.
const MIN_ROWS: usize = 5;

/// How much like a table some records look. Greater is more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableFit {
    /// A record holds two known names.
    pub is_named: bool,
    /// Records that have the usual width, if that is two cells or more.
    pub regular: usize,
    width: usize,
}

impl TableFit {
    pub fn of(head: &[TableRecord], source: DataFile<'_>) -> Self {
        let (width, regular) = commonest(head.iter().map(|record| record.cells.len()));
        Self {
            is_named: named(head, source.wanted).is_some(),
            regular: regular * usize::from(width > 1),
            width,
        }
    }
}

/// The header's place in `head`. Without known names, it is the first record that is as wide as
/// the table, unless one below that stands out from the rows under it.
pub fn find(head: &[TableRecord], source: DataFile<'_>) -> usize {
    let known = [source.wanted, source.usual].concat();
    // A block of titles may use such names too, so the last is taken.
    let usual = || {
        let is_header = |&place: &usize| {
            let record = &head[place];
            let is_repeat = head[..place].iter().any(|above| above.cells == record.cells);
            let is_apart =
                columns_unlike(record, &head[place + 1..]).is_some_and(|count| count > 0);
            count_known(record, &known) >= 2 && reads_as_names(record) && is_apart && !is_repeat
        };
        (0..head.len().min(MAX_TITLES)).rfind(is_header).or_else(|| named(head, &known))
    };
    if let Some(place) = named(head, source.wanted).or_else(usual) {
        return place;
    }
    // A header may leave an index column unnamed.
    let (width, _) = commonest(head.iter().map(TableRecord::filled));
    let is_wide = |record: &TableRecord| record.filled() >= (width - 1).max(2).min(width);
    let is_candidate = |&place: &usize| is_wide(&head[place]) && !is_dated_title(&head[place..]);
    let Some(first) = (0..head.len()).find(is_candidate) else { return 0 };
    let is_likelier = |&place: &usize| {
        let record = &head[place];
        let signs = usize::from(count_known(record, &known) > count_known(&head[first], &known))
            + usize::from(!reads_as_names(&head[first]));
        let unlike = columns_unlike(record, &head[place + 1..]);
        is_wide(record) && reads_as_names(record) && unlike.is_some_and(|count| count + signs >= 2)
    };
    (first + 1..head.len().min(MAX_TITLES)).rfind(is_likelier).unwrap_or(first)
}

/// Whether the first record has a year or a date, in a column that has no other figure.
fn is_dated_title(records: &[TableRecord]) -> bool {
    let [title, rows @ ..] = records else { return false };
    let is_lone = |column| {
        !rows.iter().filter_map(|row| row.cells.get(column)).any(|cell: &String| is_figure(cell))
    };
    let mut dates = title
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| is_figure(cell) && regex!(r"20\d\d").is_match(cell));
    rows.len() > MIN_ROWS && dates.any(|(column, _)| is_lone(column))
}

/// The commonest of some widths, and how often it occurs.
fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::<_, usize>::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// One name alone could be a label, in a row of data.
fn named(head: &[TableRecord], names: &[&str]) -> Option<usize> {
    head.iter().position(|record| count_known(record, names) >= 2)
}

fn count_known(record: &TableRecord, names: &[&str]) -> usize {
    let names: HashSet<_> = names.iter().map(|name| text::loosen(name)).collect();
    let cells: HashSet<_> = record.cells.iter().map(|cell| text::loosen(cell)).collect();
    cells.intersection(&names).count()
}

fn reads_as_names(record: &TableRecord) -> bool {
    let is_name =
        |cell: &String| !is_figure(cell) && words(cell) <= 3 && !cell.ends_with([':', '.']);
    record.cells.iter().all(is_name)
}

/// How many columns have a form (figures, labels or sentences) that the record's cell lacks.
/// `None` if one of its cells has its column's form, as a row's would.
fn columns_unlike(record: &TableRecord, rows: &[TableRecord]) -> Option<usize> {
    let mut unlike = 0;
    for (column, cell) in record.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let below: Vec<_> = rows
            .iter()
            .filter_map(|row| row.cells.get(column))
            .filter(|cell| !cell.is_empty())
            .collect();
        let distinct: HashSet<_> = below.iter().collect();
        let fits = match () {
            () if below.len() < MIN_ROWS => continue,
            () if below.iter().all(|cell| is_figure(cell)) => is_figure(cell),
            () if distinct.len() * 3 <= below.len() => below.contains(&cell),
            () if below.iter().all(|cell| words(cell) > 3) => words(cell) > 3,
            () => continue,
        };
        unlike += (!fits).then_some(1)?;
    }
    Some(unlike)
}

/// A number, a sum of money, a date or a time.
fn is_figure(cell: &str) -> bool {
    regex!(r"^[\W_]*\d[\d\W_TZ]*$").is_match(cell)
}

fn words(cell: &str) -> usize {
    cell.split_whitespace().count()
}
