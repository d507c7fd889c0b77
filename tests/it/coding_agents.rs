//! The bundled coding seeds, on a scripted model with a real shell.

use serde_json::{Value, json};

use crate::support::*;

fn with_seeds(mock: &Mock) -> Project {
    let (project, seeds) = (coding(), concat!(env!("CARGO_MANIFEST_DIR"), "/seeds/coding"));
    project.configure(
        "[\"seed.py\"]",
        &json!([format!("{seeds}/solo"), format!("{seeds}/trio")]).to_string(),
    );
    project.set("model", "name = \"openai:fixed\"");
    project.with_env("OPENAI_BASE_URL", &mock.url)
}

/// A model that builds with `command`, and whose evaluator cites `evidence`.
fn model(command: String, evidence: &'static str) -> impl Fn(&Call) -> Reply {
    move |call| {
        let task = call.messages()[1]["content"].as_str().unwrap();
        let shell = |command: &str| Reply::tools([("shell", json!({"command": command}))]);
        let said = |answer: Value| Reply::text(answer.to_string());
        match (task, call.count("tool")) {
            _ if task.contains("Write a spec") => said(json!({"packets": ["make it add"]})),
            _ if task.contains("Challenge the spec") => said(json!({"objections": []})),
            _ if task.contains("\"gates\": [\"command\"") => {
                said(json!({"criteria": ["2 and 2 make 4"], "gates": ["bash -n add.sh"]}))
            }
            (_, 0) if task.contains("Try to break") => {
                shell("echo > add.sh; echo sum=$(bash add.sh 2 2)")
            }
            _ if task.contains("Try to break") => {
                said(json!({"results": [{"passed": true, "evidence": evidence}]}))
            }
            (_, 0) => shell(&command),
            _ => said(json!({"summary": "DONE"})),
        }
    }
}

fn fix() -> String {
    format!("echo '{FIXED}' > add.sh")
}

#[test]
fn solo_and_trio_are_compared_by_kind_and_by_role() {
    if !has_docker() {
        return;
    }
    let mock = Mock::start(model(fix(), "sum=4"));
    let project = with_seeds(&mock);
    let compared = project.run("compare solo trio --repeats 2 --json").exits(0).json();
    let [solo, trio] = [0, 1].map(|place| &compared["harnesses"][place]);
    // The evaluator tried to empty add.sh, and could not.
    assert_eq!(json!([solo["score"], trio["score"], trio["false_done"]]), json!([1.0, 1.0, 0]));
    assert_eq!(trio["by_kind"]["bug-fix"]["tasks"], 2);
    let calls =
        ["planner", "builder", "evaluator"].map(|role| trio["by_role"][role]["calls"].clone());
    assert_eq!(json!(calls), json!([1.0, 3.0, 6.0]));
    assert_eq!(solo["by_role"]["agent"]["tokens"], solo["tokens"]);
    project
        .run("compare solo trio")
        .exits(0)
        .prints("while the tests failed: solo 0 of 1, trio 0 of 1");
}

#[test]
fn trio_believes_no_invented_evidence_and_judges_nothing_that_fails_a_gate() {
    if !has_docker() {
        return;
    }
    let mock = Mock::start(model("true".into(), "sum=4"));
    let compared = with_seeds(&mock).run("compare solo trio --json").exits(0).json();
    let [solo, trio] = [0, 1].map(|place| &compared["harnesses"][place]);
    assert_eq!(json!([solo["false_done"], trio["false_done"]]), json!([1, 0]));
    assert_eq!(trio["metrics"]["rounds"], 4.0);

    let mock = Mock::start(model("echo 'if' > add.sh".into(), "sum=4"));
    with_seeds(&mock).run("eval trio").exits(0);
    assert!(mock.calls().iter().any(|call| call.mentions("`bash -n add.sh` failed")));
    assert!(!mock.calls().iter().any(|call| call.mentions("Try to break")));
}

#[test]
fn a_task_stops_at_its_cap_on_dollars() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("limits", "dollars_per_task = 0.05");
    project.write("endless.py", acting("while True: ctx.llm('again')"));
    let evaluated =
        project.run("eval endless.py --price fixed=1000,1000 --budget none --json").exits(0).json();
    assert_has(evaluated["first_failure"].as_str().unwrap(), "it spent more than $0.05");
    assert!(evaluated["dollars"].as_f64().unwrap() < 0.1, "{evaluated}");
}

#[test]
fn a_search_improves_a_coding_harness_and_its_export_works_in_a_folder() {
    if !has_docker() {
        return;
    }
    // With the reference solution's own line, it would be blocked.
    let better = acting("ctx.exec('sed -i s/-/+/ add.sh')");
    let mock = Script::default().drafts(1, &[&better]).serve();
    let project = coding().with_env("OPENAI_BASE_URL", &mock.url);
    let summary = project.optimize("--model openai:agent --iterations 1 --candidates 1");
    assert_eq!(json!([summary["winner"], summary["gain"]["delta"]]), json!(["candidate-1", 1.0]));
    assert!(mock.calls().iter().any(|call| call.is_from("proposer") && call.mentions("ctx.exec")));
    assert!(!project.everything_in("runs/r/history").contains("HIDDEN-"));
    project.run("show 1 --task add").exits(0).prints("exec, status 0").prints("final diff");

    project.run("export --to out").exits(0);
    assert_has(&project.pipe("python3", "out/run.py go", "").stderr, "set HARNESS_WORKDIR");
    let project = project.with_env("HARNESS_WORKDIR", "tasks/add/environment");
    project.pipe("python3", "out/run.py go", "").exits(0);
    assert_eq!(project.read("tasks/add/environment/add.sh").trim(), FIXED);
}

#[test]
fn every_bundled_task_is_sound() {
    if has_docker() {
        let checked = Project::empty().run("check --domain coding").exits(0);
        checked.prints("24 of 24 reference solutions pass, and 24 of 24 untouched tasks fail");
    }
}
