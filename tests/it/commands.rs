//! `test`, `eval`, `models` and `doctor`.

use serde_json::json;

use crate::support::*;

#[test]
fn the_test_can_be_left_for_later_and_looks_are_counted_across_commands() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project
        .run("optimize --run r --model openai:agent --iterations 1 --no-test")
        .exits(0)
        .prints("metaharness test r");
    assert!(!mock.calls().iter().any(|call| call.mentions("TEST-ITEM")));
    assert_eq!(project.run("eval seed --split test --json").exits(0).json()["test_looks"], 1);
    project.run("test").exits(0).prints("+0.200 (95% interval").prints("looked at 2 times");
}

#[test]
fn models_lists_prices_and_can_keep_only_free_ones() {
    let model = |id, price| json!({"id": id, "pricing": {"prompt": price, "completion": price}});
    let listed = json!({"data": [model("lab/paid", "0.0000025"), model("lab/gift:free", "0"), model("openrouter/auto", "-1")]});
    let mock = Mock::start(move |_| Reply::json(200, listed.clone()));
    let project = toy(&mock).with_env("OPENROUTER_BASE_URL", &mock.url);
    project.run("models").exits(0).prints("openrouter:lab/paid").prints("2.5");
    let free = project.run("models --free-only --json").exits(0).json();
    assert_eq!(
        free.as_array().unwrap().iter().map(|it| &it["id"]).collect::<Vec<_>>(),
        ["lab/gift:free"]
    );
}

#[test]
fn doctor_tries_everything_and_says_how_to_mend_each_failure() {
    let mock = Script::default().serve();
    let project = toy(&mock).with_env("DOCKER_HOST", "unix:///nonexistent/docker.sock");
    project.configure("\"none\"", "\"docker\"");
    let ran = project.run("doctor --model anthropic:big").exits(1);
    ran.prints("openai:fixed answered").prints("Start Docker").prints("set ANTHROPIC_API_KEY");
}

#[test]
fn the_bundled_domain_is_announced_and_runs_from_an_empty_folder() {
    if !has_native() {
        return;
    }
    let mock = Mock::start(|_| Reply::text("no idea"));
    let project = toy(&mock);
    std::fs::remove_file(project.path("metaharness.toml")).unwrap();
    let ran = project
        .run("optimize --iterations 1 --no-test --no-docker --fixed-model openai:fixed --json")
        .exits(0);
    let candidates = &ran.says("demonstration").json()["candidates"];
    assert!((0..3).all(|number| candidates[number]["search"]["failures"] == 0), "{candidates:#}");
}

#[test]
fn logs_name_the_candidate_task_and_call_and_hold_no_key() {
    let key = "sk-0123456789abcdefghijklmn";
    let mock = Mock::start(move |_| Reply::text(format!("my key is {key}")));
    let project = toy(&mock).with_env("OPENAI_API_KEY", key);
    project.write_lines(
        "search.jsonl",
        [serde_json::json!({"id": "t1", "input": "a", "expected": "b"})],
    );
    assert!(!project.run("eval seed --no-cache").exits(0).stderr.contains("INFO"));
    let spans = r#"candidate{id="seed" stage=eval}:task{id="t1"}:call{model="openai:fixed" stage=eval}: answered"#;
    assert!(!project.run("eval seed --no-cache -v").says(spans).stderr.contains("my key"));
    project.run("eval seed --no-cache -vv").says("my key is [key removed]");
    project
        .with_env("RUST_LOG", "metaharness::evaluate=info")
        .run("eval seed")
        .says("finished score=0");
}
