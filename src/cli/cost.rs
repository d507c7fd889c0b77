//! The columns that say what a request costs.

use crate::ops::RequestCost;
use crate::text;

pub const HEADER: [&str; 3] = ["dollars per 1,000", "median seconds", "95% within"];

pub fn cells(cost: &RequestCost) -> Vec<String> {
    let seconds = |seconds: Option<f64>| seconds.map(|seconds| format!("{seconds:.2}"));
    let cells = [
        cost.dollars_per_1000.map(text::dollars),
        seconds(cost.median_seconds),
        seconds(cost.p95_seconds),
    ];
    cells.map(|cell| cell.unwrap_or("-".to_owned())).to_vec()
}
