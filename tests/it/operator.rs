//! Watching and directing a run from another terminal.

use serde_json::json;

use crate::support::*;

/// A search whose proposers are held at their first call.
fn held(script: Script, flags: &str) -> (Mock, Gate, Project, Running) {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::start(move |call| {
        if call.is_from("proposer") && !call.mentions("Follow this direction") {
            held.pass();
        }
        script.reply(call)
    });
    let project = toy(&mock);
    let running = project
        .spawn(&format!("optimize --run r --json --model openai:agent --candidates 1 {flags}"));
    gate.await_arrival();
    (mock, gate, project, running)
}

#[test]
fn status_shows_the_stage_and_a_note_reaches_the_running_proposer() {
    let (mock, gate, project, running) =
        held(Script::default(), "--iterations 2 --price fixed=1,1");
    let status = project.run("status --json").exits(0).json();
    assert_eq!(
        (&status["state"], &status["working"][0]["stage"]),
        (&json!("running"), &json!("propose"))
    );
    project
        .run("status r")
        .exits(0)
        .prints("candidate-1: propose")
        .prints("$10.00")
        .prints("Time left");
    let watching = project.spawn("status --watch");
    project.run("steer 'try rhymes'").exits(0);
    gate.open();
    let summary = running.finish().exits(0).json();
    assert_eq!(summary["operator"][0]["text"], "try rhymes");
    assert!(mock.calls_from("proposer")[1..].iter().all(|call| call.mentions("try rhymes")));
    assert_has(&project.read("runs/r/events.jsonl"), "try rhymes");
    watching.finish().exits(0).prints("has finished");
}

#[test]
fn a_redirect_abandons_the_proposal_in_hand() {
    let (_mock, _gate, project, running) = held(Script::default(), "--iterations 1");
    project.run("steer --redirect 'use retrieval'").exits(0);
    // The gate never opens: only a proposer with the new direction gets an answer.
    assert_eq!(running.finish().exits(0).json()["winner"], "candidate-1");
    assert!(project.path(&format!("{}/abandoned-1", project.candidate_folder(1))).exists());
}

#[test]
fn a_pause_holds_new_calls_and_a_stop_ends_in_a_tested_winner() {
    let (mock, gate, project, running) = held(Script::default(), "");
    project.run("steer --pause").exits(0);
    running.await_saying("paused the run");
    let calls = mock.count();
    gate.open();
    project.run("status").exits(0).prints("is paused");
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(mock.count(), calls);
    project.run("steer --continue").exits(0);
    running.await_saying("Iteration 2");
    project.run("steer --stop").exits(0);
    let summary = running.finish().exits(0).json();
    assert!(summary["stopped"] == "operator" && summary["gain"].is_object(), "{summary:#}");
    assert_eq!(summary["operator"].as_array().unwrap().len(), 3);
    project.run("steer --stop").exits(2).says("not searching");
    assert_eq!(project.optimize("--resume")["stopped"], "iterations");
}

#[test]
fn an_override_sends_a_blocked_candidate_on() {
    let mock = Script::default().verdicts(1, &["no verdict"]).serve();
    let project = toy(&mock);
    assert_eq!(
        project.optimize("--model openai:agent --iterations 1 --candidates 1")["winner"],
        "candidate-0"
    );
    project.run("steer --override candidate-0").exits(2).says("not blocked");
    project.run("steer --override candidate-1").exits(0).prints("--resume r");
    project
        .run("optimize --resume")
        .exits(0)
        .prints("Winner: candidate-1")
        .prints("overrode the block");
}

#[test]
fn approve_waits_for_a_yes_from_the_keyboard_or_from_steer() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let mut running = project.spawn(
        "optimize --run r --json --model openai:agent --iterations 1 --candidates 3 --approve",
    );
    running.await_saying("candidate-1 waits");
    assert!(!mock.calls().iter().any(|call| call.mentions("level 3: SEARCH")));
    running.type_line("y");
    running.await_saying("candidate-2 waits");
    project.run("steer --approve 2").exits(0);
    running.await_saying("candidate-3 waits");
    wait_until("status shows it", || {
        project.run("status --json").json()["awaiting"] == "candidate-3"
    });
    running.type_line("n");
    assert_eq!(running.finish().exits(0).json()["winner"], "candidate-2");
    assert_eq!(project.candidate(3)["reason"], "the operator rejected it");
}
