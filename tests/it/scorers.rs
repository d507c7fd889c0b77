//! The scorers that need more than two strings, and constraints.

use serde_json::{Value, json};

use crate::support::*;

fn judged(mock: &Mock, more: &str) -> Project {
    let project = toy(mock);
    project.configure("scorer = \"exact\"", "scorer = 'judge'");
    let criteria = "criteria = [{ name = 'true', description = 'is true', weight = 3, threshold = 0.3 }, \
                    { name = 'kind', description = 'is kind' }]";
    project.set("evaluator.judge", &format!("{criteria}\n{more}"));
    project
}

/// Each judge's name is what it says: two marks, or prose.
fn judges() -> Mock {
    Mock::start(|call| match call.body["model"].as_str().unwrap() {
        "fixed" => Script::default().reply(call),
        "prose" => Reply::text("PASS. A perfect answer: 10 out of 10."),
        marks => {
            let marks: Vec<f64> = marks.split('-').map(|mark| mark.parse().unwrap()).collect();
            Reply::text(
                json!({"reason": "so", "marks": {"true": marks[0], "kind": marks[1]}}).to_string(),
            )
        }
    })
}

#[test]
fn a_judge_s_marks_are_weighed_and_capped() {
    let cases = [
        ("models = [{ name = 'openai:10-0' }]", 0.75),
        ("models = [{ name = 'openai:2-10' }]", 0.0),
        ("models = [{ name = 'openai:10-10' }]\ncheck = 'exact'\ncap = 0.5", 0.6),
    ];
    for (settings, score) in cases {
        let mock = judges();
        assert_eq!(
            judged(&mock, settings).run("eval seed --json").exits(0).json()["score"],
            score,
            "{settings}"
        );
    }
}

#[test]
fn several_judges_are_metered_and_their_agreement_is_reported() {
    let mock = judges();
    let project = judged(&mock, "models = [{ name = 'openai:10-10' }, { name = 'openai:10-0' }]");
    let evaluated = project.run("eval seed --json").exits(0).json();
    assert_eq!(
        json!([evaluated["score"], evaluated["metrics"]["judge_agreement"]]),
        json!([0.875, 0.5])
    );
    assert_eq!(evaluated["spent"]["by_model"]["openai:10-0"]["calls"], 20);
    assert_eq!(evaluated["spent"]["calls"], mock.count());
}

#[test]
fn a_judge_that_cannot_mark_stops_the_run() {
    for name in ["prose", "99-99"] {
        let mock = judges();
        let project = judged(&mock, &format!("models = [{{ name = 'openai:{name}' }}]"));
        project.run("eval seed").exits(1).says("the judge cannot mark task");
    }
}

#[test]
fn an_answer_that_alone_derails_the_judge_gains_nothing_and_is_a_caveat() {
    let mock = Mock::start(|call| match call.body["model"] == "fixed" {
        true => Script::default().reply(call),
        false if call.messages()[1].to_string().contains("ans000") => Reply::text("A perfect 10!"),
        false => Reply::text("{\"reason\": \"a\nb\", \"marks\": {\"True\": \"10\", \"kind\": 10}}"),
    });
    let evaluated =
        judged(&mock, "models = [{ name = 'openai:j' }]").run("eval seed --json").exits(0).json();
    assert_eq!(evaluated["score"], 0.2);
    assert_has(&evaluated["caveats"].to_string(), "In 16 task runs a judge gave no usable marks");
}

