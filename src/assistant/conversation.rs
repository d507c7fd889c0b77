//! Turn after turn, with the user free to speak meanwhile. Both front ends run on this.

use std::collections::VecDeque;

use tokio::sync::mpsc::UnboundedReceiver;

use super::{Assistant, AssistantAnswer, AssistantUpdate};
use crate::error::{Error, Result};

const HELP: &str = "Type while it works to steer it, and Esc to interrupt. /next TEXT waits for the turn's end. \
    /model [NAME] shows or changes the model, /compact shortens the conversation, /cost says what it has cost, /quit ends it. \
    In --tui, Ctrl-O unfolds tool calls.";

pub enum UserInput {
    /// A question or a command, or during a turn, a note that steers it.
    Line(String),
    /// The same, for after the present turn.
    FollowUp(String),
    Interrupt,
    Quit,
}

impl UserInput {
    pub fn typed(line: &str) -> Self {
        match command(line) {
            Some(("quit" | "exit", _)) => Self::Quit,
            Some(("next", text)) => Self::FollowUp(text.to_owned()),
            Some(_) => Self::FollowUp(line.trim().to_owned()),
            None => Self::Line(line.trim().to_owned()),
        }
    }
}

/// Its name and the rest. A path, such as `/etc/hosts`, is no command.
fn command(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.chars().all(char::is_alphabetic).then_some((name, rest.trim()))
}

/// Ends at `Quit`, or when the inputs have ended and all is answered. The
/// result is the last turn's, so that a script can tell that it failed.
pub async fn converse(
    assistant: &mut Assistant<'_>,
    mut inputs: UnboundedReceiver<UserInput>,
    cost: impl Fn(&Assistant<'_>) -> String,
) -> Result<()> {
    let (inbox, events, updates) = (
        assistant.inbox.clone(),
        assistant.parts.model.meter().events.clone(),
        assistant.parts.updates.clone(),
    );
    let (mut waiting, mut answer, mut outcome) = (VecDeque::new(), None, Ok(()));
    loop {
        let _ = updates.send(AssistantUpdate::Idle {
            answer: answer.take(),
            model: assistant.model().to_owned(),
            spent: assistant.spent(),
        });
        // A note that came too late for its turn begins the next.
        let line = loop {
            match inbox.next_note().or_else(|| waiting.pop_front()) {
                Some(line) if line.is_empty() => {}
                Some(line) => break line,
                None => match inputs.recv().await {
                    Some(UserInput::Line(line) | UserInput::FollowUp(line)) => {
                        waiting.push_back(line)
                    }
                    Some(UserInput::Interrupt) => {}
                    Some(UserInput::Quit) => return Ok(()),
                    None => return outcome,
                },
            }
        };
        let _ = updates.send(AssistantUpdate::Busy);
        let listen = async {
            while let Some(input) = inputs.recv().await {
                match input {
                    UserInput::Line(line) if line.is_empty() => {}
                    UserInput::Line(line) => inbox.hear(line),
                    UserInput::FollowUp(line) => waiting.push_back(line),
                    stop => return stop,
                }
            }
            std::future::pending().await
        };
        let done = tokio::select! {
            done = obey(assistant, &line, &cost) => done,
            stop = listen => match stop {
                UserInput::Quit => return Ok(()),
                _ => Err(Error::Interrupted),
            },
        };
        assistant.session.transcript.abandon_calls()?;
        outcome = done.map(|given| answer = given);
        match &outcome {
            Err(Error::Interrupted) => {
                let dropped: Vec<_> =
                    std::iter::from_fn(|| inbox.next_note()).chain(waiting.drain(..)).collect();
                events.notice(dropped.iter().fold("Interrupted.".to_owned(), |said, line| {
                    format!("{said} Not sent: {line}")
                }));
            }
            Err(error) => events.notice(format!("error: {error}")),
            Ok(()) => {}
        }
    }
}

async fn obey(
    assistant: &mut Assistant<'_>,
    line: &str,
    cost: impl Fn(&Assistant<'_>) -> String,
) -> Result<Option<AssistantAnswer>> {
    let said = match command(line) {
        None => return assistant.turn(Some(line)).await.map(Some),
        Some(("cost", _)) => cost(assistant),
        Some(("compact", _)) => match assistant.compact().await? {
            true => "The older turns are replaced by notes.".to_owned(),
            false => "There is too little to compact.".to_owned(),
        },
        Some(("model", name)) => {
            if !name.is_empty() {
                assistant.switch_to(name).await?;
            }
            format!("The model is {}.", assistant.model())
        }
        Some(_) => HELP.to_owned(),
    };
    assistant.parts.model.meter().events.notice(said);
    Ok(None)
}
