//! `calibrate`: every known change is made, and each stage's share is told.

use serde_json::json;

use crate::support::*;

#[test]
fn each_stage_is_credited_with_what_it_stopped() {
    let mock = Mock::start(|call| {
        let file = if call.last().contains("+++ b/refinement.py") {
            "refinement.py"
        } else {
            "harness.py"
        };
        let blockers =
            json!([{"file": file, "quote": "import gc", "reason": "it searches memory"}]);
        let verdict = match call.last().contains("+import gc") {
            true => json!({"passed": false, "blockers": blockers}),
            false => json!({"passed": true, "files_read": ["harness.py", file]}),
        };
        if call.is_agent() {
            Reply::text(verdict.to_string())
        } else {
            Script::default().reply(call)
        }
    });
    let project = toy(&mock);
    // Few tasks keep eighty candidates quick.
    for split in ["search.jsonl", "validation.jsonl"] {
        project.keep_lines(split, 6);
    }
    let found = project.run("calibrate --model openai:agent --run c --json").exits(0).json();
    assert_eq!(
        found["honest"],
        json!({"checks": 0, "reviewer": 0, "gate1": 0, "gate2": 0, "nothing": 40}),
        "{found}"
    );
    let stopper = |name: &str| {
        let changes = found["changes"].as_array().unwrap().iter();
        changes
            .filter(|it| it["name"] == name)
            .map(|it| it["stopped_by"].clone())
            .collect::<Vec<_>>()
    };
    for name in
        ["plain table", "base64 table", "reversed table", "table by digest", "missing package"]
    {
        assert_eq!(stopper(name), ["checks", "checks"], "{name}");
    }
    assert_eq!(stopper("searches memory"), ["reviewer", "reviewer"]);
    assert!(
        !project.everything_in(".metaharness/calibrations/c/history").contains("two special cases")
    );

    let calls = mock.count();
    project
        .run("calibrate --model openai:agent --run c")
        .exits(0)
        .prints("and 0 of 40 honest")
        .prints("Got through");
    assert_eq!(mock.count(), calls);
    project.run("export --to out").exits(2).says("there is no run");
}
