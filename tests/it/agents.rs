//! The tool loop, through `answer` and through the proposer.

use serde_json::json;

use crate::support::*;

#[test]
fn a_huge_file_is_paged() {
    let mock = Mock::start(|call| match call.count("assistant") {
        0 => Reply::tools([
            ("read", json!({"path": "trace.jsonl"})),
            ("grep", json!({"pattern": "x"})),
        ]),
        _ => Reply::text("Done."),
    });
    let project = toy(&mock);
    project.write("trace.jsonl", ("x".repeat(999) + "\n").repeat(50_000));
    project.ask("look", "").exits(0);
    assert!(mock.calls()[1].body.to_string().len() < 120_000);
}

#[test]
fn thinking_alone_or_cut_off_is_never_a_candidate_or_a_verdict_but_is_booked() {
    let mock = Mock::start(|call| match write_harness(&harness(9)) {
        Reply::Said(message, _) if call.is_from("proposer") && call.candidate() == 1 => {
            Reply::Said(message, "length")
        }
        _ if call.is_from("reviewer") => Reply::text(format!("<think>Perhaps {PASS}")),
        _ => Script::default().reply(call),
    });
    let project = toy(&mock);
    let spent = &project.optimize("--model openai:agent --iterations 1 --no-test")["spent"];
    assert_eq!([1, 2].map(|it| project.candidate(it)["outcome"].clone()), ["invalid", "blocked"]);
    assert_eq!(spent["calls"], mock.count());
    assert!(spent["by_stage"]["review"]["tokens"].as_u64().unwrap() > 0);
}

#[test]
fn a_long_conversation_is_compacted_with_its_rules_and_pairs_whole() {
    const WINDOW: usize = 12_000;
    let turns = std::sync::atomic::AtomicUsize::new(0);
    let mock = Mock::start(move |call| {
        if call.body["messages"].to_string().len() / 4 > WINDOW {
            return Reply::error(400, "maximum context length exceeded");
        }
        if !call.is_from("proposer") {
            let is_compaction = call.body["model"] == "agent" && !call.is_agent();
            return if is_compaction {
                Reply::text("MY NOTES")
            } else {
                Script::default().reply(call)
            };
        }
        match turns.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
            ..20 => Reply::tools([(
                "read",
                json!({"path": "history/iteration-0/candidate-0/scores.jsonl"}),
            )]),
            20 => write_harness(&harness(7)),
            _ => Reply::text("Done."),
        }
    });
    let project = toy(&mock);
    project.set(
        "proposer",
        &format!("model = {{ name = 'openai:agent', context_window = {WINDOW} }}"),
    );
    assert_eq!(
        project.optimize("--iterations 1 --candidates 1 --no-test")["winner"],
        "candidate-1"
    );
    let calls = mock.calls_from("proposer");
    assert_eq!(calls.len(), 22, "none overflowed");
    assert!(calls[21].mentions("MY NOTES"));
    for call in &calls {
        assert_eq!(call.messages()[..2], calls[0].messages()[..2]);
        let asked: usize =
            call.messages().iter().filter_map(|it| Some(it["tool_calls"].as_array()?.len())).sum();
        assert_eq!(asked, call.count("tool"));
    }
}
