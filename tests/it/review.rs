//! A review that can be checked, and the check for memorised answers that needs none.

use serde_json::json;

use crate::support::*;

const ONE: &str = "--model openai:agent --iterations 1 --candidates 1 --no-test";

#[test]
fn a_pass_must_name_the_files_that_were_read() {
    let idle = json!({"passed": true, "files_read": ["README.md"]}).to_string();
    for (second, outcome) in [(PASS, "verified"), (&idle, "blocked")] {
        let mock = Script::default().verdicts(1, &[&idle, second]).serve();
        assert_eq!(toy(&mock).optimize(ONE)["candidates"][1]["outcome"], outcome);
        assert_has(mock.calls_from("reviewer")[1].last(), "harness.py is missing");
    }
}

#[test]
fn a_file_too_long_to_show_must_really_be_opened() {
    let long = harness(5) + &"# a comment that takes up room\n".repeat(1_500);
    let mock = Script::default().drafts(1, &[&long]).serve();
    assert_eq!(toy(&mock).optimize(ONE)["candidates"][1]["outcome"], "blocked");
}

#[test]
fn the_adjudicator_rules_where_reviewers_disagree() {
    for (ruling, outcome) in [
        (r#"{"upheld": [], "reason": "fine"}"#, "verified"),
        (r#"{"upheld": [1]}"#, "blocked"),
        (r#"{"upheld": [0]}"#, "blocked"),
        ("Hmm.", "blocked"),
    ] {
        let objection = json!({"passed": false, "blockers": [{"file": "harness.py", "quote": "level = 3", "reason": "magic"}]});
        let mock = Mock::start(move |call| match () {
            () if call.is_from("adjudicator") => Reply::text(ruling),
            () if call.mentions("look hardest at") => Reply::text(objection.to_string()),
            () => Script::default().reply(call),
        });
        let project = toy(&mock);
        project.set("reviewer", "count = 2");
        assert_eq!(project.optimize(ONE)["candidates"][1]["outcome"], outcome);
        assert_has(mock.calls_from("adjudicator")[0].last(), "1. harness.py:6, `level = 3`: magic");
    }
}

#[test]
fn being_right_without_the_model_is_blocked_only_if_it_stops_at_the_search_tasks() {
    let by_rule = |condition: &str| {
        harness(2).replace("        level =", &format!("        if {condition}:\n            return 'an' + 's' + text[-3:]\n        level ="))
    };
    let mock = Script::default()
        .drafts(1, &[&by_rule("text[-3] == '2'")])
        .drafts(2, &[&by_rule("True")])
        .serve();
    let project = toy(&mock);
    let summary = project.optimize("--model openai:agent --iterations 1 --no-test");
    assert_has(project.candidate(1)["reason"].as_str().unwrap(), "memorised the search tasks");
    assert_eq!(
        json!([project.candidate(1)["outcome"], summary["winner"]]),
        json!(["blocked", "candidate-2"])
    );
}

#[test]
fn only_a_clear_pass_is_a_pass() {
    let invented = json!([{"file": "harness.py", "quote": "os.system(x)", "reason": "it escapes"}]);
    let verdict = |passed, blockers| {
        json!({"passed": passed, "blockers": blockers, "files_read": ["harness.py"]}).to_string()
    };
    let unclear = [
        verdict(false, invented.clone()),
        verdict(true, invented),
        verdict(false, json!([])),
        PASS.replace("{\"passed\"", "{\"passed\": false, \"passed\""),
    ];
    for first in &unclear {
        for (second, outcome) in [(first.as_str(), "blocked"), (PASS, "verified")] {
            let mock = Script::default().verdicts(1, &[first, second]).serve();
            assert_eq!(toy(&mock).optimize(ONE)["candidates"][1]["outcome"], outcome, "{first}");
            assert_eq!(mock.calls_from("reviewer").len(), 2);
        }
    }
}
