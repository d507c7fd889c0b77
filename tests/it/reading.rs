//! The commands that read runs, and the recipes for reading one by hand.

use std::process::Command;

use regex::Regex;

use crate::support::*;

/// The seed, two better candidates, one that crashes on some tasks, and one that is blocked.
fn searched() -> Project {
    let wordy = harness(8).replace("{text}", "{text} Think, and then answer with care.");
    let brittle = harness(6).replace("level =", "{}[text] if text.endswith('9') else 0; level =");
    let blocked = serde_json::json!({"passed": false, "tests": [], "notes": "It guesses.",
        "blockers": [{"file": "harness.py", "line": 6, "quote": "level = 6", "reason": "a guess"}]});
    let script = Script::default().drafts(1, &[&wordy]).drafts(3, &[&brittle]);
    let mock = script.verdicts(4, &[blocked]).serve();
    let project = toy(&mock);
    project.set("model", "price = { input = 1, output = 2 }");
    project.optimize("--model openai:agent --iterations 2");
    project
}

/// What each command prints, without what differs between runs: times, and the size of the page.
fn transcript(project: &Project, lines: &[&str]) -> String {
    let varying = [
        (r"\d{4}-\d\d-\d\d[ T][\d:.Z]+", "YYYY-MM-DD hh:mm"),
        (r#""seconds": ?[\d.e-]+"#, r#""seconds": 0"#),
        (r"(?m)^((?:search|validation|test) .* )[\d.]+$", "${1}s.sss"),
        (r"\([\d.]+ kB\)", "(SIZE)"),
    ];
    let said = |line| format!("$ {line}\n{}\n", project.run(line).exits(0).stdout);
    let steady = |text: String, (pattern, with): (&str, &str)| {
        Regex::new(pattern).unwrap().replace_all(&text, with).into_owned()
    };
    varying.into_iter().fold(lines.iter().copied().map(said).collect(), steady)
}

#[test]
fn each_command_prints_what_it_did() {
    let project = searched();
    let first = project.run("failures --json").json()[0]["id"].as_str().unwrap().to_owned();
    let traced = format!("show winner --task {first}");
    let commands: [(&str, &[&str]); 7] = [
        ("runs", &["runs"]),
        ("frontier", &["frontier", "frontier r --against dollars --csv"]),
        ("show", &["show winner", "show 4", &traced]),
        ("diff", &["diff winner", "diff 1 3", "diff baseline 2 --json"]),
        ("failures", &["failures", "failures 3 --csv", "failures 1 --below 0"]),
        ("report", &["report"]),
        (
            "history",
            &[
                "history frontier",
                "history top",
                "history diff 2",
                "history versus 3 2",
                "history failures 3",
                "history unsolved",
            ],
        ),
    ];
    for (name, lines) in commands {
        insta::assert_snapshot!(name, transcript(&project, lines));
    }

    let json = |line: &str| project.run(&format!("{line} --json")).exits(0).json();
    let summary = project.json("runs/r/summary.json");
    assert_eq!(json("runs")[0]["gain"], summary["gain"]);
    assert_eq!(json("frontier")[0]["test"], summary["candidates"][1]["test"]);
    assert_eq!(json("show 1")["validation"], summary["candidates"][1]["validation"]);
    assert_eq!(json(&traced)["trace"][1]["reply"]["content"], "ans000");
    assert_eq!(json("failures 3")[0]["kind"], "crash");
    assert_eq!(json("history unsolved")["total"], 4);
    let csv = project.run("runs --csv").exits(0).stdout;
    assert_has(&csv, ",finished,5,candidate-1,0.8,0.6,");

    // The events only save time.
    let quick = json("frontier");
    project.write("runs/r/events.jsonl", "");
    assert_eq!(json("frontier"), quick);
}

#[test]
fn the_recipes_in_the_readme_of_runs_work() {
    if !has_program("jq") {
        return;
    }
    let project = searched();
    let (_, recipes) = include_str!("../../runs/README.md").split_once("```sh\n").unwrap();
    let cook = |recipe: &str| {
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c", recipe]).current_dir(project.path("runs/r"));
        let output = shell.env("LC_ALL", "C").output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{recipe}\n{output:?}");
        let title = recipe.lines().next().unwrap();
        format!("{title}\n{}\n", String::from_utf8(output.stdout).unwrap())
    };
    let recipes = recipes.split_once("```").unwrap().0.split("\n\n");
    insta::assert_snapshot!("recipes", recipes.map(cook).collect::<String>());
}

#[test]
fn planted_text_reaches_no_terminal_or_spreadsheet_as_a_command() {
    let project = planted_run();
    let lines = [
        "frontier",
        "frontier --csv",
        "show 1",
        "show 2",
        "show 1 --task <i>209</i>",
        "show 1 --json",
        "diff 1",
        "failures",
        "failures --csv",
        "history failures",
    ];
    for line in lines {
        let printed = project.run(line).exits(0).prints("=1+1").stdout;
        assert!(!printed.contains('\x1b'), "{line}: {printed}");
    }
    let csv = project.run("failures --csv").stdout;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().flatten().collect();
    assert_eq!(rows.len(), 4);
    assert!(rows.iter().all(|row| row[3].starts_with("'=1+1")), "{csv}");
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with('=')), "{csv}");

    let coloured = project.with_env("CLICOLOR_FORCE", "1");
    let printed = coloured.run("diff 1").prints("\x1b[32m+").stdout;
    assert!(!printed.contains("\x1b[2J"), "{printed}");
    assert!(!coloured.with_env("NO_COLOR", "1").run("diff 1").stdout.contains('\x1b'));
}

