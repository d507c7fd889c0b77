//! A scatter plot in characters.

use super::table::places;

const COLUMNS: usize = 56;
const ROWS: usize = 11;

pub struct PlotPoint {
    pub x: f64,
    pub y: f64,
    pub mark: char,
}

/// Where points share a place, the last is seen.
pub fn scatter(points: &[PlotPoint], x_name: &str, y_name: &str) -> String {
    let across = AxisRange::of(points.iter().map(|point| point.x));
    let up = AxisRange::of(points.iter().map(|point| point.y));
    let mut rows = [[' '; COLUMNS]; ROWS];
    for point in points {
        rows[up.place(point.y, ROWS)][across.place(point.x, COLUMNS)] = point.mark;
    }
    let label = |row: usize| match up.tick(row, ROWS) {
        Some(value) => format!("{value:.3}"),
        None => String::new(),
    };
    let margin = (0..ROWS).map(|row| label(row).len()).max().unwrap_or(0);
    let mut lines = vec![y_name.to_owned()];
    for (row, marks) in rows.iter().enumerate().rev() {
        let line = format!("{:>margin$} │ {}", label(row), String::from_iter(marks));
        lines.push(line.trim_end().to_owned());
    }
    lines.push(format!("{:margin$} └{}", "", "─".repeat(COLUMNS + 2)));
    let [low, high] = [across.low, across.high].map(|end| format!("{end:.0$}", places(x_name)));
    let ends = match across.is_flat() {
        true => format!("{low:^COLUMNS$}"),
        false => format!("{low}{high:>0$}", COLUMNS.saturating_sub(low.len())),
    };
    lines.push(format!("{:margin$}   {ends}  {x_name} per task", ""));
    lines.join("\n")
}

struct AxisRange {
    low: f64,
    high: f64,
}

impl AxisRange {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        Self { low: values.clone().fold(f64::MAX, f64::min), high: values.fold(f64::MIN, f64::max) }
    }

    fn is_flat(&self) -> bool {
        self.high <= self.low
    }

    fn place(&self, value: f64, places: usize) -> usize {
        let share = if self.is_flat() { 0.5 } else { (value - self.low) / (self.high - self.low) };
        (share * (places - 1) as f64).round() as usize
    }

    /// The value at the middle place and, unless there is only one, at both ends.
    fn tick(&self, place: usize, places: usize) -> Option<f64> {
        let is_end = !self.is_flat() && (place == 0 || place == places - 1);
        let share = place as f64 / (places - 1) as f64;
        (is_end || place == places / 2).then_some(self.low + share * (self.high - self.low))
    }
}
