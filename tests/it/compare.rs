//! `compare`: paired figures, on the same tasks.

use serde_json::json;

use crate::support::*;

#[test]
fn each_harness_is_paired_with_the_first() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("better.py", harness(8));
    let compared = project.run("compare seed better.py --json").exits(0).json();
    let lead = &compared["harnesses"][1]["against_first"];
    assert_eq!(json!([lead["wins"], lead["losses"], lead["ties"]]), json!([12, 0, 8]));
    assert_eq!(lead["differences"]["score"]["delta"], 0.6);
    let levels: Vec<_> =
        mock.calls().iter().map(|call| call.last().starts_with("level 8")).collect();
    assert!(levels.chunk_by(bool::eq).count() > 3, "they must take turns");
    project
        .run("compare better.py seed")
        .exits(0)
        .prints("seed scores lower than better.py: it wins 0, loses 12");
    project
        .run("compare seed seed --split test")
        .exits(0)
        .prints("does not differ significantly")
        .prints("looked at 1 time");
}

#[test]
fn a_tie_on_twenty_tasks_does_not_rule_out_a_difference() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("twin.py", harness(2));
    project.run("compare seed twin.py").exits(0).prints("-0.168 to +0.168");
}

#[test]
fn an_interval_stops_at_what_is_possible() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("none.py", harness(0));
    project.write("most.py", harness(9));
    project.run("compare none.py most.py").exits(0).prints("+0.756 to +1.000");
}

#[test]
fn a_run_s_candidates_can_be_named() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    let compared = project.run("compare r:0 r --json").exits(0).json();
    assert_eq!(
        json!([compared["harnesses"][0]["score"], compared["harnesses"][1]["score"]]),
        json!([0.2, 0.3])
    );
    project.run("compare seed nowhere").exits(2).says("nowhere");
}

#[test]
fn at_the_budget_s_end_only_shared_tasks_count() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("better.py", harness(8));
    let flags = "--json --price fixed=1000,1000";
    let whole = project.run(&format!("compare seed better.py {flags}")).exits(0).json();
    let budget = whole["spent"]["dollars"].as_f64().unwrap() * 0.8;
    let part = project
        .run(&format!("compare seed better.py {flags} --no-cache --budget {budget}"))
        .exits(0)
        .json();
    assert_eq!(part["complete"], false);
    assert!(part["tasks"].as_u64().unwrap() >= 5, "{part}");
    assert_eq!(part["harnesses"][0]["tasks"], part["harnesses"][1]["tasks"]);
}

#[test]
fn repeats_are_distinct_calls_that_count_as_one_task() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let once = project.run("eval seed --json --no-cache").exits(0).json();
    let thrice = project.run("eval seed --repeats 3 --json").exits(0).json();
    assert_eq!(mock.count(), 20 + 60);
    let error = |it: &serde_json::Value| it["score_error"].as_f64().unwrap();
    assert!((error(&once) - error(&thrice)).abs() < 1e-9, "{once} {thrice}");
}