#[test]
fn a_live_run_can_be_read_and_has_a_report_after_each_iteration() {
    let (gate, script) = (Gate::default(), Script::default());
    let held = gate.clone();
    let mock = Mock::start(move |call| {
        if call.is_from("proposer") && call.candidate() == 2 {
            held.pass();
        }
        script.reply(call)
    });
    let project = toy(&mock);
    let running =
        project.spawn("optimize --run r --model openai:agent --iterations 2 --candidates 1");
    gate.await_arrival();
    assert_has(
        &project.read("runs/r/report.html"),
        "still going when the page was written, after 1",
    );
    project.run("runs").exits(0).prints("running").prints("candidate-1");
    project.run("frontier").exits(0).prints("candidate-1  winner");
    project.run("failures").exits(0).prints("candidate-1 missed 14 of 20");
    project.run("show 2").exits(0).prints("candidate-2: unfinished");
    project.run("diff 2").exits(2).says("still being written");
    running.kill();
    project.run("runs").exits(0).prints("killed");
    project.run("report").exits(0);
    assert_has(&project.read("runs/r/report.html"), "was killed before it finished");
}

#[test]
fn a_closed_pipe_is_no_error_and_a_wrong_name_says_what_to_do() {
    Project::new("").run("frontier").exits(2).says("start one with `metaharness optimize`");
    let project = searched();
    let lines =
        ["runs", "frontier --csv", "show 1", "diff 1", "failures", "report", "completions bash"];
    for line in lines {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_metaharness"));
        command.args(line.split(' ')).current_dir(project.path("")).env_clear().stdout(writer);
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
    project.run("show 9").exits(2).says("the last is candidate-4");
    project.run("show r").exits(2).says("name a run with --run");
    project.run("show 1 --task none").exits(2).says("metaharness failures candidate-1");
    project.run("failures 4").exits(2).says("scored on no task");
    project.run("frontier --against charm").exits(2).says("no figure `charm`");
    project.run("runs --csv --json").exits(2).says("choose one");
    project.write("runs/damaged/run.json", "{");
    project.run("runs").exits(0).says("`damaged` is left out").prints("finished");
}

#[test]
fn completions_know_the_commands() {
    let project = Project::new("");
    for shell in ["bash", "zsh", "fish"] {
        project.run(&format!("completions {shell}")).exits(0).prints("with-held-out");
    }
    project.write("script", project.run("completions bash").stdout);
    let ask = "source ./script; COMP_WORDS=(metaharness fr); COMP_CWORD=1
               _metaharness metaharness fr metaharness; echo ${COMPREPLY[@]}";
    let output = Command::new("bash").args(["-c", ask]).current_dir(project.path("")).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "frontier\n");
}
