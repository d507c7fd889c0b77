//! One budget over all models, which is never passed.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn priced(mock: &Mock, input: f64, output: f64) -> String {
    mock.charge(input, output);
    format!("--price openai:fixed={input},{output} --price openai:agent={input},{output}")
}

fn dollars(tally: &Value) -> f64 {
    tally["dollars"].as_f64().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, max_shrink_iters: 8, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_bill_never_passes_the_budget_and_equals_the_ledger(
        input in 0.01..20.0f64,
        output in 0.01..80.0f64,
        concurrency in 1..16u32,
        // In thousands of tokens: from too few for the seed, to enough for the search.
        size in (-1.0..4.5f64).prop_map(f64::exp),
    ) {
        let mock = Script::default().serve();
        let project = toy(&mock);
        project.set("model", &format!("concurrency = {concurrency}"));
        let budget = size * (input + output / 4.0) / 1e3;
        let prices = priced(&mock, input, output);
        let spent = &project.optimize(&format!("--model openai:agent --iterations 3 --budget {budget} {prices}"))["spent"];
        prop_assert!(mock.bill() <= budget, "{} of {budget}", mock.bill());
        prop_assert!((mock.bill() - dollars(spent)).abs() < 1e-9);
        prop_assert_eq!(&spent["calls"], &json!(mock.count()));
        for split in ["by_stage", "by_model"] {
            let sum: f64 = spent[split].as_object().unwrap().values().map(dollars).sum();
            prop_assert!((mock.bill() - sum).abs() < 1e-9);
        }
    }
}

#[test]
fn a_budget_stop_uses_most_of_the_money_and_ends_in_a_tested_winner() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/harness.py", knobbed());
    let prices = priced(&mock, 100.0, 100.0);
    let summary = project.optimize(&format!("--budget 0.5 --no-cuts {prices}"));
    assert_eq!(summary["stopped"], "budget");
    assert!(summary["winner"] != "candidate-0" && summary["gain"].is_object(), "{summary:#}");
    assert!((0.35..=0.5).contains(&mock.bill()), "{}", mock.bill());
    assert_eq!(project.optimize("--resume --budget 5 --iterations 5")["stopped"], "iterations");
}

#[test]
fn tasks_finished_before_a_cap_are_kept_unranked_and_resume_runs_the_rest() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let summary = project.optimize("--iterations 0 --max-task-runs 14 --no-cache");
    assert_eq!((&summary["stopped"], &summary["winner"]), (&json!("budget"), &Value::Null));
    assert_eq!(summary["candidates"][0]["search"], Value::Null);
    assert_eq!(project.lines("runs/r/history/iteration-0/candidate-0/scores.jsonl").len(), 14);
    assert_eq!(
        project.optimize("--resume --max-task-runs 20")["candidates"][0]["search"]["score"],
        0.2
    );
    assert_eq!(mock.count(), 20);
}

#[test]
fn a_cap_on_task_runs_leaves_room_for_gate_2() {
    let mock = Script::default().serve();
    let summary = toy(&mock).optimize("--model openai:agent --max-task-runs 90 --no-cuts");
    assert_eq!(
        (&summary["stopped"], &summary["winner"]),
        (&json!("budget"), &json!("candidate-1"))
    );
    assert!(summary["gain"].is_object());
}

#[test]
fn a_cap_on_time_stops_the_search_and_the_winner_is_tested() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    // The seed is scored beforehand, so that the machine's speed does not matter.
    project.optimize("--iterations 0");
    std::fs::remove_dir_all(project.path("runs/r/sealed/test")).unwrap();
    project.set("proposer", "command = ['sleep', '600']");
    let summary = project.optimize("--resume --iterations 1 --max-time 1s");
    assert_has(summary["reason"].as_str().unwrap(), "--max-time");
    assert!(summary["stopped"] == "budget" && summary["gain"].is_object());
    assert_eq!(project.lines("runs/r/sealed/test/candidate-0/scores.jsonl").len(), 20);
}

#[test]
fn a_paid_model_with_no_known_price_is_refused_before_any_call() {
    let mock = Mock::start(|_| Reply::json(200, json!({"data": []})));
    let project = toy(&mock).with_env("OPENROUTER_BASE_URL", &mock.url);
    project.set("model", "base_url = 'https://provider.invalid/v1'");
    project.run("optimize").exits(2).says("--price openai:fixed=IN,OUT").says("--budget none");
    assert!(
        mock.calls().iter().all(|call| call.path == "/v1/models") && !project.path("runs").exists()
    );
}

#[test]
fn the_default_is_ten_dollars_where_a_model_is_paid_and_a_small_budget_is_warned_of() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.run("optimize --iterations 0 --no-test").exits(0).says("Budget: none");
    project
        .run("optimize --iterations 0 --no-test --price fixed=1,1")
        .exits(0)
        .says("Budget: $10.");
    let ran = project.run("optimize --no-test --iterations 1 --model openai:agent --price agent=3,15 --budget 0.7").exits(0);
    assert!(
        ran.stderr.find("one proposal at most").unwrap() < ran.stderr.find(": search").unwrap()
    );
}

#[test]
fn a_budget_needs_a_price_on_loopback_too_and_holds_after_calls_without_one() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/harness.py", knobbed());
    project.run("optimize --budget 1").exits(2).says("the price of openai:fixed is unknown");
    project.run("optimize --budget 1 --fixed-model openai:gpt-4o --model openai:agent --price agent=1,1").exits(2).says("gpt-4o is unknown");
    // The same server, at an address that is not taken for a local one.
    let project =
        project.with_env("OPENAI_BASE_URL", &mock.url.replace("127.0.0.1", "[::ffff:127.0.0.1]"));
    let project = project.with_env("OPENROUTER_BASE_URL", &mock.url);
    project.optimize("--iterations 0 --budget none");
    project.run("optimize --resume --budget 1").exits(2).says("unknown");
    mock.charge(100.0, 100.0);
    let summary = project.optimize("--resume --iterations 4 --budget 0.3 --price fixed=100,100");
    assert!(summary["stopped"] == "budget" && mock.bill() <= 0.3, "{} {summary}", mock.bill());
}

#[test]
fn what_a_provider_may_have_billed_is_booked_and_a_login_page_is_not() {
    let page =
        |status| Reply::Raw { status, headers: Vec::new(), body: "<html>Log in</html>".into() };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 20});
    let thinking =
        Reply::json(200, json!({"choices": [{"message": {"content": "x"}}], "usage": usage}));
    for (reply, least, most) in
        [(page(200), 0.0, 0.0), (page(504), 0.02, 1.0), (thinking, 0.04, 0.04)]
    {
        let mock = Mock::start(move |_| reply.clone());
        let project = toy(&mock);
        ["search.jsonl", "validation.jsonl"].iter().for_each(|name| project.keep_lines(name, 1));
        project.set("model", "retries = 1\nprice = { input = 1000, output = 1000 }");
        let spent =
            project.run("optimize --iterations 0 --no-test --json").json()["spent"]["dollars"]
                .take();
        assert!((least..=most).contains(&spent.as_f64().unwrap()), "{spent}");
    }
}
