//! The history's queries, as proposers ask them. `reading.rs` has what each one prints.

use serde_json::json;

use crate::support::*;

#[test]
fn the_proposer_has_them_as_a_tool_and_hears_its_own_mistakes() {
    let script = Script::default();
    let mock = Mock::start(move |call| {
        if !call.is_from("proposer") || call.candidate() != 2 || call.count("assistant") > 0 {
            return script.reply(call);
        }
        let questions = [
            json!({"query": "versus", "a": "candidate-1"}),
            json!({"query": "failures", "a": "candidate-7"}),
            json!({"query": "diff"}),
        ];
        Reply::tools(questions.map(|question| ("history", question)))
    });
    let project = toy(&mock);
    project.optimize("--model openai:agent --iterations 2 --candidates 1 --no-test");
    let calls = mock.calls_from("proposer");
    let asked = calls.iter().find(|call| call.count("tool") == 3).unwrap();
    let results = asked.messages().iter().filter(|it| it["role"] == "tool");
    let results: Vec<_> = results.map(|it| it["content"].as_str().unwrap()).collect();
    assert_has(results[0], "Against candidate-0, candidate-1 wins 2, loses 0 and ties 18");
    let (_, rest) = results[0].split_once("(history/").unwrap();
    assert!(project.path("runs/r/history").join(rest.split_once(')').unwrap().0).is_file());
    assert_has(results[1], "Error: this run has no candidate-7");
    assert_has(results[2], "Error: diff and versus take one candidate or two");

    let tools = asked.body["tools"].as_array().unwrap();
    let tool = &tools.iter().find(|it| it["function"]["name"] == "history").unwrap()["function"];
    let query = &tool["parameters"]["properties"]["query"];
    assert_eq!(query["enum"], json!(["frontier", "top", "diff", "versus", "failures", "unsolved"]));
    assert_has(query["description"].as_str().unwrap(), "unsolved: The tasks that no candidate");
}

#[test]
fn an_outside_proposer_asks_from_within_its_jail() {
    if !has_native() {
        return;
    }
    let mock = Script::default().serve();
    let project = toy(&mock);
    let script =
        r#""$METAHARNESS_BIN" history failures > proposal.md; sed -i s/2/6/ candidate/*.py"#;
    project.write("propose.sh", script);
    project.set("proposer", "command = ['sh', 'propose.sh']");
    project.optimize("--iterations 1 --candidates 1 --no-test");
    assert_has(project.candidate(1)["proposal"].as_str().unwrap(), "candidate-0 missed 16 of 20");
}

#[test]
fn they_need_only_the_history_and_long_answers_come_in_pages() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let hard = |n| json!({"input": format!("{n} {}", "word ".repeat(60)), "expected": "none"});
    project.write("search.jsonl", (0..60).map(|n| format!("{}\n", hard(n))).collect::<String>());
    project.optimize("--model openai:agent --iterations 0 --no-test");
    let desk = Project::new("");
    std::fs::rename(project.path("runs/r/history"), desk.path("history")).unwrap();

    desk.run("history unsolved").exits(0).prints("Ask for page 2.");
    let page = |number| desk.run(&format!("history unsolved --json --page {number}"));
    let pages = page(1).json()["pages"].as_u64().unwrap();
    let rows =
        (1..=pages).flat_map(|number| page(number).json()["rows"].as_array().unwrap().clone());
    let ids: std::collections::HashSet<_> = rows.map(|row| row["id"].to_string()).collect();
    assert_eq!(ids.len(), 60);
    page(pages + 1).exits(2).says(&format!("the last is {pages}"));
}
