//! Renders events on stderr: bars on a terminal, plain lines in a pipe.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::client;
use super::output::{escape_control, say};
use crate::results::incident_caveats;
use crate::text;
use crate::types::{Event, Metrics, Outcome, Stage, sentences};

const WAITING: &str = "{spinner} {prefix} {elapsed} {wide_msg}";
const COUNTING: &str = "{spinner} {prefix} [{bar:24}] {pos}/{len} {elapsed}";
const DOWNLOADING: &str = "{spinner} {prefix} [{bar:24}] {bytes}/{total_bytes} {eta}";

const MAX_REASON_LEN: usize = 200;
const BETWEEN_RETRY_LINES: Duration = Duration::from_secs(5);

/// There is one terminal. It hides its bars when stderr is not one.
static TERMINAL: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar for each subject that is at work.
static BARS: LazyLock<Mutex<HashMap<String, ProgressBar>>> = LazyLock::new(Mutex::default);

/// Runs `write` with the bars out of its way.
pub fn above<T>(write: impl FnOnce() -> T) -> T {
    TERMINAL.suspend(write)
}

pub fn clear() {
    BARS.lock().drain().for_each(|(_, bar)| bar.finish_and_clear());
}

pub fn show(event: &Event) {
    if client::is_listening() {
        client::send(event);
    }
    draw(event);
    if let Some(line) = line(event) {
        say(line);
    }
}

fn draw(event: &Event) {
    match event {
        Event::Stage { subject, stage } => {
            let bar = bar(subject, WAITING, format!("{subject}: {stage}"));
            bar.set_message("");
            bar.reset_elapsed();
        }
        Event::Tool { subject, call } => {
            BARS.lock().get(subject).inspect(|bar| bar.set_message(escape_control(call)));
        }
        Event::Progress { subject, stage, done, total } if *stage != Stage::Check => {
            let bar = bar(subject, COUNTING, format!("{subject}: {stage}"));
            bar.set_length(*total as u64);
            bar.set_position(*done as u64);
            if done == total {
                finish(subject);
            }
        }
        Event::Download { file, done, total } => {
            if TERMINAL.is_hidden() && !BARS.lock().contains_key(file) {
                say(format!("Downloading {file}"));
            }
            let bar = bar(file, DOWNLOADING, format!("Downloading {file}"));
            bar.set_length(total.unwrap_or(*done));
            bar.set_position(*done);
            if Some(*done) == *total {
                finish(file);
            }
        }
        Event::Evaluated { subject, .. } => finish(subject),
        Event::Outcome { candidate, .. } => finish(&candidate.to_string()),
        Event::Started { .. } | Event::Awaiting { .. } | Event::Adjudicated(_) => clear(),
        Event::Recorded { .. } | Event::Stopped { .. } => clear(),
        _ => {}
    }
}

fn bar(subject: &str, template: &str, prefix: String) -> ProgressBar {
    let mut bars = BARS.lock();
    let bar = bars.entry(subject.to_owned()).or_insert_with(|| {
        let bar = TERMINAL.add(ProgressBar::no_length());
        bar.enable_steady_tick(Duration::from_millis(120));
        bar
    });
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style.progress_chars("=> "));
    }
    bar.set_prefix(escape_control(&prefix));
    bar.clone()
}

fn finish(subject: &str) {
    BARS.lock().remove(subject).inspect(|bar| bar.finish_and_clear());
}

pub fn line(event: &Event) -> Option<String> {
    let brief = |reason: &str| text::gist(reason, MAX_REASON_LEN);
    let is_pipe = TERMINAL.is_hidden() && !client::is_listening();
    Some(match event {
        Event::Started { run, resumed: false } => format!("Run {run}"),
        Event::Started { run, resumed: true } => format!("Run {run}, resumed"),
        Event::Notice { text } => text.clone(),
        Event::Warning { text } => format!("warning: {text}"),
        Event::Iteration { iteration, of } => {
            format!("Iteration {}", text::place_among(*iteration, *of))
        }
        Event::Stage { subject, stage }
            if is_pipe && !matches!(stage, Stage::Check | Stage::Answer) =>
        {
            format!("  {subject}: {stage}")
        }
        Event::Tool { subject, call } if is_pipe => format!("  {subject}: {call}"),
        Event::Proposed { candidate, proposal } => format!("  {candidate}: {}", brief(proposal)),
        Event::Evaluated { subject, stage, metrics } => {
            let warnings = sentences(incident_caveats([metrics]))
                .into_iter()
                .map(|warning| format!("\nwarning: {warning}"));
            format!("  {subject}: {stage}: {}{}", measured(metrics), warnings.collect::<String>())
        }
        Event::Awaiting { candidate, diff } => format!(
            "{candidate} waits for approval; its change is in {}.\nType y or n, or run \
             `metaharness steer --approve {candidate}` (or --reject).",
            diff.display()
        ),
        Event::Returned { candidate, reason } => {
            format!("  {candidate} goes back to its proposer: {}", brief(reason))
        }
        Event::Outcome { candidate, outcome, reason: Some(reason) } => {
            format!("  {candidate} is {outcome}: {}", brief(reason))
        }
        Event::Outcome { candidate, outcome: Outcome::Verified, .. } => {
            format!("  {candidate} passed validation: not rejected as overfit")
        }
        Event::Adjudicated(adjudication) => {
            format!("  {} goes to validation: {}", adjudication.pick, brief(&adjudication.reason))
        }
        Event::Operator(act) => format!("The operator {act}"),
        Event::Retry { model, cause, seconds } if is_time_to_mention_a_retry() => {
            format!("  {model}: {}; trying again in {seconds:.1} s", brief(cause))
        }
        _ => return None,
    })
}

/// In an outage every call in flight fails at once. `events.jsonl` has them all.
fn is_time_to_mention_a_retry() -> bool {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last = LAST.lock();
    let is_time = last.is_none_or(|last| last.elapsed() >= BETWEEN_RETRY_LINES);
    *last = if is_time { Some(Instant::now()) } else { *last };
    is_time
}

pub fn measured(metrics: &Metrics) -> String {
    let error =
        metrics.score_error.map_or(String::new(), |error| format!(" (standard error {error:.3})"));
    let failed = match metrics.failures {
        0 => String::new(),
        failures => format!(", {failures} of {} failed", metrics.tasks),
    };
    format!("score {:.3}{error}, {:.0} tokens a task{failed}", metrics.score, metrics.tokens)
}
