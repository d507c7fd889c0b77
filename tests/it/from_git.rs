//! `init --from-git`: tasks from a repository's commits.

use serde_json::json;

use crate::support::*;

fn commit(project: &Project, message: &str, files: &[(&str, &str)]) {
    files.iter().for_each(|(name, text)| project.write(&format!("repo/{name}"), text));
    let git = |line: &str| project.pipe("git", &format!("-C repo {line}"), "").exits(0);
    git("init -q");
    git("add -A");
    git(&format!("-c user.name=t -c user.email=t@example.com commit -qm '{message}'"));
}

#[test]
fn only_commits_whose_tests_fail_before_and_pass_after_are_kept() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let project = Project::empty();
    let check = |sum: &str| format!("[[ $(bash add.sh 2 3) == {sum} ]]");
    commit(&project, "Begin", &[("add.sh", "echo 0"), (".gitattributes", "tests export-ignore")]);
    commit(
        &project,
        "Ship",
        &[
            (".env", "TOKEN=COMMITTED-KEY"),
            ("Dockerfile", "FROM absent"),
            ("docker-compose.yml", ""),
        ],
    );
    commit(&project, "Fix adding", &[("add.sh", FIXED), ("tests/test_a b.sh", &check("5"))]);
    commit(&project, "Tidy", &[("other.sh", "LATER-WORK"), ("tests/test_same.sh", &check("5"))]);
    commit(&project, "Break", &[("other.sh", "x"), ("tests/test_wrong.sh", &check("6"))]);
    commit(&project, "Hurry", &[("fast.sh", ""), ("tests/test_ends.sh", "ls fast.sh || sleep 1h")]);
    commit(&project, "Explain", &[("README.md", "x"), ("tests/test_prose.sh", "false")]);
    let made =
        project.run("init --from-git repo --test 'bash \"$1\"' --no-faults --json").exits(0).json();
    let dropped =
        json!({"no_tests": 1, "no_code": 1, "pass_before": 1, "fail_after": 1, "too_slow": 1});
    assert_eq!(json!([made["commits"], made["kept"], made["dropped"]]), json!([6, 1, dropped]));
    assert_has(&project.everything_in("tasks"), "Fix adding");
    let all = project.everything_in("tasks");
    assert!(!all.contains("LATER-WORK") && !all.contains("COMMITTED-KEY"));
    assert_eq!(project.pipe("find", "tasks -name .git", "").stdout, "");
    assert_eq!(project.pipe("git", "-C repo status --short", "").stdout, "");
    project.run("check").exits(0).prints("1 of 1 reference solutions pass");
    project.run("optimize").exits(2).says("split is empty");
    project.run("init --from-git repo").exits(2).says("never overwrites");
}

#[test]
fn a_repository_that_gives_no_task_leaves_nothing_behind() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let project = Project::empty();
    project.run("init --from-git").exits(2).says("not a git repository");
    commit(&project, "Begin", &[("add.sh", "echo 0")]);
    project.run("init --from-git repo --test false").exits(2).says("no commit after its first");
    assert!(["tasks", "seeds", "metaharness.toml"].iter().all(|name| !project.path(name).exists()));
}

/// Runs each `test_` function of the files that it is given, and writes JUnit XML.
const RUNNER: &str = r#"import runpy, sys
def mark(test):
    return "" if test() else "<failure/>"
cases = ""
for file in sys.argv[1:]:
    for name, test in runpy.run_path(file).items():
        if name.startswith("test_"):
            try:
                cases += f'<testcase name="{name}">{mark(test)}</testcase>'
            except Exception:
                cases += f'<testcase name="{name}"><error/></testcase>'
open("report.xml", "w").write(f"<testsuite>{cases}</testsuite>")
"#;

const JUNIT: &str = "init --from-git repo --test 'python3 -B run.py \"$@\"' --junit '*.xml' --json";

fn test_of(name: &str, condition: &str) -> String {
    format!("import os, shop\ndef test_{name}():\n    return {condition}\n")
}

#[test]
fn a_model_writes_each_instruction_and_no_flaky_test_counts() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let secret = "return sum(price * count for price, count in basket)";
    let mock = Mock::start(move |call| match call.mentions("An earlier try quoted") {
        _ if call.mentions("Add a total, again") => Reply::text(secret),
        false => Reply::text(format!("Write `{secret}`.")),
        true => Reply::text("A basket needs a total."),
    });
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    let flaky = test_of("flaky", "os.path.exists('/tmp/ran') or os.mkdir('/tmp/ran')");
    let (code, test) = (
        format!("def grand_total(basket):\n    {secret}\n"),
        test_of("total", "shop.grand_total([(2, 3)]) == 6"),
    );
    let undone = [("shop.py", ""), ("tests/test_shop.py", "")];
    commit(&project, "Begin", &[("run.py", RUNNER), ("shop.py", "")]);
    for message in ["Add a total", "Put the total back", "Add a total, again"] {
        commit(
            &project,
            message,
            &[("shop.py", &code), ("tests/test_shop.py", &(test.clone() + &flaky))],
        );
        commit(&project, "Revert", &undone);
    }
    commit(&project, "Waver", &[("shop.py", "x = 1"), ("tests/test_shop.py", &flaky)]);
    let made = project
        .run(&format!("{JUNIT} --model openai:writer --no-faults --agent codex"))
        .exits(0)
        .json();
    let counts = ["kept", "grouped", "flaky_tests", "dropped"].map(|name| made[name].clone());
    assert_eq!(json!(counts), json!([2, 2, 1, {"fail_after": 3, "flaky": 1, "leak": 1}]));
    assert!(made["splits"].as_object().unwrap().values().any(|size| size == 2), "{made}");
    let read = |name: &str| project.pipe("bash", "-s", &format!("cat tasks/*/{name}")).stdout;
    let instruction = "A basket needs a total.\n\nThe tests also use these names, which the code lacks so far: `grand_total`.\n";
    assert_eq!(read("instruction.md"), instruction.repeat(2));
    assert_eq!(read("tests/expected.txt"), "test_total\n".repeat(2));
    assert_has(&read("task.toml"), "instruction = \"model-written\"");
    assert_has(&project.read("metaharness.toml"), "agent = \"codex\"\nfolder = \"repo\"");
    assert!(!project.path("seeds").exists());
}

#[test]
fn a_short_history_is_made_up_with_faults_that_its_tests_catch() {
    if !has_docker() || !has_program("git") {
        return;
    }
    let mock = Mock::start(|_| Reply::text("Sums come out wrong."));
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    let code = "def add(a, b):\n    return a + b\n\ndef untested(a):\n    return a == 1\n";
    let tests = [test_of("add", "shop.add(2, 3) == 5"), test_of("other", "True")];
    commit(
        &project,
        "Begin",
        &[
            ("scripts/x.py", "a + b"),
            ("shop.py", code),
            ("tests/test_add.py", &tests[0]),
            ("tests/test_other.py", &tests[1]),
            ("run.py", RUNNER),
        ],
    );
    let made = project.run(&format!("{JUNIT} --model openai:writer")).exits(0).json();
    assert_eq!(json!([made["kept"], made["planted"]]), json!([0, 1]));
    let listed = project
        .pipe("bash", "-s", "cd tasks/fault-*/environment; ls tests; grep 'a . b' shop.py")
        .stdout;
    assert_eq!(listed, "test_other.py\n    return a - b\n");
    assert!(mock.calls()[0].mentions("shop.add(2, 3) == 5"));
    project.run("check").exits(0).prints("1 of 1 reference solutions pass, and 1 of 1 untouched");
}
