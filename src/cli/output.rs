//! Results go to stdout, and all else to stderr. Models write much of this
//! text, so nothing in it may reach a terminal as a command.

use std::io::{self, ErrorKind, IsTerminal, Write};

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::exit::Exit;
use super::{client, progress};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::redact;
use crate::text::{self, dollars};
use crate::types::Spending;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else as `render` words it.
    pub fn print<T: Serialize>(self, value: &T, render: impl FnOnce(&T) -> String) -> Result<Exit> {
        let text = match self.json {
            true => escape_control_in_json(
                &serde_json::to_string_pretty(value).or_fault("cannot encode the result")?,
            ),
            false => escape_control(&render(value)),
        };
        write(&format!("{}\n", text.trim_end())).map(|_| Exit::Done)
    }
}

/// Writes to stdout, and says whether anyone is still reading.
pub fn write(text: &str) -> Result<bool> {
    write_bytes(redact::keys(text).as_bytes())
}

fn write_bytes(bytes: &[u8]) -> Result<bool> {
    progress::clear();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).or_fault("cannot write the result"),
    }
}

/// Prints what another program may read byte for byte. Only a terminal gets it escaped.
pub fn write_exactly(bytes: &[u8]) -> Result<Exit> {
    match io::stdout().is_terminal() {
        true => write(&escape_control(&String::from_utf8_lossy(bytes))),
        false => write_bytes(bytes),
    }
    .map(|_| Exit::Done)
}

/// A line on stderr. Work goes on if no one is there to read it.
pub fn say(line: impl AsRef<str>) {
    let line = escape_control(line.as_ref());
    if client::is_listening() {
        return client::send_text("line", &line);
    }
    let _ = progress::above(|| io::stderr().write_all(format!("{line}\n").as_bytes()));
}

pub fn report(error: &Error) -> Exit {
    progress::clear();
    let exit = Exit::from(error);
    match exit {
        _ if client::is_listening() => {
            client::send_text("error", &escape_control(&error.to_string()))
        }
        Exit::Fault | Exit::BadInput => say(format!("error: {error}")),
        Exit::Done | Exit::ConditionFailed | Exit::Interrupted => say(format!("Stopped: {error}.")),
    }
    exit
}

/// Strikes out keys. Spells out control characters, and those that reverse the direction of text.
pub fn escape_control(text: &str) -> String {
    let spell =
        |c: char| if is_unsafe_control(c) { c.escape_default().to_string() } else { c.to_string() };
    redact::code(text).replace("\r\n", "\n").chars().map(spell).collect()
}

/// JSON escapes only the first 32 control characters, and some terminals obey the others.
pub fn escape_control_in_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c))
        } else {
            escaped.push(c)
        }
    }
    escaped
}

fn is_unsafe_control(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || c.is_control() && !matches!(c, '\n' | '\t')
}

/// The first `words` columns are set left, and the numbers after them right.
pub fn table(header: &[&str], words: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.to_vec()).add_rows(rows);
    for (place, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if place < words {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}

/// A line for each fact that is not empty, after its name.
pub fn listed(facts: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
    facts.map(|(name, fact)| format!("{:10}{fact}\n", format!("{name}:"))).collect()
}

pub fn spending(spent: &Spending) -> String {
    let total = &spent.total;
    let mut line = total.dollars.map_or("an unknown sum".to_owned(), dollars);
    if total.assumed_dollars > 0.0 {
        line += &format!(
            " ({} of it assumed, for calls whose bill never came)",
            dollars(total.assumed_dollars)
        );
    }
    line += &format!(
        " on {} and {}",
        text::count(total.calls as usize, "call"),
        text::count(total.tokens as usize, "token")
    );
    if total.cached_calls > 0 {
        line += &format!("; {} more came from the cache", total.cached_calls);
    }
    line
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(super::escape_control("a\x1b[2J\r\nb\rc\té"), "a\\u{1b}[2J\nb\\rc\té");
    }
}
