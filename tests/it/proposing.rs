//! What proposers are told, what they may try, and what the ablations take from them.

use serde_json::{Value, json};

use crate::support::*;

const ONE: &str = "--model openai:agent --iterations 1 --candidates 1 --no-test";

/// A proposer that makes these turns, among the usual agents.
fn proposer(turns: Vec<Reply>) -> Mock {
    Mock::start(move |call| match call.is_from("proposer") {
        true => turns.get(call.count("assistant")).cloned().unwrap_or(Reply::text("Done.")),
        false => Script::default().reply(call),
    })
}

fn try_with(arguments: Value) -> Reply {
    Reply::tools([("try", arguments)])
}

fn tasks_of_proposers(mock: &Mock) -> Vec<String> {
    let mut firsts = mock.calls_from("proposer");
    firsts.retain(|call| call.count("assistant") == 0);
    firsts.sort_by_key(Call::candidate);
    firsts.iter().map(|call| call.last().to_owned()).collect()
}

#[test]
fn tries_are_bounded_counted_and_not_paid_for_again_in_gate_1() {
    let mock = proposer(vec![
        write_harness("class Harness(:"),
        try_with(json!({"count": 3})),
        write_harness(&harness(10)),
        try_with(json!({"count": 4})),
        try_with(json!({"count": 7})),
        try_with(json!({"tasks": ["TEST-ITEM 401"]})),
    ]);
    let project = toy(&mock);
    let summary = project.optimize(&format!("{ONE} --tries 6"));
    let heard: Vec<_> =
        mock.calls_from("proposer").iter().map(|call| call.last().to_owned()).collect();
    assert_has(&heard[2], "SyntaxError");
    assert_has(&heard[4], "Mean score 1.000");
    assert_has(
        &project.read(&format!("runs/r/{}", heard[4].lines().last().unwrap().trim())),
        "level 10",
    );
    assert_has(&heard[5], "you have 2 task runs left");
    assert_has(&heard[6], "there is no search task");
    assert_eq!(summary["spent"]["by_stage"]["try"]["calls"], 4);
    // The seed's two gates, the check, and the candidate's two gates with its four tries among them.
    assert_eq!(
        json!([summary["spent"]["task_runs"], summary["candidates"][1]["search"]["score"]]),
        json!([81, 1.0])
    );
}

#[test]
fn a_train_example_that_is_tried_is_kept_from_learn() {
    let recites = "class Harness:\n    def __init__(self, ctx): pass\n    def learn(self, examples): self.known = {e['input']: e['expected'] for e in examples}\n    def solve(self, text): return self.known.get(text, len(self.known))\n";
    let mock = proposer(vec![
        write_harness(recites),
        try_with(json!({"train": true, "tasks": ["1", "2"]})),
    ]);
    toy(&mock).optimize(ONE);
    assert_has(mock.calls_from("proposer")[2].last(), "TRAIN-ITEM 100\n  answer: 18");
}

#[test]
fn tries_leave_room_for_both_gates() {
    let mock = Script::default().serve();
    let summary =
        toy(&mock).optimize("--model openai:agent --max-task-runs 90 --no-cuts --no-test");
    let tasks = tasks_of_proposers(&mock);
    assert_eq!((tasks.len(), &summary["winner"]), (1, &json!("candidate-1")));
    assert_has(&tasks[0], "you may spend 4 task runs");
}

#[test]
fn proposers_get_different_aims_and_know_each_other_s() {
    let other_half = harness(0).replace("level = 0", "level = 10 * (text[-1] in '789')");
    let mock = Script::default().drafts(1, &[&harness(5)]).drafts(2, &[&other_half]).serve();
    let project = toy(&mock);
    project.write("other/harness.py", other_half + "# a seed");
    project.configure("[\"seed\"]", "['seed', 'other']");
    project.optimize("--model openai:agent --iterations 1 --candidates 4 --no-test");
    let tasks = tasks_of_proposers(&mock);
    let aims = [
        "Raise the best score, by removing",
        "Raise the best score, by a mechanism",
        "Get the best",
        "Merge your parent with candidate-0, which wins 4",
    ];
    for (task, aim) in tasks.iter().zip(aims) {
        assert_has(task, &format!("Your aim: {aim}"));
        assert!(aims.iter().all(|other| task.contains(other)));
    }
    assert_eq!(project.candidate(2)["parent"], "candidate-1");
}

#[test]
fn the_tuner_polishes_an_agent_s_knobs_without_a_review() {
    let mock =
        Script::default().drafts(1, &[&harness("self.ctx.knob('level', 5, [5, 9])")]).serve();
    let project = toy(&mock);
    let summary =
        project.optimize("--model openai:agent --iterations 2 --candidates 1 --polish 1 --no-test");
    assert_eq!(
        json!([summary["winner"], project.candidate(3)["proposal"]]),
        json!(["candidate-3", "Set level = 9."])
    );
    assert_eq!(mock.calls_from("reviewer").len(), 2);
}

