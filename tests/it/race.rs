//! Under a cap that binds, each gate runs only the tasks that its decision needs.

use serde_json::{Value, json};

use crate::support::*;

const RACE: &str = "--model openai:agent --no-review --no-adjudicator --max-task-runs 260";

/// Candidates 1 and 4 are better than all before them, and the others are worse.
fn script() -> Script {
    let level = |number| match number {
        1 => 6,
        4 => 10,
        _ => 0,
    };
    (1..60).fold(Script::default(), |script, number| {
        script.drafts(number, &[&format!("{}# {number:02}\n", harness(level(number)))])
    })
}

fn tasks(standing: &Value, split: &str) -> u64 {
    standing[split]["tasks"].as_u64().unwrap_or(0)
}

#[test]
fn a_cap_buys_more_proposals_and_the_finalists_end_on_the_same_tasks() {
    let mock = script().serve();
    let project = toy(&mock);
    project.run("check --max-task-runs 260").exits(0).prints("each run only as far as its race");
    let summary = project.optimize(RACE);
    let candidates = summary["candidates"].as_array().unwrap();
    assert_eq!(json!([summary["stopped"], summary["winner"]]), json!(["budget", "candidate-4"]));
    assert!(candidates.len() > 11, "scored in full, the cap pays for 7 proposals");
    let test_runs = 2 * 20;
    assert!((230..=260).contains(&(summary["spent"]["task_runs"].as_u64().unwrap() - test_runs)));
    assert_eq!([0, 4].map(|it| tasks(&candidates[it], "validation")), [20, 20]);
    let last = candidates.last().unwrap();
    assert_eq!(json!([last["outcome"], tasks(last, "search")]), json!(["cut", 5]));
    assert_eq!(project.candidate(5)["parent"], "candidate-4");
    project.run("status").exits(0).prints("1.000 on 20").prints("0.000 on 5");
    assert!(!project.everything_in("runs/r/history").contains("VALIDATION-ITEM"));
    assert!(!mock.calls_from("proposer").iter().any(|call| call.mentions("VALIDATION-ITEM")));

    let told = mock.calls_from("proposer").into_iter().find(|call| call.candidate() == 5).unwrap();
    let lesson =
        |id: &str| told.last().lines().find(|line| line.starts_with(id)).unwrap().to_owned();
    assert_has(&lesson("- candidate-4"), "TOOK THE LEAD");
    assert_has(&lesson("- candidate-3"), "Rejected as cut");
    assert_has(&project.read("runs/r/history/lessons.md"), &lesson("- candidate-3"));
}

#[test]
fn a_race_that_is_killed_resumes_to_the_same_result() {
    let calm = script().serve();
    let expected = without_time_and_spending(&toy(&calm).optimize(RACE));
    // In a screen, in a race, and in the finish.
    let finish = calm.calls().into_iter().rfind(|call| call.last().contains("VALIDATION")).unwrap();
    for text in ["level 6: SEARCH", "level 10: VALIDATION", finish.last()] {
        let (gate, text) = (Gate::default(), text.to_owned());
        let (held, script) = (gate.clone(), script());
        let mock = Mock::start(move |call| {
            if call.last().starts_with(&text) {
                held.pass();
            }
            script.reply(call)
        });
        let project = toy(&mock);
        let running = project.spawn(&format!("optimize --run r {RACE}"));
        gate.await_arrival();
        running.kill();
        gate.open();
        assert_eq!(without_time_and_spending(&project.optimize("--resume")), expected);
    }
}

#[test]
fn a_cheaper_candidate_earns_its_place_and_a_better_seed_leads() {
    let wordy = |level| harness(level).replace("{text}\"", "{text} {'and so on ' * 20}\"");
    let mock = Script::default().drafts(2, &[&harness(4)]).drafts(3, &[&wordy(1)]).serve();
    let project = toy(&mock);
    project.write("seed/harness.py", wordy(2));
    project.write("other/harness.py", wordy(9));
    project.configure("[\"seed\"]", "['seed', 'other']");
    let summary =
        project.optimize("--model openai:agent --no-test --iterations 1 --max-task-runs 135");
    assert_eq!(summary["candidates"][2]["raced"], true);
    assert_eq!(project.candidate(2)["parent"], "candidate-1");
    assert_eq!(summary["frontier"], json!(["candidate-1", "candidate-2"]), "{summary:#}");
}

#[test]
fn with_nothing_that_costs_or_nothing_that_scores_auto_still_ends() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("proposer", "command = ['false']");
    let summary = project.optimize("--max-task-runs 500 --no-test");
    assert_has(summary["reason"].as_str().unwrap(), "none of the last 10 proposals");
    let ran = project.run("optimize --budget 5 --price fixed=0,0 --candidates 1 --no-test");
    ran.exits(0).prints("nothing counts against a cap");
}

#[test]
fn on_a_plateau_one_proposer_starts_afresh() {
    let script = (2..20).fold(Script::default().drafts(1, &[&harness(9)]), |script, number| {
        script.drafts(number, &[&format!("{}# {number}\n", harness(1))])
    });
    let mock = script.serve();
    let project = toy(&mock);
    let summary = project.optimize(&format!("{RACE} --no-test"));
    assert!(summary["candidates"][12].is_object(), "{summary:#}");
    let origin = |number| {
        json!([project.candidate(number)["parent"], project.candidate(number)["is_restart"]])
    };
    assert_eq!(
        [10, 11, 12].map(origin),
        [json!(["candidate-1", null]), json!(["candidate-1", null]), json!(["candidate-0", true])]
    );
}
