//! Tells a model's answer from the thinking that some servers leave before it.

use super::message::Message;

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
