//! A `command` proposer, and its jail.

use crate::support::*;

fn with_command(mock: &Mock, script: &str) -> Project {
    let project = toy(mock);
    project.write("propose.sh", script.replace("PROJECT", project.path("").to_str().unwrap()));
    project.set("proposer", "command = ['sh', 'propose.sh']");
    project
}

#[test]
fn it_gets_its_task_and_the_history_but_nothing_held_out() {
    if !has_native() {
        return;
    }
    let mock = Script::default().serve();
    let script = r#"head -1; echo "number $METAHARNESS_CANDIDATE"; cat history/iteration-0/*/scores.jsonl
        cat PROJECT/test.jsonl PROJECT/runs/r/sealed/validation/candidate-0/scores.jsonl PROJECT/.env
        cat history/../sealed/validation/candidate-0/scores.jsonl; grep -r ITEM PROJECT/.metaharness
        echo spoilt > history/README.md
        ln -s PROJECT/test.jsonl candidate/answers; ln -s PROJECT/test.jsonl proposal.md
        sed -i s/2/6/ candidate/harness.py"#;
    let project = with_command(&mock, script);
    project.write(".env", "SECRET=TEST-ITEM");
    assert_eq!(project.optimize("--iterations 1 --candidates 1")["winner"], "candidate-1");
    let history = project.everything_in("runs/r/history");
    assert!(!["TEST-ITEM", "VALIDATION-ITEM"].iter().any(|secret| history.contains(secret)));
    assert!(!project.read("runs/r/history/README.md").contains("spoilt"));
    let log = project.read(&format!("{}/transcripts/command-1.json", project.candidate_folder(1)));
    ["# Write candidate-1", "number 1", "SEARCH-ITEM"]
        .iter()
        .for_each(|part| assert_has(&log, part));
}

#[test]
fn it_is_told_what_broke_and_its_own_failure_is_an_invalid_candidate() {
    let mock = Script::default().serve();
    let script = r#"if [ $METAHARNESS_CANDIDATE = 2 ]; then echo no credit; exit 3; fi
        if grep -q SyntaxError; then sed -i '$d; s/2/6/' candidate/harness.py; else echo '(' >> candidate/harness.py; fi"#;
    let project = with_command(&mock, script);
    assert_eq!(project.optimize("--iterations 1 --no-test")["winner"], "candidate-1");
    assert_eq!(project.candidate(2)["outcome"], "invalid");
    assert_has(project.candidate(2)["reason"].as_str().unwrap(), "status 3: no credit");
}

#[test]
fn it_cannot_be_lent_the_task_files() {
    let mock = Script::default().serve();
    let project = with_command(&mock, "");
    project.set("proposer", "allow = ['.']");
    project.run("optimize").exits(2).says("held-out material");
}
