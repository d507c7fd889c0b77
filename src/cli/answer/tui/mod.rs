//! `--tui`: a conversation on the whole screen.

mod log;
mod markdown;
mod screen;
mod wrap;

use std::io;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use self::screen::ChatScreen;
use crate::assistant::{Assistant, AssistantUpdate, UserInput, converse};
use crate::cli::exit::Exit;
use crate::error::{ErrorContext, Result};

/// However fast text arrives, the screen is drawn no more often.
const FRAME: Duration = Duration::from_millis(30);

/// Leaves the terminal as it was, on every way out. ratatui's hook does so on a panic.
struct TerminalGuard(DefaultTerminal);

impl TerminalGuard {
    fn new() -> io::Result<Self> {
        let taken = Self(ratatui::try_init()?);
        execute!(io::stdout(), EnableBracketedPaste).map(|()| taken)
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}

pub async fn run(
    assistant: &mut Assistant<'_>,
    mut updates: UnboundedReceiver<AssistantUpdate>,
    first: Option<String>,
) -> Result<Exit> {
    let mut terminal = TerminalGuard::new().or_fault("cannot take over the terminal")?;
    let ((typed, inputs), (pressed, mut keys)) =
        (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    first.into_iter().for_each(|line| drop(typed.send(UserInput::FollowUp(line))));
    std::thread::spawn(
        move || while event::read().is_ok_and(|event| pressed.send(event).is_ok()) {},
    );
    let mut conversation = std::pin::pin!(converse(assistant, inputs, super::cost));
    let (mut screen, mut frames, mut is_stale) =
        (ChatScreen::default(), tokio::time::interval(FRAME), true);
    frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            ended = &mut conversation => return ended.map(|()| Exit::Done),
            Some(update) = updates.recv() => screen.hear(update),
            key = keys.recv() => {
                let input = key.map_or(Some(UserInput::Quit), |key| screen.press(key));
                input.into_iter().for_each(|input| drop(typed.send(input)));
            }
            _ = frames.tick(), if is_stale => {
                terminal.0.draw(|frame| screen.draw(frame)).or_fault("cannot draw on the terminal")?;
                is_stale = false;
                continue;
            }
        }
        is_stale = true;
    }
}
