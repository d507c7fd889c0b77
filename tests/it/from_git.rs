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
    commit(&project, "Ship", &[("Dockerfile", "FROM absent"), ("docker-compose.yml", "")]);
    commit(&project, "Fix adding", &[("add.sh", MENDED), ("tests/test_a b.sh", &check("5"))]);
    commit(&project, "Tidy", &[("other.sh", "LATER-WORK"), ("tests/test_same.sh", &check("5"))]);
    commit(&project, "Break", &[("other.sh", "x"), ("tests/test_wrong.sh", &check("6"))]);
    commit(&project, "Explain", &[("README.md", "x"), ("tests/test_prose.sh", "false")]);
    let made = project.run("init --from-git repo --test 'bash \"$1\"' --json").exits(0).json();
    let counts = ["commits", "kept", "pass_before", "fail_after"].map(|name| made[name].clone());
    assert_eq!(json!(counts), json!([3, 1, 1, 1]));
    assert_has(&project.everything_in("tasks"), "Fix adding");
    assert!(!project.everything_in("tasks").contains("LATER-WORK"));
    assert_eq!(project.pipe("find", "tasks -name .git", "").stdout, "");
    assert_eq!(project.pipe("git", "-C repo status --short", "").stdout, "");
    project.run("check").exits(0).prints("1 of 1 reference solutions pass");
    project.run("optimize").exits(2).says("split is empty");
    project.run("init --from-git repo").exits(2).says("never overwrites");
}

#[test]
fn a_repository_that_gives_no_task_leaves_nothing_behind() {
    if !has_program("git") {
        return;
    }
    let project = Project::empty();
    project.run("init --from-git").exits(2).says("not a git repository");
    commit(&project, "Begin", &[("add.sh", "echo 0")]);
    project.run("init --from-git repo").exits(2).says("no recent commit changes both");
    assert!(["tasks", "seeds", "metaharness.toml"].iter().all(|name| !project.path(name).exists()));
}
