//! A scratch project, a scripted provider, and the toy job that they play.

mod apis;
mod app;
mod assistant;
mod browser;
mod coding;
mod mock;
mod planted;
mod project;
mod toy;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use apis::{CHAT, EMBEDDINGS, MESSAGES, RESPONSES, posting, request, results_of, saying};
pub use app::{PROMPT, edited_by, editing, toy_app};
pub use assistant::{asking, calling};
pub use browser::Browser;
pub use coding::{FIXED, acting, add_task, coding};
pub use mock::{Call, Gate, Mock, Reply};
pub use planted::{planted, planted_run};
pub use project::{Project, Running};
pub use toy::{PASS, Script, harness, knobbed, toy, write_harness};

/// Only a broken test waits this long.
const DEADLINE: Duration = Duration::from_secs(600);

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Written past the test runner's capture, so that it is seen.
pub fn skip(why: &str) {
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {name}: {why}\n").as_bytes()).unwrap();
}

pub fn has_docker() -> bool {
    let mut info = Command::new("docker");
    let answers = info.arg("info").stdout(Stdio::null()).stderr(Stdio::null()).status();
    let works = cfg!(target_os = "linux") && answers.is_ok_and(|status| status.success());
    if !works {
        assert!(std::env::var_os("CI").is_none(), "CI must run the Docker tests");
        skip("it needs a Docker daemon on Linux");
    }
    works
}

/// One that `.ci/run` installs, so that only a developer's machine may lack it.
pub fn has_program(name: &str) -> bool {
    let is_there =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|it| it.join(name).exists());
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "CI must have {name}");
        skip(&format!("it needs `{name}` on PATH"));
    }
    is_there
}

pub fn has_native() -> bool {
    let doctor = Project::new("").run("doctor --no-docker --json").json();
    let works = doctor["checks"][1]["ok"] == true;
    if !works {
        assert!(std::env::var_os("CI").is_none(), "CI must run the native sandbox's tests");
        skip("it needs the native sandbox");
    }
    works
}

/// What `docker` prints for these arguments.
pub fn docker(arguments: &[&str]) -> String {
    String::from_utf8(Command::new("docker").args(arguments).output().unwrap().stdout).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

/// A summary without what may differ between two runs of one search: time and spending.
pub fn without_time_and_spending(summary: &serde_json::Value) -> serde_json::Value {
    let mut summary = summary.clone();
    summary["spent"].take();
    for candidate in summary["candidates"].as_array_mut().unwrap() {
        for split in ["search", "validation", "test"] {
            candidate[split].as_object_mut().map(|figures| figures.remove("seconds"));
        }
    }
    summary
}
