//! The tool loop, through `answer` and through the proposer.

use serde_json::json;

use crate::support::*;

#[test]
fn answer_reads_and_edits_its_folder_and_its_text_stays_text() {
    let mock = Mock::start(|call| match call.count("assistant") {
        0 => Reply::tools([
            ("edit", json!({"path": "note.txt", "old": "draft", "new": "final"})),
            ("read", json!({"path": "../test.jsonl"})),
        ]),
        _ => Reply::text("Done.\x1b[2J"),
    });
    let project = toy(&mock);
    project.write("desk/note.txt", "a draft\r\n");
    let ran =
        project.run("answer 'finish the note' --model openai:agent --workspace desk").exits(0);
    assert_eq!(ran.stdout, "Done.\\u{1b}[2J\n");
    assert_eq!(project.read("desk/note.txt"), "a final\r\n");
    assert_has(mock.calls()[1].last(), "outside your folder");
}

#[test]
fn bash_works_in_the_folder_and_sees_no_key() {
    if !has_native() {
        return;
    }
    let mock = Mock::start(|call| match call.count("assistant") {
        0 => Reply::tools([("bash", json!({"command": "echo $((6 * 7)) > made; cat made; env"}))]),
        _ => Reply::text(call.last()),
    });
    let project = toy(&mock).with_env("OPENAI_API_KEY", "sk-secret");
    assert!(
        !project
            .run("answer go --model openai:agent")
            .exits(0)
            .prints("42")
            .stdout
            .contains("sk-secret")
    );
    assert_eq!(project.read("made"), "42\n");
}

#[test]
fn answer_takes_the_free_router_for_a_lone_key_and_otherwise_needs_a_model() {
    let mock = Mock::start(|_| Reply::text("Hello."));
    let project = toy(&mock).with_env("OPENROUTER_BASE_URL", &mock.url);
    project.run("answer hi").exits(2).says("OPENROUTER_API_KEY");
    project.with_env("OPENROUTER_API_KEY", "key").run("answer hi").exits(0);
    assert_eq!(mock.calls()[0].body["model"], "openrouter/free");
}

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
    project.run("answer look --model openai:agent").exits(0);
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
