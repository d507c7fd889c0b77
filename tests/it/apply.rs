//! `apply`: the winner's change arrives, and nothing of the user's is lost.

use std::os::unix::fs::PermissionsExt;

use crate::support::{PROMPT, Project, Script, assert_has, editing, harness, toy, toy_app};

/// Its winner changes one file, adds one and removes one.
fn searched() -> Project {
    let edit = "sed -i 's/level 2/level 9/' prompts/level.md && echo new > prompts/new.md && rm prompts/old.md";
    let mock = editing(&[edit]);
    let project = toy_app(&mock);
    project.write("prompts/old.md", "old\n");
    project.commit();
    project.optimize("--iterations 1 --candidates 1");
    project
}

fn state(project: &Project) -> String {
    let status = project.git("status --porcelain --branch") + &project.git("diff --cached");
    status + &project.everything_in("prompts") + &project.everything_in("triage")
}

#[test]
fn later_edits_are_merged_and_other_work_is_left_alone() {
    let project = searched();
    project.write("prompts/level.md", PROMPT.replace("kind", "calm"));
    let private = std::fs::Permissions::from_mode(0o600);
    std::fs::set_permissions(project.path("prompts/level.md"), private).unwrap();
    project.write("triage/core.py", "staged");
    project.git("add triage/core.py");
    project.write("triage/core.py", "and edited again");
    project.write("prompts/draft.md", "untracked");

    let before = state(&project);
    project.run("apply --dry-run").exits(0).prints("-level 2\n+level 9");
    assert_eq!(state(&project), before);

    project
        .run("apply")
        .exits(0)
        .prints("later edits to prompts/level.md are kept")
        .prints("Gain: +0.700")
        .prints("other contents of prompts/level.md, triage/core.py;")
        .prints("asks for the-apps-own, but a different model answered");
    assert_eq!(project.read("prompts/level.md"), "level 9\n\nBe brief.\n\nBe calm.\n");
    assert_eq!(
        project.path("prompts/level.md").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        project.git("status --porcelain"),
        " M prompts/level.md\n D prompts/old.md\nMM triage/core.py\n?? prompts/draft.md\n?? prompts/new.md\n"
    );
    assert_eq!(
        [project.git("show :triage/core.py"), project.read("triage/core.py")],
        ["staged", "and edited again"]
    );
    project.run("apply").exits(0).prints("applied already");
}

#[test]
fn on_a_conflict_in_any_file_none_is_written() {
    let project = searched();
    let refuses = |named: &str| {
        let before = state(&project);
        project.run("apply").exits(2).says(named);
        assert_eq!(state(&project), before);
        project.git("checkout --quiet .");
        project.git("clean --quiet --force");
    };
    for (name, text) in [
        ("prompts/level.md", "level 3\n"),
        ("prompts/new.md", "mine"),
        ("prompts/old.md", "needed"),
    ] {
        project.write(name, text);
        refuses(name);
    }
    std::os::unix::fs::symlink("../triage/core.py", project.path("prompts/new.md")).unwrap();
    refuses("prompts/new.md is a link");
}

#[test]
fn a_branch_gets_the_change_and_its_figures_and_none_of_the_uncommitted_work() {
    let project = searched();
    project.write("prompts/level.md", "a draft");
    project.write("triage/core.py", "staged");
    project.git("add triage/core.py");
    let before = state(&project);
    project.run("apply --branch better/prompt").exits(0).prints("on the new branch better/prompt");
    assert_eq!(state(&project), before);
    assert_eq!(
        project.git("diff --name-status main better/prompt"),
        "M\tprompts/level.md\nA\tprompts/new.md\nD\tprompts/old.md\n"
    );
    assert_eq!(project.git("show better/prompt:prompts/level.md"), PROMPT.replace('2', "9"));
    let message = project.git("log -1 --format=%B better/prompt");
    assert!(message.starts_with("Ask for a higher level.\n\n"), "{message}");
    assert_has(&message, "Score on 20 held-out tasks: from 0.200 to 0.900");
    project.run("apply --branch main").exits(2).says("the branch main exists");
}

#[test]
fn a_seeds_folder_takes_its_winner_too() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    project.run("apply 0").exits(0).prints("what you began with");
    project.run("apply").exits(0).prints("It has not been tested");
    assert_eq!(project.read("seed/harness.py"), harness(3));
}
