//! Early cuts, and the end of a search that has stalled.

use serde_json::json;

use crate::support::*;

const ONE_ROUND: &str = "--model openai:agent --iterations 1 --candidates 3 --no-test";

fn against_a_good_seed(mock: &Mock) -> Project {
    let project = toy(mock);
    project.write(
        "seed/harness.py",
        harness(9).replace("{text}", "{text} and some more words to pay for"),
    );
    project
}

fn hopeless_cheap_and_level() -> Mock {
    let wordy = |level| harness(level).replace("{text}", "{text} and some more words to pay f0r");
    Script::default()
        .drafts(1, &[&wordy(1)])
        .drafts(2, &[&harness(1)])
        .drafts(3, &[&wordy(9)])
        .serve()
}

#[test]
fn only_a_candidate_that_is_behind_on_every_objective_is_cut() {
    let mock = hopeless_cheap_and_level();
    let project = against_a_good_seed(&mock);
    let summary = project.optimize(ONE_ROUND);
    let cut = project.candidate(1);
    assert_eq!(
        json!([cut["outcome"], cut["search"], cut["partial"]["tasks"]]),
        json!(["cut", null, 10])
    );
    assert_eq!(
        std::fs::read_dir(project.path(&format!("{}/traces", project.candidate_folder(1))))
            .unwrap()
            .count(),
        10
    );
    assert_eq!([2, 3].map(|it| summary["candidates"][it]["search"]["tasks"].clone()), [20, 20]);
    project.run("show 1").exits(0).prints("could not beat candidate-0");
    project.run("failures 1").exits(0).prints("ans000");
}

#[test]
fn cuts_can_be_switched_off() {
    let mock = hopeless_cheap_and_level();
    let summary = against_a_good_seed(&mock).optimize(&format!("{ONE_ROUND} --no-cuts"));
    assert_eq!(summary["candidates"][1]["search"]["tasks"], 20);
}

#[test]
fn patience_counts_iterations_since_the_frontier_last_gained() {
    let worse = |n| format!("{}# {n}\n", harness(1));
    let mock = (2..9).fold(Script::default(), |script, n| script.drafts(n, &[&worse(n)])).serve();
    let summary = toy(&mock)
        .optimize("--model openai:agent --iterations 8 --candidates 1 --patience 2 --no-test");
    assert_eq!(summary["candidates"].as_array().unwrap().len(), 4);
    assert_has(summary["reason"].as_str().unwrap(), "gained nothing in 2 iterations");
}
