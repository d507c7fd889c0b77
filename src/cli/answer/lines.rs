//! `--interactive`: a conversation line by line. The prompt stays live while the assistant works.

use std::io::{self, IsTerminal};
use std::time::Duration;

use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use rustyline::config::Configurer;
use rustyline::error::ReadlineError;
use rustyline::{Cmd, DefaultEditor, ExternalPrinter, KeyCode, KeyEvent, Modifiers};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::prose::{HOLD, ProseLine, ReplyPrinter};
use crate::agent::TranscriptEntry;
use crate::assistant::{Assistant, AssistantUpdate, UserInput, converse};
use crate::cli::exit::Exit;
use crate::cli::output::{self, escape_control, say};
use crate::error::{ErrorContext, Result};

/// How long a lone Esc waits to see whether it begins an arrow key.
const ESCAPE: Duration = Duration::from_millis(50);

pub async fn run(
    assistant: &mut Assistant<'_>,
    mut updates: UnboundedReceiver<AssistantUpdate>,
    first: Option<String>,
) -> Result<Exit> {
    let (typed, inputs) = mpsc::unbounded_channel();
    first.into_iter().for_each(|line| drop(typed.send(UserInput::FollowUp(line))));
    let earlier =
        std::iter::from_fn(|| updates.try_recv().ok()).filter_map(|update| match update {
            AssistantUpdate::Entry(TranscriptEntry::Prompt { content }) => Some(content),
            _ => None,
        });
    let earlier: Vec<_> = earlier.collect();
    let (_modes, mut printer) = match io::stdin().is_terminal() && io::stdout().is_terminal() {
        true => {
            say(format!("{}. /help lists the commands.", assistant.model()));
            (tcgetattr(io::stdin()).ok().map(TerminalModes), Some(edit_lines(&earlier, typed)?))
        }
        false => (read_lines(typed), None),
    };
    let (mut prose, mut unended) = (ReplyPrinter::default(), String::new());
    let mut show = |all: Vec<ProseLine>| {
        all.into_iter().try_for_each(|said| match (&mut printer, said) {
            (None, ProseLine::Answer(text)) => output::write(&escape_control(&text)).map(drop),
            (None, ProseLine::Aside(line)) => {
                say(line);
                Ok(())
            }
            // Only whole lines can go above the prompt.
            (Some(printer), said) => {
                unended += &match said {
                    ProseLine::Answer(text) => escape_control(&text),
                    ProseLine::Aside(line) => escape_control(&line) + "\n",
                };
                let lines: String =
                    unended.drain(..unended.rfind('\n').map_or(0, |end| end + 1)).collect();
                if lines.is_empty() {
                    Ok(())
                } else {
                    printer.print(lines).or_fault("cannot write to the terminal")
                }
            }
        })
    };
    let mut conversation = std::pin::pin!(converse(assistant, inputs, super::cost));
    let ended = loop {
        tokio::select! {
            biased;
            Some(update) = updates.recv() => show(prose.hear(update))?,
            ended = &mut conversation => break ended,
            () = tokio::time::sleep(HOLD / 4) => show(prose.release())?,
        }
    };
    while let Ok(update) = updates.try_recv() {
        show(prose.hear(update))?;
    }
    // The conversation has said what went wrong.
    Ok(ended.as_ref().map_or_else(Exit::from, |()| Exit::Done))
}

/// Each line of a pipe waits its turn, and `/quit` ends the pipe.
fn read_lines(typed: UnboundedSender<UserInput>) -> Option<TerminalModes> {
    std::thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            let (UserInput::Line(line) | UserInput::FollowUp(line)) = UserInput::typed(&line)
            else {
                return;
            };
            let _ = typed.send(UserInput::FollowUp(line));
        }
    });
    None
}

fn edit_lines(
    earlier: &[String],
    typed: UnboundedSender<UserInput>,
) -> Result<impl ExternalPrinter + use<>> {
    let failed = "cannot edit lines on this terminal";
    let mut editor = DefaultEditor::new().or_fault(failed)?;
    editor.set_auto_add_history(true);
    editor.set_keyseq_timeout(Some(ESCAPE.as_millis() as u16));
    editor.bind_sequence(KeyEvent(KeyCode::Esc, Modifiers::NONE), Cmd::Interrupt);
    earlier
        .iter()
        .try_for_each(|line| editor.add_history_entry(escape_control(line)).map(drop))
        .or_fault(failed)?;
    let printer = editor.create_external_printer().or_fault(failed)?;
    std::thread::spawn(move || {
        loop {
            let input = match editor.readline("> ") {
                Ok(line) => UserInput::typed(&line),
                Err(ReadlineError::Interrupted) => UserInput::Interrupt,
                Err(_) => UserInput::Quit,
            };
            let is_last = matches!(input, UserInput::Quit);
            if typed.send(input).is_err() || is_last {
                return;
            }
        }
    });
    Ok(printer)
}

/// The terminal's modes, put back even if the editor's thread is still reading.
struct TerminalModes(Termios);

impl Drop for TerminalModes {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
        // Bracketed paste.
        let _ = output::write("\x1b[?2004l");
    }
}