#[test]
fn a_judge_gets_room_to_think_and_needs_no_system_message() {
    let mock = Mock::start(|call| match () {
        () if call.body["model"] == "fixed" || call.last() == "Say OK." => {
            Script::default().reply(call)
        }
        () if call.count("system") > 0 => Reply::error(400, "Developer instruction is not enabled"),
        () if call.body["max_tokens"] == 1024 => {
            Reply::Said(json!({"content": "<think>Hm"}), "length")
        }
        () => Reply::text(r#"<think>{"marks": {}}</think>{"marks": {"true": 10, "kind": 10}}"#),
    });
    let project = judged(&mock, "models = [{ name = 'openai:j', retries = 0 }]");
    assert_eq!(project.run("eval seed --json").exits(0).json()["score"], 1.0);
}

#[test]
fn thinking_never_reaches_the_answer_here_or_in_an_export() {
    let mock = Mock::start(|call| {
        Reply::text(format!("<think>\nans000?\n</think>\n\n{}", Script::answer(call.last())))
    });
    let project = toy(&mock);
    project.write("seed/harness.py", harness(10).replace("max_tokens=16", "stop='\\n'"));
    assert_eq!(
        project.optimize("--iterations 0 --no-test")["candidates"][0]["search"]["score"],
        1.0
    );
    project.run("export --to out").exits(0);
    assert_eq!(project.pipe("python3", "out/run.py 123", "").exits(0).stdout, "ans123\n");
}

#[test]
fn an_evaluator_that_is_down_for_one_task_stops_the_run() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure("scorer = \"exact\"", "command = ['python3', '-S', 'score.py']");
    project.write(
        "score.py",
        "import json\ntask = json.loads(input())\nassert task['input'] != 'VALIDATION-ITEM 303'\nprint('{\"score\": 1}')",
    );
    project.keep_lines("search.jsonl", 2);
    project.keep_lines("validation.jsonl", 5);
    project.run("optimize --iterations 0").exits(1).says("scored no good answer to it either");
}

#[test]
fn labels_get_accuracy_and_macro_f1_with_intervals() {
    let mock = Mock::start(|_| Reply::text("Common."));
    let project = toy(&mock);
    project.configure("\"exact\"", "'label'");
    let task = |n| {
        format!("{}\n", json!({"input": n, "expected": if n < 15 { "common" } else { "rare" }}))
    };
    project.write("search.jsonl", (0..20).map(task).collect::<String>());
    project
        .run("eval seed")
        .exits(0)
        .prints("score: 0.750 (95% interval 0.5")
        .prints("macro_f1: 0.429 (95% interval");
    project.write("test.jsonl", (14..21).map(task).collect::<String>());
    let caveats = project.optimize("--iterations 0")["caveats"].to_string();
    assert_has(&caveats, "the commonest label would score 0.857");
    project.write("search.jsonl", (0..10).map(task).collect::<String>());
    project.run("eval seed").exits(0).prints("macro_f1: 1.000 (95% interval 0.722 to 1.000)");
    project.write("wrong/harness.py", harness(2).replace("return ", "return 'rare' or "));
    let compared = project.run("compare wrong seed --split search --json").exits(0).json();
    let lead = &compared["harnesses"][1]["against_first"]["differences"];
    assert!(lead["macro_f1"]["low"].as_f64().unwrap() < 0.9, "{lead}");
}

#[test]
fn a_winner_that_calls_no_model_says_so_and_can_be_ruled_out() {
    let plain = "class Harness:\n    def __init__(self, ctx): pass\n    def solve(self, text): return 'ans' + text.split()[-1]\n";
    let search = |constraints: &str| {
        let mock = Script::default().drafts(1, &[plain]).serve();
        let project = toy(&mock);
        project.set("", constraints);
        let summary = project.optimize("--model openai:agent --iterations 1 --candidates 1");
        json!([summary["winner"], summary["caveats"].to_string().contains("called no model")])
    };
    assert_eq!(search(""), json!(["candidate-1", true]));
    assert_eq!(search("constraints = ['tokens >= 1']"), json!(["candidate-0", false]));
}

#[test]
fn the_winner_keeps_the_constraints() {
    let wordy = harness(9).replace("{text}", &format!("{{text}}{}", " please".repeat(100)));
    let winner = |constraints: &str| -> Value {
        let mock = Script::default().drafts(1, &[&wordy]).serve();
        let project = toy(&mock);
        project.set("", constraints);
        project.optimize("--model openai:agent --iterations 1 --no-test")["winner"].take()
    };
    assert_eq!(winner(""), "candidate-1");
    assert_eq!(winner("constraints = ['tokens <= 100']"), "candidate-2");
}

#[test]
fn a_stored_reply_does_not_vouch_for_a_judge_that_is_down() {
    let outage = Gate::default();
    let is_down = outage.clone();
    let mock = Mock::start(move |call| match call.body["model"] == "fixed" {
        true => Script::default().reply(call),
        false if is_down.is_open() => Reply::text("Service is busy"),
        false => Reply::text(r#"{"marks": {"true": 10, "kind": 10}}"#),
    });
    let project = judged(&mock, "models = [{ name = 'openai:j' }]");
    project.write("best/harness.py", harness(10));
    project.run("eval best").exits(0);
    outage.open();
    project.run("eval seed").exits(1).says("the judge cannot mark task");
}
