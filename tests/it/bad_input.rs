//! Each mistake gets one message that names it, status 2, and no half-made run.

use crate::support::*;

#[track_caller]
fn refuses(spoil: impl FnOnce(&Project), flags: &str, parts: &[&str]) {
    let mock = Script::default().serve();
    let project = toy(&mock).with_env("DOCKER_HOST", "unix:///nonexistent/docker.sock");
    spoil(&project);
    let ran = project.run(&format!("optimize {flags}")).exits(2);
    parts.iter().for_each(|part| assert_has(&ran.stderr, part));
    assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
    let left = std::fs::read_dir(project.path("runs")).into_iter().flatten();
    assert_eq!(left.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count(), 0);
    assert_eq!((mock.count(), ran.stdout.as_str()), (0, ""));
}

#[test]
fn a_malformed_domain_file() {
    refuses(|it| it.configure("scorer = ", "scorer "), "", &["metaharness.toml:8"]);
    refuses(
        |it| it.configure("scorer = ", "scorre = "),
        "",
        &["metaharness.toml:8", "scorre", "scorer"],
    );
    refuses(|_| (), "--domain nowhere", &["nowhere", "handbook"]);
}

#[test]
fn a_bad_task_file() {
    refuses(
        |it| it.write("search.jsonl", "{\"input\": 1, \"expected\": 2}\n{oops\n"),
        "",
        &["search.jsonl:2"],
    );
    refuses(
        |it| it.write("test.jsonl", "{\"question\": 1}\n"),
        "",
        &["test.jsonl:1", "`input`", "question"],
    );
    refuses(|it| it.write("test.jsonl", "{\"input\": 1}\n"), "", &["test.jsonl:1", "`expected`"]);
    refuses(|it| it.write("validation.jsonl", "\n"), "", &["validation split is empty"]);
}

#[test]
fn a_bad_seed() {
    refuses(|it| it.configure("\"seed\"", "\"lost\""), "", &["lost"]);
    refuses(
        |it| it.write("seed/harness.py", "import nothing_such"),
        "",
        &["does not load", "nothing_such"],
    );
    refuses(|it| it.write("seed/data.txt", it.read("test.jsonl")), "", &["data.txt", "test.jsonl"]);
    refuses(|it| it.set("", "resources = ['search.jsonl']"), "", &["`resources`", "search.jsonl"]);
}

#[test]
fn a_model_that_cannot_play_its_part() {
    refuses(|_| (), "--model anthropic:some-model", &["ANTHROPIC_API_KEY"]);
    refuses(
        |_| (),
        "--model embedded:HuggingFaceTB/SmolLM2-135M-Instruct",
        &["too small to be an agent"],
    );
    refuses(|it| it.set("proposer", "kind = 'agent'"), "", &["--model"]);
    let routed = |it: &Project| it.write(".env", "OPENROUTER_BASE_URL=http://127.0.0.1:9/v1");
    refuses(routed, "--fixed-model openrouter/free", &["is a router", "could not be compared"]);
}

#[test]
fn no_daemon() {
    refuses(|it| it.configure("\"none\"", "\"docker\""), "", &["Start Docker", "--no-docker"]);
}

#[test]
fn bad_flags() {
    refuses(|_| (), "--run ../up", &["cannot name a run"]);
    refuses(|_| (), "--resume lost", &["no run `lost`"]);
    refuses(|_| (), "--budget NaN", &["--budget"]);
    refuses(|_| (), "--candidates 0", &["--candidates"]);
}

#[test]
fn files_saved_on_windows_give_the_same_scores() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let clean = project.run("eval seed --json").exits(0).json();
    for name in ["metaharness.toml", "search.jsonl", "seed/harness.py"] {
        project.write(name, format!("\u{feff}{}\r\n", project.read(name).replace('\n', "\r\n")));
    }
    assert_eq!(project.run("eval seed --json").exits(0).json()["score"], clean["score"]);
}
