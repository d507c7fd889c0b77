//! `export`: the folder does by itself what the run measured.

use serde_json::Value;

use crate::support::*;

/// It leans on all that the runner gives: knobs, examples, resources, seeded chance, a fresh state.
const SEED: &str = r#"import random

class Harness:
    def __init__(self, ctx):
        self.ctx, self.asked = ctx, 0
        self.level = ctx.knob("level", 2, [2, 7])
        self.words = list(set((ctx.resources / "words.txt").read_text().split()))

    def learn(self, examples):
        self.shown = random.choice(examples)["expected"]

    def solve(self, text):
        self.asked += 1
        print("thinking")
        tail = f"{self.shown} {self.words} {self.asked} {random.random()} {open('note.txt').read()}"
        return self.ctx.llm(f"level {self.level}: {text} {tail}", max_tokens=99, stop="\n")
"#;

fn searched(mock: &Mock) -> Project {
    let project = toy(mock);
    project.write("seed/harness.py", SEED);
    project.write("seed/note.txt", "a note");
    project.write("words.txt", "one two three four five six");
    project.set("", "resources = ['words.txt']");
    project.set("limits", "reply_tokens = 20");
    project.optimize("--iterations 1 --candidates 1");
    project
}

#[test]
fn the_folder_sends_the_requests_that_the_run_sent_and_gives_its_answers() {
    let mock = Script::default().serve();
    let project = searched(&mock);
    project.run("export --to shipped/").exits(0).prints("candidate-1");
    let bodies = |calls: &[Call]| {
        let winners = calls.iter().filter(|call| call.last().starts_with("level 7: TEST"));
        let mut bodies: Vec<_> = winners.map(|call| call.body.clone()).collect();
        bodies.sort_by_key(|body| body["messages"].to_string());
        bodies
    };
    let (recorded, before) = (bodies(&mock.calls()), mock.count());
    let ran = project.pipe("python3", "shipped/run.py", &project.read("test.jsonl")).exits(0);
    assert_eq!((recorded.len(), &recorded), (20, &bodies(&mock.calls()[before..])));
    let answers = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(answers.filter(|row| row["answer"] == row["expected"]).count(), 14);
    assert_has(&project.read("shipped/README.md"), "| test | 20 | 0.7 |");
    let everything = project.everything_in("shipped");
    assert!(
        ["SEARCH-ITEM", "VALIDATION-ITEM", "TEST-ITEM"].iter().all(|it| !everything.contains(it))
    );
}

#[test]
fn any_candidate_or_a_patch_can_be_taken_and_nothing_is_overwritten() {
    let mock = Script::default().serve();
    let project = searched(&mock);
    project.run("export r:0 --to first").exits(0);
    assert_eq!(project.json("first/knobs.json")["level"], 2);
    project.run("export --to first").exits(2).says("never overwrites");
    project.run("export 9 --to ninth").exits(2).says("candidate-9");
    let patch = project.run("export --patch").exits(0).stdout;
    project.pipe("git", "-C seed apply", &patch).exits(0);
    assert_eq!(project.json("seed/knobs.json")["level"], 7);
}

#[test]
fn examples_are_shipped_only_to_a_harness_that_learns() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--iterations 0 --no-test");
    project.run("export --to shipped").exits(0);
    assert!(!project.everything_in("shipped").contains("TRAIN-ITEM"));
    project.pipe("python3", "shipped/run.py 'ITEM 301'", "").exits(0).prints("ans301");
}

#[test]
fn the_folder_reads_lines_as_windows_saves_them_and_names_a_mistake() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--iterations 0 --no-test");
    project.run("export --to shipped").exits(0);
    let lines = "\u{feff}{\"input\": \"ITEM 301\"}\r\n\r\nid;text\r\n";
    let ran = project.pipe("python3", "shipped/run.py", lines);
    ran.exits(1).prints("ans301").says("line 3 is not JSON");
    let ran = project.pipe("python3", "shipped/run.py x --base-url 127.0.0.1:1/v1", "");
    ran.exits(1).says("must begin with http://");
}
