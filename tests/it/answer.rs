//! `answer`: one question, its limits, its sessions, and `--harness`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn only_the_answer_goes_to_stdout_and_stdin_joins_the_question() {
    let mock =
        Mock::start(|call| match (call.count("assistant"), Reply::tools([("list", json!({}))])) {
            (0, Reply::Said(mut message, finish)) => {
                message["content"] = json!("Let me look.");
                Reply::Said(message, finish)
            }
            _ => Reply::text("It is \x1b[2J42."),
        });
    let ran = asking(&mock, &mock)
        .ask("'What is it?' --workspace new/folder", "a log")
        .exits(0)
        .says("Let me look.")
        .says("Spent $0.00");
    assert_eq!(ran.stdout, "It is \\u{1b}[2J42.\n");
    assert_eq!(mock.calls()[0].last(), "What is it?\n\na log");
}

#[test]
fn at_the_limit_on_turns_it_still_answers_and_says_so() {
    let mock = Mock::start(|call| {
        if call.is_agent() {
            Reply::tools([("list", json!({}))])
        } else {
            Reply::text("My best guess.")
        }
    });
    let answered = asking(&mock, &mock)
        .ask("Why? --max-turns 2 --json", "")
        .exits(0)
        .says("stopped early")
        .json();
    assert_eq!(
        json!([answered["answer"], answered["stopped_early"], mock.count()]),
        json!(["My best guess.", true, 3])
    );
}

#[test]
fn a_provider_s_error_is_one_line() {
    let mock = Mock::start(|_| Reply::error(401, "bad key"));
    let ran = asking(&mock, &mock).ask("Why?", "").exits(1).says("bad key");
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.lines().filter(|line| !line.starts_with("Spent")).count()),
        ("", 1)
    );
}

#[test]
fn a_session_killed_between_a_call_and_its_result_goes_on_without_repeating_it() {
    let mock = calling(vec![("bash", json!({"command": "echo once >> count; sleep 100"}))]);
    let project = asking(&mock, &mock);
    if !has_native() {
        return;
    }
    let running = project.spawn("answer --model openai:m --session s.jsonl Count.");
    wait_until("the command runs", || project.path("count").exists());
    project.ask("Again. --session s.jsonl", "").exits(2).says("in use");
    running.kill();
    project.write("s.jsonl", project.read("s.jsonl") + "{\"type\": \"resu");
    project.ask("--continue", "").exits(0).prints("Done.");
    assert_has(&mock.results()[0], "interrupted before its result");
    assert_eq!(
        (project.read("count").as_str(), &project.lines("s.jsonl")[0]["version"]),
        ("once\n", &json!(1))
    );
    project.ask("More. --continue", "").exits(0);
    assert_eq!(mock.calls().pop().unwrap().count("user"), 2);
}

#[test]
fn a_file_that_is_no_session_is_left_alone() {
    let mock = calling(Vec::new());
    let project = asking(&mock, &mock);
    project.ask("Why? --continue", "").exits(2).says("no conversation to continue");
    for (contents, why) in [
        ("my notes", "is not a session"),
        ("{\"type\":\"session\",\"version\":9,\"workspace\":\".\"}\n", "upgrade"),
    ] {
        project.write("file", contents);
        project.ask("Why? --session file", "").exits(2).says(why);
        assert_eq!(project.read("file"), contents);
    }
}

#[test]
fn a_run_s_winner_answers_one_input_or_a_batch_with_its_own_model() {
    let mock = Script::default().drafts(1, &[&harness("9 + int(text[-1]) * 0")]).serve();
    let project = toy(&mock);
    project.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    project.configure("openai:fixed", "openai:another");
    let answer = |flags: &str, stdin| {
        project.pipe(env!("CARGO_BIN_EXE_metaharness"), &format!("answer --harness {flags}"), stdin)
    };
    assert_eq!(answer("r 'ITEM 507'", "").exits(0).stdout, "ans507\n");
    assert_eq!(mock.calls().pop().unwrap().body["model"], "fixed");
    assert_eq!(answer("seed 'ITEM 507'", "").exits(0).stdout, "ans000\n");
    let batch = answer("r:1", "{\"input\": \"ITEM 1\", \"mine\": 7}\n\n\"broken\"\n\"ITEM 3\"\n")
        .exits(1)
        .stdout;
    let rows: Vec<Value> = batch.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        json!([rows[0], rows[2]["answer"]]),
        json!([{"input": "ITEM 1", "mine": 7, "answer": "ans1"}, "ans3"])
    );
    assert_has(rows[1]["error"].as_str().unwrap(), "ValueError");
    answer("r", "not JSON").exits(2).says("line 1");
}

#[test]
fn a_lone_key_takes_the_free_router_and_none_takes_the_embedded_model() {
    let mock = Mock::start(|call| {
        if call.is_agent() { Reply::text("Hello.") } else { Reply::error(404, "no such model") }
    });
    let project = asking(&mock, &mock).with_env("OPENROUTER_BASE_URL", &mock.url);
    let project = project.with_env("HF_ENDPOINT", mock.origin()).with_env("HF_HOME", "hub");
    project.run("answer hi").says("a very small model, with no tools");
    project
        .with_env("OPENROUTER_API_KEY", "key")
        .run("answer hi")
        .exits(0)
        .says("Nothing has come on stdin");
    assert_eq!(mock.calls().pop().unwrap().body["model"], "openrouter/free");
}
