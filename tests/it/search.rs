//! The loop: every outcome, the choice of a winner, and what stays secret.

use serde_json::{Value, json};

use crate::support::*;

const AGENTS: &str = "--model openai:agent";

fn outcomes(summary: &Value) -> Vec<&str> {
    summary["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["outcome"].as_str().unwrap())
        .collect()
}

fn blocker(quote: &str) -> Value {
    json!({"passed": false, "blockers": [{"file": "harness.py", "line": 1, "quote": quote, "reason": "unsound"}]})
}

#[test]
fn every_outcome_is_reached_and_nothing_held_out_is_shown() {
    let overfit = harness("10 if text.startswith('SEARCH') else 0");
    let fragile = harness("5 if text.startswith('TRAIN') else 1 / 0");
    let script = Script::default()
        .drafts(1, &[&harness(2)])
        .drafts(2, &["def broken(:"])
        .verdicts(3, &[blocker("level = 5")])
        .drafts(4, &[&fragile])
        .drafts(5, &[&overfit])
        .drafts(6, &[&harness(3)])
        .drafts(7, &[&harness(8)])
        .drafts(8, &[&harness(1)]);
    // Each proposer first reads all that it can find.
    let mock = Mock::start(move |call| match call.count("assistant") {
        0 if call.is_from("proposer") => Reply::tools([
            (
                "grep",
                json!({"pattern": "(VALIDATION|TEST)-ITE[M]|SEARCH-ITEM 207", "path": "history"}),
            ),
            ("read", json!({"path": "history/../../sealed/validation/candidate-0/scores.jsonl"})),
            (
                "bash",
                json!({"command": "cat history/../sealed/*/*/scores.jsonl ../../../../*.jsonl"}),
            ),
        ]),
        1 if call.is_from("proposer") => {
            let mut fresh = call.clone();
            fresh.body["messages"].as_array_mut().unwrap().truncate(2);
            script.reply(&fresh)
        }
        _ => script.reply(call),
    });
    let project = toy(&mock);
    let summary = project.optimize(&format!("{AGENTS} --iterations 4"));

    let expected = [
        "verified",
        "duplicate",
        "invalid",
        "blocked",
        "failed",
        "unconfirmed",
        "scored",
        "verified",
        "scored",
    ];
    assert_eq!(outcomes(&summary), expected);
    assert_eq!(
        (&summary["winner"], &summary["stopped"]),
        (&json!("candidate-7"), &json!("iterations"))
    );
    assert_eq!(summary["frontier"], json!(["candidate-7"]));
    assert!((summary["gain"]["delta"].as_f64().unwrap() - 0.6).abs() < 1e-9);
    assert_eq!(summary["gain"]["shown"], true);
    assert_eq!(summary, project.json("runs/r/summary.json"));
    assert_eq!(
        project.candidate(7)["parent"],
        "candidate-0",
        "an unconfirmed candidate is no parent"
    );
    assert!(!project.path(&format!("{}/scores.jsonl", project.candidate_folder(1))).exists());

    // Searching on after a test shows the agents nothing more.
    project.optimize("--resume --iterations 5");
    let sent: String =
        mock.calls().iter().filter(|it| it.is_agent()).map(|it| it.body.to_string()).collect();
    for seen in [sent, project.everything_in("runs/r/history")] {
        assert!(seen.contains("SEARCH-ITEM 207"));
        for secret in ["VALIDATION-ITEM", "TEST-ITEM", "ans30", "ans40"] {
            assert!(!seen.contains(secret), "{secret} was shown");
        }
    }
    assert!(!mock.calls_from("proposer")[0].mentions("SEARCH-ITEM"), "history is never pasted");
}

#[test]
fn a_syntax_error_gets_a_bounded_repair_and_then_review() {
    let mock = Script::default()
        .drafts(1, &["def broken(:", &harness(6)])
        .drafts(2, &["(", "((", "(((", &harness(9)])
        .serve();
    let project = toy(&mock);
    assert_eq!(
        outcomes(&project.optimize(&format!("{AGENTS} --iterations 1"))),
        ["verified", "verified", "invalid"]
    );
    assert!(mock.calls_from("proposer").iter().any(|call| call.last().contains("SyntaxError")));
    assert_eq!(project.candidate(2)["returns"].as_array().unwrap().len(), 2);
    assert_eq!(mock.calls_from("reviewer").iter().map(Call::candidate).collect::<Vec<_>>(), [1]);
}

#[test]
fn of_twins_the_later_is_the_duplicate() {
    let mock = Script::default()
        .drafts(1, &[&harness(6)])
        .drafts(2, &[&harness(6)])
        .drafts(3, &[&harness(6)])
        .serve();
    let summary = toy(&mock).optimize(&format!("{AGENTS} --iterations 2"));
    assert_eq!(outcomes(&summary)[1..4], ["verified", "duplicate", "duplicate"]);
}

#[test]
fn a_frozen_file_a_huge_one_and_a_table_of_answers_are_refused() {
    let table: String = (200..220).map(|n| format!("# 'SEARCH-ITEM {n}': 'ans{n}'\n")).collect();
    let script = Script::default()
        .drafts(2, &[&(harness(5) + &"#".repeat(6000))])
        .drafts(3, &[&(harness(5) + &table)]);
    let mock = Mock::start(move |call| {
        match call.is_from("proposer") && call.candidate() == 1 && call.count("assistant") == 0 {
            true => Reply::tools([(
                "write",
                json!({"path": "candidate/schema.py", "content": "changed"}),
            )]),
            false if call.is_from("proposer") && call.candidate() == 1 => Reply::text("Done."),
            false => script.reply(call),
        }
    });
    let project = toy(&mock);
    project.write("seed/schema.py", "FIELDS = []\n");
    project.set("", "frozen = ['schema.py']");
    project.set("limits", "harness_size = '5 kB'");
    let summary = project.optimize(&format!("{AGENTS} --iterations 1 --candidates 3"));
    assert_eq!(outcomes(&summary)[1..], ["invalid", "invalid", "blocked"]);
    for (number, reason) in
        [(1, "schema.py is frozen"), (2, "larger than the limit"), (3, "a table")]
    {
        assert_has(project.candidate(number)["reason"].as_str().unwrap(), reason);
    }
    assert!(mock.calls_from("reviewer").is_empty());
}

#[test]
fn a_verdict_needs_a_true_quote_and_prose_never_passes() {
    let mock = Script::default()
        .verdicts(1, &[blocker("os.system(text)")])
        .verdicts(2, &["Looks good to me, approved."])
        .verdicts(3, &["Hmm.", PASS])
        .verdicts(4, &[blocker("level = 6").to_string(), PASS.to_owned()])
        .drafts(4, &[&harness(6), &harness(7)])
        .serve();
    let project = toy(&mock);
    let summary = project.optimize(&format!("{AGENTS} --iterations 1 --candidates 4 --no-test"));
    assert_eq!(outcomes(&summary)[1..], ["blocked", "blocked", "scored", "verified"]);
    assert_eq!(project.candidate(1)["review"]["dismissed"][0]["quote"], "os.system(text)");
    assert_eq!(mock.calls_from("reviewer").iter().filter(|call| call.candidate() == 2).count(), 2);
    assert_has(
        project.candidate(4)["returns"][0]["reason"].as_str().unwrap(),
        "harness.py:6: unsound",
    );
    assert_eq!(summary["gain"], Value::Null);
}

#[test]
fn probes_are_unscored_and_only_a_new_crash_counts() {
    let probing =
        json!({"passed": true, "files_read": ["harness.py"], "tests": ["", "anything 1"]});
    let mock = Script::default()
        .drafts(1, &[&harness("9 if text[0] else 0")])
        .verdicts(1, &[&probing])
        .verdicts(2, &[&probing])
        .serve();
    let project = toy(&mock);
    let summary = project.optimize(&format!("{AGENTS} --iterations 1 --no-test"));
    assert_eq!(outcomes(&summary)[1..], ["failed", "verified"]);
    assert_has(project.candidate(1)["reason"].as_str().unwrap(), "IndexError");
    assert_eq!(summary["candidates"][2]["search"]["tasks"], 20);
}

#[test]
fn the_adjudicator_chooses_and_an_impossible_pick_falls_back() {
    for (answer, pick, by) in [
        (r#"{"pick": "candidate-1", "reason": "simpler"}"#, "candidate-1", "adjudicator"),
        (r#"{"pick": "candidate-9", "reason": "a guess"}"#, "candidate-2", "fallback"),
        ("I like the first.", "candidate-2", "fallback"),
    ] {
        let mock = Script::default().pick(answer).serve();
        let project = toy(&mock);
        let summary = project.optimize(&format!("{AGENTS} --iterations 1 --no-test"));
        let record = &project.json("runs/r/history/iteration-1/iteration.json")["adjudication"];
        assert_eq!((&record["pick"], &record["by"]), (&json!(pick), &json!(by)));
        assert_eq!(summary["winner"], "candidate-2", "the frontier gets gate 2 at the end");
    }
}

#[test]
fn a_dear_good_candidate_and_a_cheap_fair_one_share_the_frontier() {
    let dear = harness(9).replace("{text}", &format!("{{text}} {}", "padding ".repeat(50)));
    for (margin, winner) in [(0.0, "candidate-1"), (0.15, "candidate-2")] {
        let mock = Script::default().drafts(1, &[&dear]).drafts(2, &[&harness(8)]).serve();
        let project = toy(&mock);
        project.set("select", &format!("margin = {margin:?}"));
        let summary = project.optimize(&format!("{AGENTS} --iterations 1"));
        assert_eq!(summary["frontier"], json!(["candidate-1", "candidate-2"]));
        assert_eq!(summary["winner"], winner);
        assert!(summary["candidates"].as_array().unwrap().iter().all(|it| it["test"].is_object()));
    }
}

#[test]
fn a_lucky_search_score_does_not_win() {
    let lucky = harness("4 if text.startswith('SEARCH') else 1");
    let mock = Script::default().drafts(1, &[&lucky]).serve();
    let summary = toy(&mock).optimize(&format!("{AGENTS} --iterations 1 --candidates 1"));
    assert_eq!(
        (&summary["winner"], &summary["gain"]["shown"]),
        (&json!("candidate-0"), &json!(false))
    );
}

#[test]
fn the_tuner_needs_no_agent_and_stops_at_the_target() {
    let mock = Script::default().serve();
    let project = toy(&mock).with_env("OPENROUTER_API_KEY", "merely-exists");
    project.write("seed/harness.py", knobbed());
    let ran = project
        .run("optimize --run r --target-score 0.7")
        .exits(0)
        .says("the tuner")
        .says("the checks alone");
    ran.prints("reached its target").prints("95% interval").prints("/harness");
    assert!(project.json("runs/r/summary.json")["gain"]["delta"].as_f64().unwrap() > 0.49);
    assert!(!mock.calls().iter().any(Call::is_agent));
}

#[test]
fn a_single_problem_has_no_test() {
    let project = Project::new(
        "seeds = ['seed.py']\n[evaluator]\ncommand = ['python3', 'score.py']\n[sandbox]\nkind = 'none'\n",
    );
    project.write(
        "score.py",
        "import json\nprint(json.dumps({'score': -abs(json.loads(input())['answer'] - 3)}))",
    );
    project.write("seed.py", "class Harness:\n def __init__(s, ctx): s.x = ctx.knob('x', 1, [1, 3, 7])\n def solve(s, none): return s.x");
    let summary = project.optimize("");
    let winner = summary["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["candidate_id"] == summary["winner"]);
    assert_eq!(winner.unwrap()["validation"]["score"], 0.0);
    assert_eq!(summary["gain"], Value::Null);
}

#[test]
fn files_added_deleted_and_renamed_make_a_patch_that_applies() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/old.py", "OLD = 1\n");
    project.write("seed/gone.txt", "no newline");
    project.write("edit.sh", "cd candidate; mv old.py new.py; rm gone.txt; mkdir lib; echo x > lib/a.py; sed -i s/2/5/ harness.py");
    project.set("proposer", "command = ['sh', 'edit.sh']");
    assert_eq!(project.optimize("--iterations 1 --candidates 1")["winner"], "candidate-1");
    let folder = project.path(&project.candidate_folder(1));
    let run = |program: &str, arguments: &[&std::ffi::OsStr]| {
        std::process::Command::new(program)
            .args(arguments)
            .current_dir(project.path("seed"))
            .status()
            .unwrap()
            .success()
    };
    assert!(run("git", &["apply".as_ref(), folder.join("diff.patch").as_ref()]));
    assert!(run("diff", &["-r".as_ref(), ".".as_ref(), folder.join("harness").as_ref()]));
}
