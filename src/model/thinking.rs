//! Tells a model's answer from its thinking, which some servers leave before it.

use super::message::{AssistantTurn, BYTES_PER_TOKEN, Message};
use super::request::ModelRequest;

/// A reply's count may include a few tokens that show nothing, such as its end.
const UNSEEN_TOKENS: u64 = 7;

/// The marks around thinking. Nearly all models that think use the first.
pub const THINKING_MARKS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// The end of `reply`, after any thinking; nothing, if the thinking never ends.
///
/// Marks that the prompt itself speaks of are a format that the caller asked for, and stay.
pub fn without_thinking<'a>(reply: &'a str, prompt: &[Message]) -> &'a str {
    let is_asked_for = |mark: &str| {
        prompt.iter().any(|message| {
            !matches!(message, Message::Assistant(_)) && message.content().contains(mark)
        })
    };
    let after_thinking = |text: &'a str| {
        let end = THINKING_MARKS.iter().enumerate().find_map(|(place, &(open, close))| {
            let end = text.split_once(close).map(|(_, rest)| rest);
            match text.trim_start().starts_with(open) {
                true => (place == 0 || !is_asked_for(open)).then(|| end.unwrap_or_default()),
                // A chat template may have opened it, in the prompt.
                false => end.filter(|_| place == 0 && !text.contains(open) && !is_asked_for(close)),
            }
        });
        end.map(str::trim_start)
    };
    std::iter::successors(Some(reply), |text| after_thinking(text)).last().unwrap_or(reply)
}

/// An estimate, for a provider that does not count thinking apart. `output` is its count of all.
pub(super) fn thinking_tokens(
    turn: &AssistantTurn,
    output: Option<u64>,
    request: &ModelRequest,
) -> u64 {
    let (prompt, is_one_reply) = match request {
        ModelRequest::Built(request) => (&request.messages[..], request.tools.is_empty()),
        ModelRequest::Proxied(_) => (&[][..], false),
    };
    let said = without_thinking(&turn.content, prompt).len();
    let calls: usize = turn.tool_calls.iter().map(|call| call.arguments.len()).sum();
    let (shown, visible) =
        (turn.content.len() - said + turn.thinking().len(), (said + calls) as u64);
    let has_block = turn.reasoning.iter().any(|item| {
        item["type"]
            .as_str()
            .is_some_and(|kind| kind.contains("thinking") || kind.contains("reasoning"))
    });
    // A token has a byte or more, so more tokens than that were hidden.
    let is_hidden = is_one_reply && output.is_some_and(|output| output > visible + UNSEEN_TOKENS);
    match shown > 0 || has_block || is_hidden {
        true => output
            .map_or(shown as u64 / BYTES_PER_TOKEN, |all| {
                all.saturating_sub(visible.div_ceil(BYTES_PER_TOKEN))
            })
            .max(1),
        false => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_goes_and_a_format_that_was_asked_for_stays() {
        let said = |reply, prompt: &str| without_thinking(reply, &[Message::user(prompt)]);
        assert_eq!(said(" <think>7?</think>\n\n8 ", ""), "8 ");
        assert_eq!(said("maybe 7</think>8", ""), "8");
        assert_eq!(said("<think>it is 7, or", ""), "");
        assert_eq!(said("[THINK]7[/THINK]8", ""), "8");
        for kept in ["<thinking>7</thinking>8", "  plain", "Write <think>x</think> to think."] {
            assert_eq!(said(kept, "Reason in <thinking> tags."), kept);
        }
    }
}
