//! However a run is stopped, it goes on from where it was.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

const SEARCH: &str = "--model openai:agent --iterations 2";

/// A scripted provider that holds the first call to mention `text`, and all after it.
fn held_at(text: &'static str) -> (Mock, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let mock = Mock::start(move |call| {
        if call.mentions(text) {
            held.pass();
        }
        Script::default().reply(call)
    });
    (mock, gate)
}

#[test]
fn fifty_kills_change_no_score_and_repeat_only_calls_in_flight() {
    /// Two to the fixed model, and two to the agents'.
    const IN_FLIGHT: usize = 4;
    // The best comes first, and there is a repair, a block and a duplicate on the way.
    let block =
        json!({"passed": false, "blockers": [{"file": "harness.py", "quote": "level = 5"}]});
    let script = Script::default()
        .drafts(1, &["(", &harness(9)])
        .verdicts(3, &[block])
        .drafts(3, &[&harness(5), &harness(7)])
        .drafts(6, &[&harness(9)]);
    let flags = "--model openai:agent --iterations 3";
    let start = || {
        let mock = script.clone().serve();
        let project = toy(&mock);
        project.set("model", "concurrency = 2");
        (mock, project)
    };
    let (calm, project) = start();
    let expected = without_time_and_spending(&project.optimize(flags));
    assert_eq!(expected["winner"], "candidate-1");

    let (mut rng, mut kills) = (fastrand::Rng::with_seed(50), 0);
    while kills < 50 {
        let (mock, project) = start();
        let mut starts = Vec::new();
        let summary = loop {
            starts.push(mock.count());
            let resume = if project.path("runs/r").exists() { "--resume" } else { "" };
            let mut running = project.spawn(&format!("optimize --run r --json {flags} {resume}"));
            // A point is a number of calls, then a delay that reaches between calls.
            let (calls, delay) = (mock.count() + rng.usize(..16), rng.u64(..60));
            wait_until("the kill point", || mock.count() >= calls || running.has_ended());
            std::thread::sleep(Duration::from_millis(delay));
            let ran = running.kill();
            if ran.status.is_some() {
                break ran.exits(0).json();
            }
            kills += 1;
            // The test's own process follows its parent, a moment later.
            wait_until("the run is free", || {
                project.run("status --json").stdout.matches("\"running\"").count() == 0
            });
        };
        assert_eq!(without_time_and_spending(&summary), expected);
        let (mut last_seen, mut repeated) = (HashMap::new(), vec![0; starts.len()]);
        for call in mock.calls() {
            let start = starts.partition_point(|&first| first <= call.number) - 1;
            last_seen
                .insert(call.body.to_string(), start)
                .inspect(|&earlier| repeated[earlier] += 1);
        }
        assert_eq!(
            last_seen.len(),
            calm.count(),
            "it made the undisturbed run's calls, and no others"
        );
        assert!(repeated.iter().all(|&count| count <= IN_FLIGHT), "{repeated:?}");
        assert_eq!(repeated.last(), Some(&0));
    }
}

#[test]
fn the_first_ctrl_c_keeps_calls_in_flight_and_says_how_to_resume() {
    for point in ["level 3: SEARCH", "You are the proposer", "TEST-ITEM"] {
        let (mock, gate) = held_at(point);
        let project = toy(&mock);
        let running = project.spawn(&format!("optimize --run r {SEARCH}"));
        gate.await_arrival();
        running.signal(Signal::SIGINT);
        running.await_saying("Ctrl-C again");
        gate.open();
        running.finish().exits(130).says("metaharness optimize --resume r");
        assert_eq!(project.optimize("--resume")["winner"], "candidate-4");
        let bodies: std::collections::HashSet<_> =
            mock.calls().iter().map(|it| it.body.to_string()).collect();
        assert_eq!(bodies.len(), mock.count(), "a call was paid for twice after {point}");
    }
}

#[test]
fn the_second_ctrl_c_does_not_wait() {
    let (mock, gate) = held_at("SEARCH-ITEM");
    let project = toy(&mock);
    let running = project.spawn("optimize --run r");
    gate.await_arrival();
    running.signal(Signal::SIGINT);
    running.await_saying("Ctrl-C again");
    running.signal(Signal::SIGINT);
    assert!(!running.finish().exits(130).stderr.contains("Stopped"));
}

#[test]
fn a_second_process_is_refused_and_torn_lines_are_survived() {
    let (mock, gate) = held_at("level 3: SEARCH-ITEM 210");
    let project = toy(&mock);
    // Under a cap, gate 1 does not run ahead, so the call that is held is the scored one.
    let running = project.spawn(&format!("optimize --run r {SEARCH} --max-task-runs 1000"));
    gate.await_arrival();
    let candidate = project.candidate_folder(1);
    let scores = format!("{candidate}/scores.jsonl");
    wait_until("another task is scored", || project.path(&scores).exists());
    project.run("optimize --resume r").exits(2).says("in use by another process");
    project.run("optimize --run r").exits(2).says("--resume r");
    running.kill();
    gate.open();
    for name in [
        "runs/r/events.jsonl",
        "runs/r/ledger.jsonl",
        &scores,
        &format!("{candidate}/transcripts/proposer.jsonl"),
    ] {
        project.write(name, project.read(name) + "{\"torn\": ");
    }
    project.run("status").exits(0).prints("was killed");
    assert_eq!(project.optimize("--resume")["winner"], "candidate-4");
    assert_eq!(project.lines(&scores).len(), 20);
}

