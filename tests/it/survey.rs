//! `check`: what it warns of, and what it estimates.

use serde_json::json;

use crate::support::*;

#[test]
fn a_sound_domain_costs_five_calls_and_gets_an_estimate() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let checked = project.run("check --json --price fixed=1000,1000").exits(0).json();
    assert_eq!(json!([checked["tasks"], checked["problems"], mock.count()]), json!([80, [], 5]));
    let (runs, each) =
        (checked["estimate"]["task_runs"].as_f64().unwrap(), &checked["seeds"][0]["dollars"]);
    assert_eq!(checked["estimate"]["dollars"], runs * each.as_f64().unwrap());
    project.run("check").exits(0).prints("a gain of about 0.31").prints("No problems found.");
}

#[test]
fn leaks_conflicts_and_a_ceiling_are_warned_of() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/harness.py", harness(10));
    let again =
        |expected| format!("{}\n", json!({"input": "search-item  203", "expected": expected}));
    project.write("test.jsonl", project.read("test.jsonl") + &again("a") + &again("b"));
    project
        .run("check")
        .exits(0)
        .prints("The test split shares 2 inputs")
        .prints("more than one expected answer for 1 input")
        .prints("scores 1.00 on 20 tasks, at the ceiling");
}

#[test]
fn an_evaluator_that_cannot_tell_right_from_wrong_is_found_out() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure(
        "scorer = \"exact\"",
        r#"command = ['python3', '-c', 'input(); print("{\"score\": 1}")']"#,
    );
    project.run("check").prints("it must tell them apart");
}

#[test]
fn what_would_ruin_a_search_is_listed_with_status_2() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/harness.py", harness("1 / 0"));
    project.run("check").exits(2).prints("failed on 5 of 5 tasks").prints("ZeroDivisionError");
    project.write("search.jsonl", "{");
    let checked = project.run("check --json").exits(2).json();
    assert_has(checked["problems"][0].as_str().unwrap(), "search.jsonl:1");
}
