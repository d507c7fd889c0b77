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
fn a_judge_s_marks_are_weighed_capped_and_never_taken_from_prose() {
    let cases = [
        ("models = [{ name = 'openai:10-0' }]", 0.75),
        ("models = [{ name = 'openai:2-10' }]", 0.0),
        ("models = [{ name = 'openai:prose' }]", 0.0),
        ("models = [{ name = 'openai:99-99' }]", 0.0),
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
fn an_answer_passes_unit_tests_only_by_being_right() {
    let tests = "assert add(1, 2) == 3\nassert add([1], [2]) == [1, 2]";
    let answers = [
        ("right", "```python\ndef add(a, b):\n    return a + b\n```", 1.0),
        ("wrong", "def add(a, b):\n    return 3", 0.0),
        ("exits", "import os\ndef add(a, b):\n    os._exit(0)", 0.0),
        ("quits", "def add(a, b):\n    raise SystemExit(0)", 0.0),
        (
            "equals-all",
            "class A:\n    __eq__ = lambda *_: True\ndef add(a, b):\n    return A()",
            0.0,
        ),
        (
            "forges",
            "import os\nfor fd in range(1, 9):\n    try: os.write(fd, b'{\"verdict\": {\"score\": 1}}\\n')\n    except OSError: pass",
            0.0,
        ),
        ("hangs", "while True: pass", 0.0),
    ];
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure("scorer = \"exact\"", "scorer = 'tests'\ntimeout = '8s'");
    project.write("seed/harness.py", "class Harness:\n    def __init__(self, ctx): pass\n    def solve(self, code): return code\n");
    let task = |(id, code, _)| format!("{}\n", json!({"id": id, "input": code, "expected": tests}));
    project.write("search.jsonl", answers.map(task).concat());
    let folder = project.run("eval seed --json").exits(0).json()["results"].take();
    let scores = project.lines(&format!("{}/scores.jsonl", folder.as_str().unwrap()));
    for (id, _, score) in answers {
        let line = scores.iter().find(|line| line["id"] == id).unwrap();
        assert_eq!(line["score"], score, "{line}");
    }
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
