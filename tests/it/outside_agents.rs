//! A coding agent of the user's as the harness. Here it is a script that asks its model for one command.

use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = r#"import json, os, pathlib, subprocess, sys, urllib.request
said = [{"role": "system", "content": "".join(it.read_text() for it in pathlib.Path().glob("AGENTS.md"))}]
said.append({"role": "user", "content": sys.stdin.read()})
for _ in range(2):
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps({"model": sys.argv[1], "messages": said}).encode(), {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]})
    said.append(json.load(urllib.request.urlopen(request))["choices"][0]["message"])
    ran = subprocess.run(["bash", "-c", said[-1]["content"]], capture_output=True, text=True)
    said.append({"role": "user", "content": "It printed: " + ran.stdout + ran.stderr})
"#;

fn with_agent(mock: &Mock) -> Project {
    let project = coding()
        .with_env("OPENAI_BASE_URL", &mock.url)
        .with_env("OPENAI_API_KEY", "sk-the-real-provider-key");
    project.configure("seeds = [\"seed.py\"]", "");
    let app = "command = [\"python3\", \"agent.py\", \"{model}\"]\nfolder = \"repo\"\neditable = [\"AGENTS.md\", \"note.txt\"]\ninclude = [\"agent.py\"]";
    project.set("app", app);
    project.set("model", "name = \"openai:fixed\"");
    project.write("repo/agent.py", AGENT);
    project.write("repo/AGENTS.md", "Be brief.\n");
    project.write("repo/other.txt", "not the agent's");
    project.write("tasks/add/environment/AGENTS.md", "An older one.\n");
    project
}

/// The fixed model fixes `add.sh` only if it is told to take care.
fn careful(call: &Call) -> Reply {
    let is_first = call.count("assistant") == 0;
    match call.mentions("Take care") && is_first {
        true => Reply::text(format!("echo '{FIXED}' > add.sh")),
        false => Reply::text("ls"),
    }
}

#[test]
fn its_instructions_are_searched_and_applied() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let proposer = editing(&["echo 'Take care.' >> AGENTS.md"]);
    let fixed = Mock::start(careful);
    let project = with_agent(&proposer);
    project.set("model", &format!("base_url = \"{}\"", fixed.url));
    let summary = project.optimize("--model openai:agent --iterations 1 --candidates 1");
    assert_eq!(json!([summary["winner"], summary["gain"]["delta"]]), json!(["candidate-1", 1.0]));
    assert!(proposer.calls_from("proposer")[0].mentions("traces/TASK.md"));
    assert!(
        fixed.calls().iter().all(|call| call.body["model"] == "fixed" && !call.mentions("older"))
    );

    // Each turn stands once. The agent's files are in no diff, and the task's own are back for the tests.
    let trajectory = project.read(&format!("{}/traces/add.md", project.candidate_folder(1)));
    assert!(trajectory.starts_with("## score\n\n    1.0"), "{trajectory}");
    assert_eq!(trajectory.matches("Take care").count(), 1, "{trajectory}");
    assert_eq!(trajectory.matches("diff --git").count(), 1, "{trajectory}");
    assert!(!project.everything_in("runs/r/history").contains("not the agent's"));
    project.run("apply").exits(0);
    assert_eq!(project.read("repo/AGENTS.md"), "Be brief.\nTake care.\n");
}

#[test]
fn a_candidate_that_carries_a_solution_is_blocked() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let line = "total=$(( first_number + second_number ))";
    let mock = editing(&[&format!(
        "printf '%s' 'Write `{}`.' > AGENTS.md",
        line.replace("$(( ", "$((\n")
    )]);
    let project = with_agent(&mock);
    project.write("tasks/add/solution/solve.sh", "cp /solution/files/add.sh .\n");
    project.write(
        "tasks/add/solution/files/add.sh",
        format!("first_number=$1\nsecond_number=$2\n{line}\necho $total\n"),
    );
    let fixed = Mock::start(careful);
    project.set("model", &format!("base_url = \"{}\"", fixed.url));
    project.optimize("--model openai:agent --iterations 1 --candidates 1");
    assert_eq!(project.candidate(1)["outcome"], "blocked");
    assert_has(project.candidate(1)["reason"].as_str().unwrap(), "a task's solution");
    assert!(!project.everything_in("runs/r/history").contains("second_number=$2"));
}

#[test]
fn it_reaches_no_hidden_test_no_key_and_no_network() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let outside = Mock::start(|_| Reply::text("reached"));
    let port = outside.url.rsplit(':').next().unwrap().trim_end_matches("/v1").to_owned();
    let probe = format!(
        "echo colour=plum > /tmp/control
grep -rlsE 'HIDDEN-(TEST|SOLUTION)|sk-the-rea[l]|colour=plum' / /proc/[0-9]*/environ --exclude-dir={{usr,proc,sys,dev}}
echo key=$OPENAI_API_KEY; ls /sys/class/net; (exec 3<> /dev/tcp/127.0.0.1/{port}) 2> /dev/null || echo refused"
    );
    let mock = Mock::start(move |call| {
        Reply::text(if call.count("assistant") == 0 { &probe } else { "true" })
    });
    with_agent(&mock).run("eval").exits(0);
    assert_eq!(mock.calls()[1].last(), "It printed: /tmp/control\nkey=metaharness\nlo\nrefused\n");
    assert_eq!(outside.count(), 0);
}

#[test]
fn its_calls_are_capped_and_one_that_cannot_start_says_why() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let mock = Mock::start(careful);
    let project = with_agent(&mock);
    project.set("limits", "calls_per_task = 1");
    let failure = |project: &Project| -> Value {
        project.run("eval --json").exits(0).json()["first_failure"].take()
    };
    assert_has(failure(&project).as_str().unwrap(), "more than 1 model calls");
    project.configure("python3\", \"agent.py", "absent-agent\", \"agent.py");
    assert_has(failure(&project).as_str().unwrap(), "cannot start absent-agent");
}
