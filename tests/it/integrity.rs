//! What is scored, resumed or exported is what was recorded, and a damaged file has a way out.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

const ONE: &str = "--model openai:agent --iterations 1 --candidates 1 --no-test";

#[test]
fn an_edited_copy_is_neither_tested_nor_exported() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize(ONE);
    project.write(&format!("{}/harness/harness.py", project.candidate_folder(1)), harness(9));
    for line in ["test", "export --to out", "export --patch", "eval r"] {
        project.run(line).exits(1).says("edited or damaged").says("--from r");
    }
    let new =
        project.run("optimize --from r --run new --iterations 0 --no-test --json").exits(0).json();
    assert_eq!(new["candidates"][0]["validation"]["score"], 0.2);
}

#[test]
fn an_edited_seed_is_a_caveat() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let has_caveat =
        |flags| project.optimize(flags)["caveats"].to_string().contains("A seed has changed");
    assert!(!has_caveat(ONE) && !has_caveat("--resume"));
    project.write("seed/harness.py", harness(9));
    assert!(has_caveat("--resume"));
}

#[test]
fn a_run_goes_on_to_the_same_result_whichever_file_is_damaged() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let whole = without_time_and_spending(&project.optimize(ONE));
    let damaged = [
        ("run.json", ""),
        ("summary.json", ""),
        ("history/iteration-1/iteration.json", "\0\0\0"),
        ("history/iteration-1/candidate-1/candidate.json", ""),
        ("history/iteration-1/candidate-1/scores.jsonl", "\0\0\n"),
        ("history/iteration-0/candidate-0/setup.json", "{"),
        ("sealed/validation/candidate-1/scores.jsonl", ""),
        ("events.jsonl", "\0\n"),
    ];
    for (name, contents) in damaged {
        project.write(&format!("runs/r/{name}"), contents);
        if name.starts_with("sealed") {
            project.run("test").exits(1).says("--resume r");
        }
        assert_eq!(without_time_and_spending(&project.optimize("--resume")), whole, "{name}");
    }
}

#[test]
fn a_closed_terminal_ends_a_run_cleanly() {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::start(move |call| {
        held.pass();
        Script::default().reply(call)
    });
    let project = toy(&mock);
    let running = project.spawn("optimize --run r --iterations 0");
    gate.await_arrival();
    running.signal(Signal::SIGHUP);
    gate.open();
    running.finish().exits(130);
    assert_eq!(project.json("runs/r/summary.json")["stopped"], "operator");
}

#[test]
fn git_applies_the_patch_whatever_the_files_are() {
    if !has_program("git") {
        return;
    }
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("seed/gone.txt", "no last line feed");
    project.write("seed/weights.bin", b"\xff\0a\nb");
    project.write("seed/tool.sh", "true\r\n");
    let change = r#"cd candidate; rm gone.txt; chmod +x tool.sh; touch empty.py
        printf '\xff\0a\nc' > weights.bin; printf 'x\ry\n' > $'a b\n"é".txt'"#;
    project.write("propose.sh", change);
    project.set("proposer", "command = ['bash', 'propose.sh']");
    project.optimize("--iterations 1 --candidates 1 --no-test");
    project.run("export 1 --patch --to change.patch").exits(0);
    project.pipe("git", "-C seed apply ../change.patch", "").exits(0);
    let files = |folder: &str| {
        let entries = walkdir::WalkDir::new(project.path(folder)).min_depth(1).sort_by_file_name();
        let file = |path: &std::path::Path| {
            let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            (path.file_name().unwrap().to_owned(), std::fs::read(path).unwrap(), is_executable)
        };
        Vec::from_iter(entries.into_iter().map(|entry| file(entry.unwrap().path())))
    };
    assert_eq!(files("seed"), files(&format!("{}/harness", project.candidate_folder(1))));
    assert_eq!(files("seed").len(), 5);
}

#[test]
fn a_new_file_cannot_stand_in_for_a_frozen_one() {
    let mock = Mock::start(|call| match call.is_from("proposer") && call.count("assistant") == 0 {
        true => Reply::tools([(
            "write",
            json!({"path": "candidate/core/__init__.py", "content": "LEVEL = 9"}),
        )]),
        false => Reply::text(Script::answer(call.last())),
    });
    let project = toy(&mock);
    project.write("seed/core.py", "LEVEL = 2");
    project.write("seed/harness.py", format!("import core\n{}", harness("core.LEVEL")));
    project.set("", "frozen = ['core.py']");
    assert_eq!(project.optimize(ONE)["winner"], "candidate-0");
    assert_has(project.candidate(1)["reason"].as_str().unwrap(), "in place of core.py");
}

#[test]
fn looks_follow_the_tasks_and_not_the_file() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let looks =
        || project.run("eval seed --split test --json").exits(0).json()["test_looks"].take();
    assert_eq!(looks(), 1);
    project.keep_lines("test.jsonl", 19);
    assert_eq!(looks(), 2);
    project.write_lines("test.jsonl", [json!({"input": "never seen", "expected": "x"})]);
    assert_eq!(looks(), 1);
}

#[test]
fn every_account_of_a_run_has_the_same_caveats() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.run("eval seed --split test").exits(0);
    let terminal = project
        .run("optimize --run r --model openai:agent --iterations 1 --no-review")
        .exits(0)
        .stdout;
    project.run("export --to out").exits(0);
    let caveats: Vec<String> =
        serde_json::from_value(project.json("runs/r/summary.json")["caveats"].take()).unwrap();
    let listed =
        |text: &str, start, end| {
            Vec::from_iter(text.lines().filter_map(|it| {
                Some(it.trim().strip_prefix(start)?.strip_suffix(end)?.to_owned())
            }))
        };
    assert_eq!(caveats.len(), 5, "{caveats:?}");
    assert_eq!(listed(&terminal, "Note:   ", ""), caveats);
    assert_eq!(listed(&project.read("out/README.md"), "- ", ""), caveats);
    assert_eq!(listed(&project.read("runs/r/report.html"), "<li>", "</li>"), caveats);
}

#[test]
fn a_change_to_what_the_evaluator_imports_is_noticed() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure("scorer = \"exact\"", "command = ['python3', 'score.py']");
    project.write("score.py", "from rules import points\nprint({'score': points.FULL})");
    project.write("rules/points.py", "FULL = 1");
    project.optimize("--iterations 0 --no-test --max-task-runs 0");
    project.write("rules/points.py", "FULL = 2");
    project.run("optimize --resume").exits(2).says("the evaluator's modules");
}
