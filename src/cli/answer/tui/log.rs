//! The conversation so far, as lines of the screen's width.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use similar::{ChangeTag, TextDiff};

use super::markdown;
use super::wrap::wrap;
use crate::agent::TranscriptEntry;
use crate::assistant::AssistantUpdate;
use crate::cli::answer::prose::{self, STOPPED_EARLY};
use crate::cli::output::escape_control;
use crate::cli::progress;
use crate::model::{Message, ToolCall};
use crate::text;
use crate::types::Event;

/// How much of a diff shows while tool calls are folded.
const FOLDED_DIFF: usize = 8;

enum ChatItem {
    Typed(String),
    Said(String),
    Tool { call: ToolCall, result: Option<(String, bool)> },
    Notice(String),
}

#[derive(Default)]
pub struct ChatLog {
    /// Each with its lines, once they have been laid out.
    items: Vec<(ChatItem, Option<Vec<Line<'static>>>)>,
    /// The last item is a reply that is still arriving.
    is_arriving: bool,
    is_unfolded: bool,
    has_question: bool,
    width: usize,
}

/// What the user said, if this entry is that.
pub fn typed(entry: &TranscriptEntry) -> Option<&str> {
    match entry {
        TranscriptEntry::Prompt { content } | TranscriptEntry::Note { content } => Some(content),
        _ => None,
    }
}

impl ChatLog {
    pub fn hear(&mut self, update: AssistantUpdate) {
        match update {
            AssistantUpdate::Text(more) => {
                let so_far = self.take_arriving();
                self.push(ChatItem::Said(so_far + &more));
                self.is_arriving = true;
            }
            AssistantUpdate::Entry(TranscriptEntry::Reply { reply, .. }) => {
                self.take_arriving();
                self.push(ChatItem::Said(reply.turn.content));
                reply
                    .turn
                    .tool_calls
                    .into_iter()
                    .for_each(|call| self.push(ChatItem::Tool { call, result: None }));
            }
            AssistantUpdate::Entry(TranscriptEntry::Results { results }) => {
                results.into_iter().for_each(|result| self.attach(result))
            }
            AssistantUpdate::Entry(entry) => typed(&entry)
                .into_iter()
                .for_each(|text| self.push(ChatItem::Typed(text.to_owned()))),
            AssistantUpdate::Event(Event::Tool { .. }) | AssistantUpdate::Busy => {}
            AssistantUpdate::Event(event) => progress::line(&event)
                .into_iter()
                .for_each(|line| self.push(ChatItem::Notice(line))),
            AssistantUpdate::Question(question) => {
                self.push(ChatItem::Notice(question));
                self.has_question = true;
            }
            AssistantUpdate::Idle { answer, .. } => {
                self.has_question = false;
                let early = answer
                    .as_ref()
                    .filter(|answer| answer.stopped_early)
                    .map(|_| STOPPED_EARLY.to_owned());
                answer
                    .iter()
                    .map(prose::sources)
                    .chain(early)
                    .for_each(|text| self.push(ChatItem::Notice(text)));
            }
        }
    }

    /// Whether a question was open. The line being sent answers it.
    pub fn take_question(&mut self) -> bool {
        std::mem::take(&mut self.has_question)
    }

    pub fn toggle_folds(&mut self) {
        (self.is_unfolded, self.width) = (!self.is_unfolded, 0);
    }

    pub fn lines(&mut self, width: usize) -> Vec<&Line<'static>> {
        let (is_stale, is_unfolded) =
            (std::mem::replace(&mut self.width, width) != width, self.is_unfolded);
        for (item, lines) in self.items.iter_mut().filter(|(_, lines)| is_stale || lines.is_none())
        {
            *lines =
                Some(item.lines(is_unfolded).iter().flat_map(|line| wrap(line, width)).collect());
        }
        self.items.iter().flat_map(|(_, lines)| lines).flatten().collect()
    }

    fn push(&mut self, item: ChatItem) {
        self.items.push((item, None));
        self.is_arriving = false;
    }

    fn take_arriving(&mut self) -> String {
        match self.items.pop_if(|_| self.is_arriving) {
            Some((ChatItem::Said(text), _)) => text,
            _ => String::new(),
        }
    }

    fn attach(&mut self, message: Message) {
        let Message::Tool { content, is_error, .. } = message else { return };
        let open = self
            .items
            .iter_mut()
            .find(|(item, _)| matches!(item, ChatItem::Tool { result: None, .. }));
        if let Some((ChatItem::Tool { result, .. }, lines)) = open {
            (*result, *lines) = (Some((content, is_error)), None);
        }
    }
}

impl ChatItem {
    fn lines(&self, is_unfolded: bool) -> Vec<Line<'static>> {
        let spaced = |lines: Vec<_>| {
            if lines.is_empty() { lines } else { [vec![Line::default()], lines].concat() }
        };
        match self {
            Self::Typed(text) => {
                spaced(plain(&text::shorten(text, 4_000), "> ", Style::new().bold().cyan()))
            }
            Self::Said(text) => spaced(markdown::lines(&escape_control(text))),
            Self::Notice(text) => spaced(plain(text.trim(), "", Style::new().yellow())),
            Self::Tool { call, result } => tool_lines(call, result.as_ref(), is_unfolded),
        }
    }
}

fn plain(text: &str, margin: &str, style: Style) -> Vec<Line<'static>> {
    escape_control(text)
        .lines()
        .map(|line| Line::styled(format!("{margin}{line}"), style))
        .collect()
}

fn tool_lines(
    call: &ToolCall,
    result: Option<&(String, bool)>,
    is_unfolded: bool,
) -> Vec<Line<'static>> {
    let mark = match result {
        None => "… ".dim(),
        Some((_, true)) => "✗ ".red(),
        Some(_) => "✓ ".green(),
    };
    let mut lines = vec![Line::from(vec![mark, escape_control(&prose::call_line(call)).dim()])];
    let mut changes = diff(call);
    if !is_unfolded && changes.len() > FOLDED_DIFF {
        let hidden = changes.split_off(FOLDED_DIFF).len();
        changes.push(Line::from(format!("  … {}", text::count(hidden, "more line"))).dim());
    }
    match result {
        Some((output, _)) if is_unfolded => {
            lines.extend(changes.into_iter().chain(plain(output, "  ", Style::new().dim())))
        }
        Some((output, true)) => {
            lines.extend(plain(&text::headline(output, 160), "  ", Style::new().red()))
        }
        _ => lines.extend(changes),
    }
    lines
}

/// What an `edit` or a `write` puts in, and takes out.
fn diff(call: &ToolCall) -> Vec<Line<'static>> {
    let input = call.input();
    let [old, new, content] =
        ["old", "new", "content"].map(|name| input[name].as_str().unwrap_or_default());
    let ended = |text: &str| text.lines().map(|line| format!("{line}\n")).collect::<String>();
    let (old, new) = (ended(old), ended(if call.name == "write" { content } else { new }));
    let diff = TextDiff::from_lines(&old, &new);
    let changes = diff.iter_all_changes().flat_map(|change| match change.tag() {
        ChangeTag::Delete => plain(change.value(), "  - ", Style::new().red()),
        ChangeTag::Insert => plain(change.value(), "  + ", Style::new().green()),
        ChangeTag::Equal => plain(change.value(), "    ", Style::new().dim()),
    });
    changes.collect()
}
