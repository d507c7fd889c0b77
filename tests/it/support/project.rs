//! A scratch folder, and the binary run in it with a cleared environment.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::{assert_has, skip, wait_until};

pub struct Project {
    folder: TempDir,
    env: Vec<(String, String)>,
}

pub struct Running {
    child: Child,
    logs: TempDir,
}

#[derive(Debug)]
pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), env: Vec::new() }
    }

    pub fn new(domain_file: &str) -> Self {
        let project = Self::empty();
        project.write("metaharness.toml", domain_file);
        project
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// With what pip needs to reach its index. Only CI is sure to have one.
    pub fn with_package_index(mut self) -> Option<Self> {
        if std::env::var_os("CI").is_none() {
            skip("it installs packages from the network; set CI=1 to run it");
            return None;
        }
        let is_for_pip = |(name, _): &(String, String)| {
            name.starts_with("PIP_") || name == "HOME" || name.contains("CERT")
        };
        self.env.extend(std::env::vars().filter(is_for_pip));
        Some(self)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Shortens a file, for a test that needs few tasks.
    pub fn keep_lines(&self, name: &str, count: usize) {
        self.write(name, self.read(name).split_inclusive('\n').take(count).collect::<String>());
    }

    /// Replaces the first `old` in the domain file.
    pub fn configure(&self, old: &str, new: &str) {
        let file = self.read("metaharness.toml");
        assert_has(&file, old);
        self.write("metaharness.toml", file.replacen(old, new, 1));
    }

    /// Adds lines at the top of a table of the domain file, or of the file itself for "".
    pub fn set(&self, table: &str, lines: &str) {
        let (file, header) = (self.read("metaharness.toml"), format!("[{table}]\n"));
        self.write(
            "metaharness.toml",
            match table {
                "" => format!("{lines}\n{file}"),
                _ if file.contains(&header) => {
                    file.replacen(&header, &format!("{header}{lines}\n"), 1)
                }
                _ => format!("{file}\n{header}{lines}\n"),
            },
        );
    }

    /// The folder of a candidate of the run `r`.
    pub fn candidate_folder(&self, number: usize) -> String {
        let folders =
            (0..100).map(|it| format!("runs/r/history/iteration-{it}/candidate-{number}"));
        folders.into_iter().find(|folder| self.path(folder).exists()).unwrap()
    }

    pub fn candidate(&self, number: usize) -> Value {
        self.json(&format!("{}/candidate.json", self.candidate_folder(number)))
    }

    /// Each task's line of scores, by its id, from `eval HARNESS`.
    #[track_caller]
    pub fn scores_of(&self, harness: &str) -> BTreeMap<String, Value> {
        let folder = self.run(&format!("eval {harness} --json")).exits(0).json()["results"].take();
        let lines = self.lines(&format!("{}/scores.jsonl", folder.as_str().unwrap()));
        lines.into_iter().map(|line| (line["id"].as_str().unwrap().to_owned(), line)).collect()
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    /// The text of every file under a folder.
    pub fn everything_in(&self, folder: &str) -> String {
        let files = walkdir::WalkDir::new(self.path(folder)).into_iter().map(Result::unwrap);
        files.filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect()
    }

    pub fn spawn(&self, line: &str) -> Running {
        self.start(env!("CARGO_BIN_EXE_metaharness"), line)
    }

    /// Runs another program here, with `input` as all of its stdin.
    pub fn pipe(&self, program: &str, line: &str, input: &str) -> Finished {
        let mut running = self.start(program, line);
        running.child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        running.finish()
    }

    fn start(&self, program: &str, line: &str) -> Running {
        let logs = tempfile::tempdir().unwrap();
        let log = |name| File::create(logs.path().join(name)).unwrap();
        let kept = ["PATH", "DOCKER_HOST"].map(|name| Some((name, std::env::var_os(name)?)));
        let child = Command::new(program)
            .args(words(line))
            .current_dir(self.folder.path())
            .env_clear()
            .envs(kept.into_iter().flatten())
            .env("METAHARNESS_IMAGE", "host")
            // Prices are looked up there, and no test may reach the web.
            .env("OPENROUTER_BASE_URL", "http://127.0.0.1:9/v1")
            .envs(self.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(log("stdout"))
            .stderr(log("stderr"))
            .spawn()
            .unwrap();
        Running { child, logs }
    }

    pub fn run(&self, line: &str) -> Finished {
        self.spawn(line).finish()
    }

    /// Searches as the run `r`, which must succeed, and returns the summary.
    #[track_caller]
    pub fn optimize(&self, flags: &str) -> Value {
        self.run(&format!("optimize --run r --json {flags}")).exits(0).json()
    }
}

/// Splits at spaces, but not within single quotes.
fn words(line: &str) -> Vec<String> {
    let split = |(place, part): (usize, &str)| match place % 2 {
        0 => part.split_whitespace().map(str::to_owned).collect(),
        _ => vec![part.to_owned()],
    };
    line.split('\'').enumerate().flat_map(split).collect()
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn await_saying(&self, text: &str) {
        wait_until(&format!("it says `{text}`"), || self.log("stderr").contains(text));
    }

    pub fn kill(mut self) -> Finished {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Finished {
        wait_until("the command ends", || self.has_ended());
        let status = self.child.wait().unwrap().code();
        Finished { status, stdout: self.log("stdout"), stderr: self.log("stderr") }
    }

    fn log(&self, name: &str) -> String {
        fs::read_to_string(self.logs.path().join(name)).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_has(&self.stderr, text);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_has(&self.stdout, text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}
