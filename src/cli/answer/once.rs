//! One question: the answer streams to stdout, and progress goes to stderr.

use std::io;

use serde::Serialize;
use tokio::sync::mpsc::UnboundedReceiver;

use super::prose::{HOLD, ProseLine, ReplyPrinter};
use crate::assistant::{Assistant, AssistantAnswer, AssistantUpdate, UserInbox};
use crate::cli::exit::Exit;
use crate::cli::output::{self, Output, escape_control, say};
use crate::error::Result;
use crate::types::Spending;

#[derive(Serialize)]
struct PrintedAnswer<'a> {
    #[serde(flatten)]
    answer: &'a AssistantAnswer,
    model: &'a str,
    spent: Spending,
}

pub async fn run(
    assistant: &mut Assistant<'_>,
    mut updates: UnboundedReceiver<AssistantUpdate>,
    question: Option<String>,
    output: Output,
) -> Result<Exit> {
    // What a resumed session held has been shown before.
    while updates.try_recv().is_ok() {}
    let (inbox, mut prose) = (assistant.inbox.clone(), ReplyPrinter::default());
    let show = |all: Vec<ProseLine>| {
        all.into_iter().try_for_each(|said| match said {
            ProseLine::Answer(_) if output.json => Ok(()),
            ProseLine::Answer(text) => output::write(&escape_control(&text)).map(drop),
            ProseLine::Aside(line) => {
                say(line);
                Ok(())
            }
        })
    };
    let answered = {
        let mut turn = std::pin::pin!(assistant.turn(question.as_deref()));
        loop {
            tokio::select! {
                biased;
                Some(update) = updates.recv() => {
                    if matches!(update, AssistantUpdate::Question(_)) {
                        take_a_line(inbox.clone());
                    }
                    show(prose.hear(update))?;
                }
                answered = &mut turn => break answered,
                () = tokio::time::sleep(HOLD / 4) => show(prose.release())?,
            }
        }
    };
    while let Ok(update) = updates.try_recv() {
        show(prose.hear(update))?;
    }
    let answer = answered?;
    show(prose.finish(&answer))?;
    match output.json {
        true => output.print(
            &PrintedAnswer { answer: &answer, model: assistant.model(), spent: assistant.spent() },
            |_| String::new(),
        ),
        false => Ok(Exit::Done),
    }
}

fn take_a_line(inbox: UserInbox) {
    std::thread::spawn(move || {
        inbox.hear(io::stdin().lines().next().and_then(Result::ok).unwrap_or_default())
    });
}
