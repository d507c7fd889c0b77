//! Models that think before they answer, and count that toward the reply's cap.

use serde_json::json;

use crate::support::*;

/// Thinks for 300 tokens, unless it is told not to.
fn thinker(call: &Call) -> Reply {
    let thought = if call.body["reasoning_effort"] == "none" { 0 } else { 300 };
    let cap = call.body["max_tokens"].as_u64().unwrap();
    let (content, finish) = match cap > thought {
        true => (Script::answer(call.last()), "stop"),
        false => (String::new(), "length"),
    };
    let message =
        json!({"content": content, "reasoning_content": "Hm. ".repeat(thought.min(cap) as usize)});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": cap.min(thought + 2)});
    Reply::json(
        200,
        json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}),
    )
}

#[test]
fn a_small_cap_is_for_the_visible_reply_and_thinking_is_metered_and_traced() {
    let mock = Mock::start(thinker);
    let project = toy(&mock);
    let evaluated =
        project.run("eval seed --json").exits(0).says("thinks before it answers").json();
    assert_eq!(json!([evaluated["score"], evaluated["tokens"]]), json!([0.2, 312.0]));
    assert_has(&project.everything_in(evaluated["results"].as_str().unwrap()), "Hm. Hm.");
}

#[test]
fn the_tuner_searches_over_the_effort() {
    let mock = Mock::start(thinker);
    let project = toy(&mock);
    let summary = project.optimize("--iterations 3 --candidates 1");
    project.run("export --to shipped").exits(0);
    assert_eq!(project.json("shipped/knobs.json")["reasoning_effort"], "none", "{summary:#}");
}

#[test]
fn replies_that_stay_empty_stop_check_and_the_run() {
    let mock = Mock::start(thinker);
    let project = toy(&mock);
    project.set("model", "thinking_tokens = 100");
    for command in ["check", "optimize --run r"] {
        let ran = project.run(command);
        assert_ne!(ran.status, Some(0));
        assert_has(&(ran.stdout + &ran.stderr), "raise `thinking_tokens`");
    }
}
