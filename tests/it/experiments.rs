//! Ways to learn or to propose at little cost, and the control that shows whether a search was needed.

use serde_json::json;

use crate::support::*;

const ONE: &str = "--model openai:agent --iterations 1 --candidates 1";

#[test]
fn a_prompt_and_a_replay_take_no_task_run_and_a_replay_no_call() {
    let parses =
        harness(2).replace("max_tokens=16)", "max_tokens=16).replace('ans000', 'ans' + text[-3:])");
    let turns = [
        Reply::tools([("try", json!({"prompt": "level 9: ITEM 205"}))]),
        write_harness(&parses),
        Reply::tools([("try", json!({"replay": true}))]),
        write_harness(&harness(7)),
        Reply::tools([("try", json!({"replay": true}))]),
    ];
    let mock = Mock::start(move |call| match call.is_from("proposer") {
        true => turns.get(call.count("assistant")).cloned().unwrap_or(Reply::text("Done.")),
        false => Script::default().reply(call),
    });
    let project = toy(&mock);
    let spent = project.optimize(&format!("{ONE} --no-test"))["spent"].take();
    let heard =
        Vec::from_iter(mock.calls_from("proposer").iter().map(|call| call.last().to_owned()));
    assert_has(&heard[1], "ans205");
    assert_has(&heard[3], "20 of 20 tasks were replayed");
    assert_has(&heard[3], "Mean score 1.000");
    assert_has(&heard[5], "0 of 20 tasks were replayed");
    let trace = heard[5].rsplit(' ').next().unwrap().trim_end_matches('.');
    assert_has(&project.read(&format!("runs/r/{trace}")), "level 7");
    let calls = |stage: &str| &spent["by_stage"][stage]["calls"];
    assert_eq!(json!([spent["task_runs"], calls("try"), calls("replay")]), json!([81, 1, 0]));
}

#[test]
fn a_rewrite_is_one_request_with_no_tools_and_is_fixed_in_a_second() {
    let mock = Mock::start(|call| {
        let file = |code: &str| {
            Reply::text(format!("Raise the level.\n\nFILE: harness.py\n```python\n{code}```"))
        };
        match (call.mentions("You are the rewriter"), call.count("assistant")) {
            (true, 0) => file("class Harness(:\n"),
            (true, _) => file(&harness(8)),
            (false, _) => Script::default().reply(call),
        }
    });
    let project = toy(&mock);
    let summary = project.optimize(&format!("{ONE} --proposer rewrite --no-test"));
    assert_eq!(
        json!([summary["winner"], project.candidate(1)["proposal"]]),
        json!(["candidate-1", "Raise the level."])
    );
    let asked = Vec::from_iter(
        mock.calls().into_iter().filter(|call| call.mentions("You are the rewriter")),
    );
    assert!(asked.len() == 2 && !asked[0].is_agent() && !asked[0].mentions("VALIDATION-ITEM"));
    for part in ["level = 2", "level 2: SEARCH-ITEM", "Answer: ans000"] {
        assert_has(asked[0].last(), part);
    }
    assert_has(asked[1].last(), "SyntaxError");

    let mixed = toy(&mock).optimize(&format!("{ONE} --rewrites 1 --no-test"));
    assert_eq!([1, 2].map(|it| &mixed["candidates"][it]["search"]["score"]), [0.3, 0.8]);
}

#[test]
fn a_winner_that_voting_matches_is_said_not_to_beat_it() {
    let thrice = harness(7).replace("        return", "        self.ctx.llm(f'level 1: {text}'), self.ctx.llm(f'level 0: {text}')\n        return");
    let script = Script::default().drafts(1, &[&thrice]);
    let mock = Mock::start(move |call| match call.body["temperature"] == 0.7 {
        true => Reply::text(Script::answer(&call.last().replace("level 2", "level 8"))),
        false => script.reply(call),
    });
    let project = toy(&mock);
    assert!(project.optimize(ONE)["control"].is_null());
    let ran = project.run("test --control").exits(0);
    ran.prints("votes scores 0.800").prints("is not significantly better than the seed with");
    let summary = project.json("runs/r/summary.json");
    let (control, winner) = (&summary["control"], &summary["candidates"][1]["test"]);
    assert!(
        control["beaten"] == false
            && control["test"]["tokens"].as_f64() >= winner["tokens"].as_f64()
    );
}
