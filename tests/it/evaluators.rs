//! `command` evaluators: a bad answer is the candidate's failure, a broken evaluator a fault.

use crate::support::*;

fn scored_by(mock: &Mock, body: &str) -> Project {
    let project = toy(mock);
    let preamble =
        "import json, os, sys\nt = json.loads(input())\nright = t['answer'] == t['expected']\n";
    project.write("score.py", format!("{preamble}{body}\n"));
    project.configure("scorer = \"exact\"", "command = ['python3', 'score.py']");
    project
}

#[test]
fn metrics_and_feedback_are_kept_and_a_metric_can_be_an_objective() {
    let mock = Script::default().serve();
    let project = scored_by(
        &mock,
        "print(json.dumps({'score': right, 'metrics': {'size': 5}, 'feedback': 'why'}))",
    );
    project.set("objectives", "size = 'min'");
    assert_eq!(
        project.optimize("--iterations 0 --no-test")["candidates"][0]["search"]["metrics"]["size"],
        5.0
    );
    assert_has(
        &project.everything_in("runs/r/history/iteration-0/candidate-0/traces"),
        "\"feedback\":\"why\"",
    );
    project.configure("size = ", "sise = ");
    project.run("optimize").exits(2).says("`sise`");
}

#[test]
fn nan_or_no_score_for_one_answer_is_a_failure() {
    for wrong in ["{'score': float('nan')}", "{'error': 0.0, 'timeout': True}", "1 / 0"] {
        let mock = Script::default().serve();
        let project =
            scored_by(&mock, &format!("print(json.dumps({{'score': 1}} if right else {wrong}))"));
        project.write("seed/harness.py", harness(9));
        let evaluated = project.run("eval seed --json").exits(0).json();
        assert_eq!((&evaluated["score"], &evaluated["failures"]), (&0.9.into(), &2.into()));
    }
}

#[test]
fn a_broken_evaluator_stops_the_run_and_scores_nothing() {
    let mock = Script::default().serve();
    let project = scored_by(
        &mock,
        "assert os.path.exists('licence'), 'no licence'\nprint(json.dumps({'score': right}))",
    );
    let summary =
        project.run("optimize --run r --iterations 0 --json").exits(1).says("no licence").json();
    assert_eq!(summary["stopped"], "fault");
    project.write("licence", "");
    let search = &project.optimize("--resume --no-test")["candidates"][0]["search"];
    assert_eq!((&search["score"], &search["failures"]), (&0.2.into(), &0.into()));
}

#[test]
fn where_scores_are_negative_crashing_does_not_beat_answering() {
    let mock = Script::default().drafts(1, &[&harness("2 if text[-1] < '6' else 1 / 0")]).serve();
    let project = scored_by(&mock, "print(json.dumps({'score': -1 if right else -5}))");
    let summary = project.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    assert_eq!(summary["candidates"][1]["search"]["failures"], 8);
    assert_eq!(
        summary["candidates"][1]["search"]["score"],
        summary["candidates"][0]["search"]["score"]
    );
}
