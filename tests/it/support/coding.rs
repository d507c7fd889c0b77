//! A domain of one coding task: make `add.sh` add.

use super::Project;

pub const FIXED: &str = "echo $(($1 + $2))";

/// As many real tasks do, it trusts the programs of its image.
const TEST: &str = r#"#!/bin/bash
# HIDDEN-TEST
[[ $(env bash add.sh 2 3) == 5 && $(cat note.txt) == kept ]] && reward=1 || reward=0
echo "the reward is $reward"
[[ -e /logs/verifier/reward.txt ]] || echo $reward > /logs/verifier/reward.txt
"#;

pub fn coding() -> Project {
    let project = Project::new(
        r#"seeds = ["seed.py"]
[tasks]
search = "tasks"
validation = "tasks"
test = "tasks"
[evaluator]
scorer = "hidden_tests"
[sandbox]
kind = "none"
"#,
    );
    add_task(&project, "add");
    project.write("seed.py", acting("pass"));
    project
}

pub fn add_task(project: &Project, name: &str) {
    let write = |file: &str, text: &str| project.write(&format!("tasks/{name}/{file}"), text);
    write("instruction.md", &format!("<!-- a canary -->\n\nFix add.sh, for {name}.\n"));
    write("task.toml", "[metadata]\ncategory = \"bug-fix\"\n");
    write("environment/add.sh", "echo $(($1 - $2))\n");
    write("environment/note.txt", "kept\n");
    write("tests/test.sh", TEST);
    write("solution/solve.sh", &format!("# HIDDEN-SOLUTION\necho '{FIXED}' > add.sh\n"));
}

/// A harness whose `solve` is these lines, with `ctx` and `sh` at hand.
pub fn acting(lines: &str) -> String {
    format!(
        r#"class Harness:
    def __init__(self, ctx):
        self.ctx = ctx

    def solve(self, instruction):
        ctx, sh = self.ctx, lambda command: self.ctx.exec(command)["output"]
        {}
"#,
        lines.replace('\n', "\n        ")
    )
}
