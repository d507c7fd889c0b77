//! A task's limits are its own, whatever runs beside it and whatever happens to the host.

use nix::sys::signal::Signal;

use crate::support::*;

/// The toy seed at its best, doing this before its call.
fn doing(lines: &str) -> String {
    let indented: String = lines.lines().map(|line| format!("        {line}\n")).collect();
    harness(10).replace("        level =", &format!("{indented}        level ="))
}

#[test]
fn tasks_that_each_fit_the_memory_all_score() {
    if !has_native() {
        return;
    }
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure("kind = \"none\"", "kind = 'native'\nmemory = '256 MiB'");
    project.keep_lines("search.jsonl", 8);
    project.write(
        "seed/harness.py",
        doing("import time\ntable = b'x' * (120 << 20)\ntime.sleep(0.4)"),
    );
    assert_eq!(project.run("eval seed --json").exits(0).json()["score"], 1.0);
}

#[test]
fn a_task_that_overruns_in_company_is_timed_again_alone() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("sandbox", "task_timeout = '2s'");
    project.keep_lines("search.jsonl", 4);
    // It stands for a CPU that they share: whoever finds it taken waits for ever.
    let take_the_cpu = format!(
        "import fcntl, time\ncpu = open({:?}, 'w')\ntry: fcntl.flock(cpu, fcntl.LOCK_EX | fcntl.LOCK_NB)\n\
         except OSError: time.sleep(999)\ntime.sleep(0.5)\nif text.endswith('3'): time.sleep(999)",
        project.path("cpu")
    );
    project.write("seed/harness.py", doing(&take_the_cpu));
    let evaluated = project.run("eval seed --json").exits(0).json();
    assert_eq!((&evaluated["score"], &evaluated["failures"]), (&0.75.into(), &1.into()));
}

#[test]
fn the_time_that_the_host_is_stopped_is_not_the_task_s() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("sandbox", "task_timeout = '3s'");
    project.keep_lines("search.jsonl", 1);
    let (began, go) = (project.path("began"), project.path("go"));
    let wait = format!(
        "import os, time\nopen({began:?}, 'w')\nwhile not os.path.exists({go:?}): time.sleep(0.01)"
    );
    project.write("seed/harness.py", doing(&wait));
    let running = project.spawn("eval seed --json");
    wait_until("the task begins", || began.exists());
    running.signal(Signal::SIGSTOP);
    project.write("go", "");
    std::thread::sleep(std::time::Duration::from_secs(4));
    running.signal(Signal::SIGCONT);
    assert_eq!(running.finish().exits(0).json()["score"], 1.0);
}

#[test]
fn a_task_that_hides_its_lack_of_memory_behind_a_fallback_is_run_again_alone() {
    if !has_native() {
        return;
    }
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.configure("kind = \"none\"", "kind = 'native'\nmemory = '256 MiB'");
    project.keep_lines("search.jsonl", 6);
    let lines = "import subprocess, sys\nwork = 'import time; a = b\"x\" * (120 << 20); time.sleep(0.4)'\n\
        if subprocess.run([sys.executable, '-c', work]).returncode: return 'fallback'";
    project.write("seed/harness.py", doing(lines));
    assert_eq!(project.run("eval seed --json").exits(0).json()["score"], 1.0);
}