#[test]
fn a_domain_can_extend_or_replace_the_instructions() {
    let told = |key: &str, text: &str| {
        let mock = Script::default().serve();
        let project = toy(&mock);
        project.write("mine.md", text);
        project.set("proposer", &format!("{key} = 'mine.md'"));
        (project.run(&format!("optimize {ONE}")), tasks_of_proposers(&mock).concat())
    };
    let (_, extended) = told("instructions", "Mind the {{ braces }}.");
    assert!(extended.contains("## How to work") && extended.contains("Mind the {{ braces }}."));
    assert_eq!(told("template", "Write {{ slot.candidate_id }}.").1, "Write candidate-1.");
    told("template", "{{ solt }}").0.exits(2).says("`solt`");
}

#[test]
fn ablations_take_away_what_they_name() {
    let seen = |flags: &str| {
        let look = Reply::tools([(
            "grep",
            json!({"pattern": "level = |SEARCH-ITEM 219|^Tasks|^Seed", "path": "history"}),
        )]);
        let mock =
            Mock::start(move |call| match (call.is_from("proposer"), call.count("assistant")) {
                (true, 0) => look.clone(),
                (true, 1) => write_harness(&harness(call.candidate() + 2)),
                _ => Script::default().reply(call),
            });
        toy(&mock).optimize(&format!("--model openai:agent --iterations 2 --no-test {flags}"));
        let calls = mock.calls_from("proposer");
        let found = calls
            .iter()
            .find(|it| it.candidate() == 3 && it.count("assistant") == 1)
            .unwrap()
            .last();
        let has = ["level = 4", "summary.md", "traces/"].map(|text| found.contains(text));
        (has, ["reviewer", "adjudicator"].map(|agent| !mock.calls_from(agent).is_empty()))
    };
    assert_eq!(seen("--no-review"), ([true, false, true], [false, true]));
    assert_eq!(seen("--history summary --no-adjudicator"), ([true, true, false], [true, false]));
    assert_eq!(seen("--history scores").0, [true, false, false]);
    assert_eq!(seen("--independent").0, [false, false, false]);
}

#[test]
fn a_person_can_propose_and_try() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let running =
        project.spawn("optimize --run r --proposer manual --iterations 1 --candidates 1 --no-test");
    running.await_saying("touch DONE");
    let desk = "runs/r/work/proposer-1";
    project.write(&format!("{desk}/candidate/harness.py"), harness(10));
    let line = format!(
        "-c 'cd {desk} && {} try --count 2 && touch DONE'",
        env!("CARGO_BIN_EXE_metaharness")
    );
    project.pipe("sh", &line, "").exits(0).prints("Mean score 1.000");
    running
        .finish()
        .exits(0)
        .prints("Winner: candidate-1")
        .prints("a manual proposer can read any file");
}

/// A project whose `claude` or `codex` is a stand-in that edits the harness and prints these events.
fn with_stand_in(mock: &Mock, kind: &str, events: &[Value]) -> Project {
    let project = toy(mock);
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    let script = format!(
        "#!/bin/sh\necho \"flags: $*\"\ngrep -q 'Your aim' && sed -i 's/level = 2/level = 7/' candidate/harness.py\n\
         \"$METAHARNESS_BIN\" try --count 2\ncat <<'END'\n{lines}END\n"
    );
    project.write("stand-in", script);
    project.pipe("chmod", "+x stand-in", "").exits(0);
    project.set(
        "proposer",
        &format!("kind = '{kind}'\ncommand = ['stand-in']\nargs = ['--model', 'big']"),
    );
    project
}

const OUTSIDE: &str = "--iterations 1 --candidates 1 --no-test";

#[test]
fn claude_s_transcript_and_cost_are_recorded() {
    let mock = Script::default().serve();
    let mut result = json!({"type": "result", "subtype": "success", "is_error": false, "result": "Raised it.", "total_cost_usd": 0.25, "usage": {"input_tokens": 90, "output_tokens": 10}});
    let project = with_stand_in(&mock, "claude", &[json!({"type": "novel"}), result.clone()]);
    let summary = project.optimize(&format!("{OUTSIDE} --budget 1"));
    let booked = &summary["spent"]["by_model"]["claude"];
    assert_eq!(
        json!([summary["winner"], booked["dollars"], booked["tokens"]]),
        json!(["candidate-1", 0.25, 100])
    );
    let transcript =
        project.read(&format!("{}/transcripts/command-1.jsonl", project.candidate_folder(1)));
    ["--max-budget-usd 0.50", "--model big", "Mean score", "novel"]
        .iter()
        .for_each(|it| assert_has(&transcript, it));

    (result["is_error"], result["result"]) = (json!(true), json!("Invalid API key"));
    with_stand_in(&mock, "claude", &[result])
        .run(&format!("optimize {OUTSIDE}"))
        .exits(1)
        .says("Invalid API key");
}

#[test]
fn codex_is_priced_from_its_tokens() {
    let mock = Script::default().serve();
    let usage =
        json!({"input_tokens": 300_000, "cached_input_tokens": 100_000, "output_tokens": 50_000});
    let project =
        with_stand_in(&mock, "codex", &[json!({"type": "turn.completed", "usage": usage})]);
    project.run(&format!("optimize {OUTSIDE}")).exits(2).says("proposer.price");
    project.set("proposer", "price = { input = 1, cached_input = 0.5, output = 10 }");
    assert_eq!(project.optimize(OUTSIDE)["spent"]["by_model"]["codex"]["dollars"], 0.75);
}
