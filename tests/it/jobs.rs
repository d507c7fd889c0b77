//! `answer --harness solo|trio --workspace DIR`: a job in the user's own folder.

use serde_json::{Value, json};

use crate::support::*;

const ASK: &str = "answer --model openai:fixed --workspace site 'Build it' --harness";

fn with_site(mock: &Mock) -> Project {
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    project.write("site/a.txt", "one\ntwo\nthree\n");
    project.write("site/b.txt", "mine\n");
    project.write("site/.env", "TOKEN=a-secret-of-the-site\n");
    project
}

fn shell(command: &str) -> Reply {
    Reply::tools([("shell", json!({"command": command}))])
}

#[test]
fn a_killed_job_goes_on_unpaid_and_overwrites_nothing_of_the_user_s() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::start(move |call| match call.count("tool") {
        // Its output is never the same twice.
        0 => shell("ls -A; date +%N; sed -i s/one/ONE/ a.txt; echo theirs > b.txt"),
        1 => {
            held.pass();
            shell(
                "echo new > conftest.py; echo out > .gitignore; mkdir -p out .git/hooks node_modules; touch out/x node_modules/x .git/hooks/pre-commit; ln -sf a.txt c.txt; mv d.txt out",
            )
        }
        _ => Reply::text("DONE"),
    });
    let project = with_site(&mock);
    project.write("site/c.txt", "to become a link\n");
    project.write("site/d.txt", "to be moved where git ignores it\n");
    let running = project.spawn(&format!("{ASK} solo"));
    gate.await_arrival();
    running.kill();
    gate.open();
    assert_eq!(project.read("site/a.txt"), "one\ntwo\nthree\n");
    project.write("site/a.txt", "one\ntwo\nTHREE\n");
    project.write("site/b.txt", "mine, edited\n");

    let job =
        project.run(&format!("{ASK} solo --json")).exits(1).says("Going on with this job").json();
    assert_eq!(mock.calls().iter().filter(|call| call.count("tool") == 0).count(), 1);
    assert!(!mock.calls().iter().any(|call| call.mentions(".env")));
    let lists = ["files", "merged", "conflicts"].map(|name| job[name].clone());
    assert_eq!(json!(lists), json!([[".gitignore", "a.txt", "conftest.py"], ["a.txt"], ["b.txt"]]));
    assert_eq!(
        project.read("site/a.txt") + &project.read("site/b.txt"),
        "ONE\ntwo\nTHREE\nmine, edited\n"
    );
    assert_eq!(
        project.read(&format!("{}/result/b.txt", job["results"].as_str().unwrap())),
        "theirs\n"
    );
    assert_eq!(job["held_back"], json!(["c.txt", "d.txt"]));
    assert!(["site/c.txt", "site/d.txt"].iter().all(|name| project.read(name).starts_with("to ")));
    assert!(project.path("site/.env").exists() && !project.path("site/.git").exists());
}

/// A trio whose builder runs `build`, and whose evaluator makes one call and then passes the work on `evidence`,
/// if the call showed it.
fn trio(build: fn(&str) -> String, test: (&'static str, Value), evidence: &'static str) -> Mock {
    Mock::start(move |call| {
        let task = call.messages()[1]["content"].as_str().unwrap();
        let said = |answer: Value| Reply::text(answer.to_string());
        match (task.contains("Try to break"), call.count("tool")) {
            _ if task.contains("Write a spec") => said(json!({"packets": ["a counter"]})),
            _ if task.contains("Challenge the spec") => said(json!({"objections": []})),
            _ if task.contains("\"gates\": [\"command\"") => {
                said(json!({"criteria": ["it counts"], "gates": []}))
            }
            (true, 0) => Reply::tools([test.clone()]),
            (true, _) => {
                let shown = call.messages()[3]["content"].as_str().unwrap();
                said(
                    json!({"results": [{"passed": shown.contains(evidence), "evidence": evidence, "problem": shown}]}),
                )
            }
            (false, 0) => shell(&build(task)),
            (false, _) => said(json!({"summary": "built"})),
        }
    })
}

#[test]
fn trio_s_evaluator_finds_a_fault_that_shows_only_after_a_click() {
    if !has_docker() || !has_program("git") || !has_program("chromium") {
        return;
    }
    let build = |task: &str| {
        let counter = if task.contains("cuont is not defined") { "count" } else { "cuont" };
        let page = format!(
            "<output id=count>0</output><button onclick=\"{counter}.value++\">Add</button>"
        );
        format!(
            "echo '{page}' > index.html; setsid python3 -m http.server 8000 &> /dev/null &\nuntil (exec 3<> /dev/tcp/127.0.0.1/8000); do sleep .1; done"
        )
    };
    for url in ["index.html", "http://localhost:8000/"] {
        let steps = json!({"steps": [{"action": "open", "url": url}, {"action": "click", "target": "Add"}]});
        let mock = trio(build, ("browser", steps), "text \"1\"");
        let project = with_site(&mock);
        let done = project
            .run(&format!("{ASK} trio"))
            .exits(0)
            .says("Plan:\n  - a counter")
            .says("- it counts");
        done.says("Round 1 failed")
            .says("Round 2 passed")
            .says("calls] Last pass passed")
            .prints("job is done");
        assert_has(&project.read("site/index.html"), "count.value++");
    }
}

#[test]
fn trio_s_evaluator_cannot_quote_what_its_own_script_printed() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let tests = [
        ("test -e a.txt && echo PASS", "PASS", 1),
        ("echo PASS: $(ls | wc -l) checks", "PASS: 2 checks", 1),
        ("true", "exit status 0", 1),
        ("echo lines: $(wc -l < a.txt)", "lines: 3", 0),
    ];
    for (command, evidence, status) in tests {
        let mock = trio(|_| "true".into(), ("shell", json!({"command": command})), evidence);
        with_site(&mock).run(&format!("{ASK} trio")).exits(status);
        assert_eq!(
            mock.calls().iter().any(|call| call.mentions("evidence was not accepted")),
            status == 1
        );
    }
}
