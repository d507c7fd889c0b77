//! The log, the editor and the status line, and what each key does to them.

use ratatui::Frame;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph};
use ratatui_textarea::TextArea;

use super::log::ChatLog;
use crate::assistant::{AssistantUpdate, UserInput};
use crate::cli::output::escape_control;
use crate::text::dollars;

const MAX_EDITOR_HEIGHT: usize = 8;
const WHEN_IDLE: &str = "Enter sends · Alt-Enter new line · /help";
const WHEN_BUSY: &str = "working · Enter steers · Tab queues · Esc interrupts";

#[derive(Default)]
pub struct ChatScreen {
    log: ChatLog,
    editor: TextArea<'static>,
    /// Lines that were typed during this turn, and are yet to be taken up.
    waiting: Vec<String>,
    is_busy: bool,
    status: String,
    /// The first line shown, or `None` to follow the end.
    top: Option<usize>,
    /// Of the last drawing: the `top` that shows the end, and the log's height.
    end: usize,
    page: usize,
}

impl ChatScreen {
    pub fn hear(&mut self, update: AssistantUpdate) {
        match &update {
            AssistantUpdate::Busy => self.is_busy = true,
            AssistantUpdate::Idle { model, spent, .. } => {
                self.is_busy = false;
                self.status = format!(
                    "{model} · {}",
                    spent.total.dollars.map_or("cost unknown".to_owned(), dollars)
                );
            }
            AssistantUpdate::Entry(entry) => {
                self.waiting.retain(|line| Some(line.as_str()) != super::log::typed(entry))
            }
            _ => {}
        }
        self.log.hear(update);
    }

    pub fn press(&mut self, event: Event) -> Option<UserInput> {
        let key @ KeyEvent { code, modifiers, .. } = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) => {
                self.editor
                    .insert_str(escape_control(&text.replace("\r\n", "\n").replace('\r', "\n")));
                return None;
            }
            _ => return None,
        };
        match (code, modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Enter, _) if modifiers.is_empty() => return self.send(UserInput::typed),
            (KeyCode::Tab, _) => return self.send(|line| UserInput::FollowUp(line.to_owned())),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) if self.is_busy => {
                self.waiting.clear();
                return Some(UserInput::Interrupt);
            }
            (KeyCode::Char('c' | 'd'), true) if self.editor.is_empty() => {
                return Some(UserInput::Quit);
            }
            (KeyCode::Char('c'), true) => self.editor = TextArea::default(),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => self.editor.insert_newline(),
            (KeyCode::Char('o'), true) => self.log.toggle_folds(),
            (KeyCode::PageUp, _) => {
                self.top = Some(self.top.unwrap_or(self.end).saturating_sub(self.page))
            }
            (KeyCode::PageDown, _) => {
                self.top = self.top.map(|top| top + self.page).filter(|&top| top < self.end)
            }
            _ => drop(self.editor.input(key)),
        }
        None
    }

    fn send(&mut self, wrap: impl Fn(&str) -> UserInput) -> Option<UserInput> {
        let text = std::mem::take(&mut self.editor).lines().join("\n").trim().to_owned();
        let input = Some(wrap(&text)).filter(|_| !text.is_empty())?;
        self.top = None;
        let is_shown = self.is_busy && !text.starts_with('/') && !self.log.take_question();
        self.waiting.extend(is_shown.then_some(text));
        Some(input)
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let heights =
            [self.waiting.len().min(3), self.editor.lines().len().min(MAX_EDITOR_HEIGHT) + 1, 1];
        let [waiting, editor, status] = heights.map(|height| Constraint::Length(height as u16));
        let [log, waiting, editor, status] =
            Layout::vertical([Constraint::Fill(1), waiting, editor, status]).areas(frame.area());

        let lines = self.log.lines(log.width.into());
        self.page = usize::from(log.height).max(2) - 1;
        self.end = lines.len().saturating_sub(log.height.into());
        let shown = lines
            .into_iter()
            .skip(self.top.unwrap_or(self.end).min(self.end))
            .take(log.height.into());
        frame.render_widget(Paragraph::new(shown.cloned().collect::<Vec<_>>()), log);

        let queued = self
            .waiting
            .iter()
            .map(|line| Line::from(format!("waiting: {}", crate::text::squeeze(line))).dim());
        frame.render_widget(Paragraph::new(queued.collect::<Vec<_>>()), waiting);
        let title = if self.top.is_some() { " more below: PageDown " } else { "" };
        self.editor.set_block(
            Block::new().borders(Borders::TOP).title(title).border_style(Style::new().dim()),
        );
        self.editor.set_cursor_line_style(Style::new());
        frame.render_widget(&self.editor, editor);
        let hint = if self.is_busy { WHEN_BUSY } else { WHEN_IDLE };
        frame.render_widget(
            Line::from(escape_control(&format!("{} · {hint}", self.status))).dim(),
            status,
        );
    }
}
