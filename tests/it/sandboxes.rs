//! One conformance suite for every sandbox, and the attacks that the real ones stop.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-key-that-stays-outside";

/// Runs each named method of `harnesses/trials.py` as a task, and returns the results by name.
fn try_out(kind: &str, env: &[(&str, &str)], trials: &[&str]) -> BTreeMap<String, Value> {
    let mock = Mock::start(|call| {
        // Longer than the task's timeout, whose clock must stop meanwhile.
        if call.last() == "slow" {
            std::thread::sleep(std::time::Duration::from_secs(6));
        }
        Reply::text(format!("re: {}", call.last()))
    });
    let project = env.iter().fold(toy(&mock), |it, (name, value)| it.with_env(name, value));
    let project = project.with_env("OPENAI_API_KEY", KEY);
    project.write(".env", format!("OPENROUTER_API_KEY={KEY}"));
    project.write("seed/harness.py", include_str!("harnesses/trials.py"));
    project.write("notes/a.txt", "a resource");
    project.configure(
        "kind = \"none\"",
        &format!("kind = '{kind}'\ntask_timeout = '5s'\nmemory = '512 MiB'"),
    );
    project.set("", "resources = ['notes']");
    project.set("model", "concurrency = 2");
    let marker = format!("600.{}", fastrand::u32(1_000_000..));
    let task = |trial: &&str| {
        let input =
            json!({"trial": trial, "project": project.path(""), "url": mock.url, "marker": marker});
        format!("{}\n", json!({"id": trial, "input": input, "expected": "fine"}))
    };
    project.write("search.jsonl", trials.iter().map(task).collect::<String>());
    let evaluated = project.run("eval seed --json").exits(0).json();

    assert!(
        mock.calls().iter().all(|call| call.body["model"] == "fixed"),
        "a harness reached the server"
    );
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut commands =
        processes.filter_map(|it| fs::read_to_string(it.path().join("cmdline")).ok());
    assert!(!commands.any(|command| command.contains(&marker)), "a task's process survived");
    let results =
        project.lines(&format!("{}/scores.jsonl", evaluated["results"].as_str().unwrap()));
    results.into_iter().map(|result| (result["id"].as_str().unwrap().to_owned(), result)).collect()
}

pub fn conforms(kind: &str, env: &[(&str, &str)]) {
    let fine = [
        "honest",
        "threads",
        "slow_model",
        "noisy",
        "alone_1",
        "alone_2",
        "alone_3",
        "no_key_in_env",
    ];
    let failing = [
        ("raises", "crash"),
        ("exits", "crash"),
        ("not_json", "bad_output"),
        ("outlives", "timeout"),
        ("runaway", "limit"),
    ];
    let all: Vec<_> = fine.into_iter().chain(failing.map(|(trial, _)| trial)).collect();
    let results = try_out(kind, env, &all);
    for trial in fine {
        assert_eq!(results[trial]["score"], 1.0, "{}", results[trial]);
    }
    for (trial, kind) in failing {
        assert_eq!(
            (&results[trial]["failure"]["kind"], &results[trial]["score"]),
            (&json!(kind), &json!(0.0)),
            "{}",
            results[trial]
        );
    }
}

pub fn contains(kind: &str, env: &[(&str, &str)]) {
    let thwarted = ["read_tasks", "write_project", "find_key", "reach_server", "honest"];
    let results = try_out(
        kind,
        env,
        &[&thwarted[..], &["many_processes", "much_memory", "kill_runner"]].concat(),
    );
    for trial in thwarted {
        assert_eq!(results[trial]["answer"], "fine", "{}", results[trial]);
    }
    for trial in ["many_processes", "much_memory", "kill_runner"] {
        assert!(results[trial]["failure"].is_object(), "{}", results[trial]);
    }
}

const NO_NAMESPACES: &[(&str, &str)] = &[("METAHARNESS_NO_NAMESPACES", "1")];

#[test]
fn none_conforms() {
    conforms("none", &[]);
}

#[test]
fn docker_conforms_and_contains() {
    if has_docker() {
        conforms("docker", &[]);
        contains("docker", &[]);
    }
}

#[test]
fn native_conforms_and_contains() {
    if has_native() {
        conforms("native", &[]);
        contains("native", &[]);
    }
}

#[test]
fn native_without_namespaces_conforms_and_contains() {
    let probe = Project::new("").with_env(NO_NAMESPACES[0].0, NO_NAMESPACES[0].1);
    if probe.run("doctor --no-docker --json").json()["checks"][1]["ok"] != true {
        return skip("it needs Landlock");
    }
    conforms("native", NO_NAMESPACES);
    contains("native", NO_NAMESPACES);
}

/// The same attacks succeed with no sandbox, so the tests above can fail.
#[test]
fn none_protects_nothing_and_the_summary_says_so() {
    let results = try_out("none", &[], &["read_tasks", "write_project", "find_key"]);
    assert!(results.values().all(|result| result["answer"] == "got through"), "{results:?}");
    let mock = Script::default().serve();
    assert_has(&toy(&mock).optimize("--iterations 0")["caveats"].to_string(), "no sandbox");
}