#[test]
fn a_run_that_was_kept_from_the_test_stays_so() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--iterations 0 --no-test");
    project.optimize("--resume");
    assert!(!mock.calls().iter().any(|call| call.mentions("TEST-ITEM")));
    project.run("test").exits(0);
    assert!(mock.calls().iter().any(|call| call.mentions("TEST-ITEM")));
}

#[test]
fn a_change_to_what_scores_depend_on_is_refused_by_name() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--iterations 0");
    let (calls, manifest) = (mock.count(), project.read("runs/r/run.json"));
    project
        .run("optimize --resume --fixed-model openai:other")
        .exits(2)
        .says("fixed model")
        .says("--from r");
    let changes = [
        ("metaharness.toml", "exact", "f1", "evaluator"),
        ("metaharness.toml", "[model]", "[model]\ntemperature = 1", "fixed model"),
        ("validation.jsonl", "ans300", "other", "validation tasks"),
    ];
    for (file, old, new, name) in changes {
        let original = project.read(file);
        project.write(file, original.replace(old, new));
        project.run("optimize --resume").exits(2).says(name);
        project.run("test").exits(2).says(name);
        project.write(file, original);
    }
    assert_eq!((mock.count(), project.read("runs/r/run.json")), (calls, manifest));
}

#[test]
fn more_iterations_extend_a_run_and_each_new_winner_is_another_look() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    assert_eq!(project.optimize("--model openai:agent --iterations 1")["test_looks"], 1);
    let calls = mock.count();
    assert_eq!(
        (project.optimize("--resume")["test_looks"].as_u64(), mock.count()),
        (Some(1), calls)
    );
    let summary = project.optimize("--resume --iterations 2");
    assert_eq!((&summary["winner"], &summary["test_looks"]), (&json!("candidate-4"), &json!(2)));
}

#[test]
fn from_starts_at_the_old_frontier_with_its_history_unless_that_is_now_held_out() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--model openai:agent --iterations 1 --no-test");
    let summary = project
        .run("optimize --from r --run next --fixed-model openai:other --iterations 0 --json")
        .exits(0)
        .json();
    assert_eq!(summary["candidates"][0]["validation"]["score"], 0.4);
    assert!(
        project.path("runs/next/history/earlier/r/iteration-1/candidate-1/scores.jsonl").exists()
    );

    project.configure("search = \"search", "search = \"test");
    project.configure("test = \"test", "test = \"search");
    project.run("optimize --from r --run swapped --iterations 0").exits(0).prints("withheld");
    assert!(!project.everything_in("runs/swapped/history").contains("SEARCH-ITEM"));
}

#[test]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    struct Mounted(std::path::PathBuf);
    impl Drop for Mounted {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg("-l").arg(&self.0).output();
        }
    }
    let mock = Script::default().serve();
    let (project, calm) = (toy(&mock), toy(&mock));
    let disk = project.path("runs");
    std::fs::create_dir(&disk).unwrap();
    let mount = |options: &str| {
        let mounted =
            Command::new("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(&disk).output();
        mounted.is_ok_and(|output| output.status.success())
    };
    if !mount("size=300k") {
        return skip("it needs the right to mount a tmpfs");
    }
    let _mounted = Mounted(disk.clone());
    project
        .run(&format!("optimize --run r {SEARCH}"))
        .exits(1)
        .says("No space left")
        .says("--resume r");
    for size in (360..800).step_by(60) {
        assert!(mount(&format!("remount,size={size}k")));
        project.run("optimize --resume").exits(1).says("No space left");
    }
    assert!(mount("remount,size=20m"));
    let summary = project.optimize("--resume");
    let harness_calls = |mock: &Mock| mock.calls().iter().filter(|call| !call.is_agent()).count();
    let paid = harness_calls(&mock);
    assert_eq!(
        without_time_and_spending(&summary),
        without_time_and_spending(&calm.optimize(SEARCH))
    );
    assert_eq!(harness_calls(&mock), 2 * paid);
}

fn containers_of(project: &Project) -> Vec<String> {
    let label = format!(
        "label=metaharness.owner={}",
        project.json("runs/r/run.json")["id"].as_str().unwrap()
    );
    docker(&["ps", "-aq", "--filter", &label]).lines().map(str::to_owned).collect()
}

fn held_in_docker() -> (Mock, Gate, Project, Running) {
    let (mock, gate) = held_at("SEARCH-ITEM 21");
    let project = toy(&mock);
    project.configure("\"none\"", "\"docker\"");
    let running = project.spawn("optimize --run r --iterations 0 --no-test --json");
    gate.await_arrival();
    (mock, gate, project, running)
}

#[test]
fn a_removed_container_is_replaced_and_no_task_is_blamed() {
    if !has_docker() {
        return;
    }
    let (_mock, gate, project, running) = held_in_docker();
    docker(&["rm", "-f", &containers_of(&project)[0]]);
    gate.open();
    let search =
        &running.finish().exits(0).says("lost the sandbox").json()["candidates"][0]["search"];
    assert_eq!((&search["score"], &search["failures"]), (&json!(0.2), &json!(0)));
}

#[test]
fn the_next_start_removes_that_runs_containers_and_no_others() {
    if !has_docker() {
        return;
    }
    let [ours, theirs] = [(); 2].map(|()| {
        let (mock, gate, project, running) = held_in_docker();
        running.kill();
        gate.open();
        assert_eq!(containers_of(&project).len(), 1);
        (mock, project)
    });
    ours.1.optimize("--resume --no-test");
    assert_eq!((containers_of(&ours.1).len(), containers_of(&theirs.1).len()), (0, 1));
    theirs.1.optimize("--resume --no-test");
}
