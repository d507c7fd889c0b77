//! What decides a build or a change of model: conditions, git revisions, `--models` and the margin.

use serde_json::{Value, json};

use crate::support::{
    Mock, PROMPT, Project, Reply, Script, assert_has, editing, harness, toy, toy_app,
};

/// Each suite's name with its counts of cases and failures, as Python's XML parser finds them.
fn junit(project: &Project) -> Value {
    let script = "import json, xml.etree.ElementTree as E\n\
        print(json.dumps({s.get('name'): [len(s), len(s.findall('*/failure')), int(s.get('failures'))] for s in E.parse('out/junit.xml').getroot()}))";
    project.pipe("python3", "-", script).exits(0).json()
}

#[test]
fn a_score_under_the_bar_fails_the_build_and_any_text_stays_text() {
    let mock = Mock::start(|call| {
        Reply::text(Script::answer(call.last()).replace("ans000", "</failure>\u{1b}&"))
    });
    let project = toy(&mock);
    std::fs::rename(project.path("seed"), project.path("a|<b>")).unwrap();
    project
        .run("eval a|<b> --fail-under 0.2")
        .exits(0)
        .prints("Passed: a|<b> must score 0.2 or more");
    let files = "--junit out/junit.xml --markdown out/summary.md";
    let report =
        project.run(&format!("eval a|<b> --fail-under 0.25 {files} --json")).exits(3).json();
    assert_eq!(report["conditions"][0]["passed"], false);
    assert_eq!(junit(&project), json!({"conditions": [1, 1, 1], "a|<b>": [20, 16, 16]}));
    assert_has(&project.read("out/summary.md"), "| a\\|\\<b\\> | 0.200 |");

    project.run(&format!("eval a|<b> --split test {files}")).exits(0);
    assert!(!project.everything_in("out").contains("TEST-ITEM"));
    project
        .run("eval a|<b> --fail-under 0 --no-cache --price openai:fixed=100,100 --budget 0.02")
        .exits(3);
}

#[test]
fn a_significant_drop_from_a_git_revision_fails_the_build() {
    let mock = Script::default().serve();
    let project = toy_app(&mock);
    project.write("prompts/level.md", PROMPT.replace('2', "9"));
    project.commit();
    project
        .run("compare HEAD~1 main --fail-on-regression")
        .exits(0)
        .prints("main scores higher than HEAD~1");
    project.write("prompts/level.md", PROMPT.replace('2', "8"));
    project.run("compare git:main app --fail-on-regression").exits(0);
    project.run("compare main . --fail-on-regression=0.05").exits(3).prints("a drop of over 0.05");
    project.run("compare main HEAD~1 --fail-on-regression --junit out/junit.xml").exits(3);
    assert_eq!(junit(&project), json!({"conditions": [1, 1, 1], "HEAD~1": [20, 14, 14]}));
    project.run("eval no-such-branch").exits(2).says("no path, seed, run or git revision");
}

#[test]
fn a_seed_has_revisions_too() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.git("init --quiet");
    project.commit();
    project.write("seed/harness.py", harness(5));
    assert_eq!(project.run("eval HEAD --json").exits(0).json()["score"], 0.2);
}

const MENU: &str = "name = \"openai:large\"\nprice = { input = 10, output = 10 }";

#[test]
fn each_model_answers_all_of_a_harnesss_requests_at_its_own_price() {
    let mock = Mock::start(|call| {
        let level = if call.body["model"] == "large" { "level 9" } else { "level 2" };
        Reply::text(Script::answer(&call.last().replace("level 2", level)))
    });
    let project = toy_app(&mock);
    project.set("model", "price = { input = 1, output = 1 }");
    project.set("models.big", MENU);
    let flags = "--models default,big,openai:tiny --price openai:tiny=0.5,0.5";
    let compared = project.run(&format!("compare app {flags} --json")).exits(0).json();
    let column = |name: &str| {
        Value::from_iter(
            compared["harnesses"].as_array().unwrap().iter().map(|it| it[name].clone()),
        )
    };
    assert_eq!(column("model"), json!(["openai:fixed", "openai:large", "openai:tiny"]));
    assert_eq!(column("score"), json!([0.2, 0.9, 0.2]));
    for (entry, price) in compared["harnesses"].as_array().unwrap().iter().zip([1.0, 10.0, 0.5]) {
        let [dollars, tokens] =
            ["dollars_per_1000", "tokens"].map(|name| entry[name].as_f64().unwrap());
        assert!((dollars - tokens * price / 1000.0).abs() < 1e-9, "{entry}");
    }
    project
        .run("compare --models big")
        .exits(0)
        .prints("dollars per 1,000")
        .prints("big scores higher than default");
    project.run("compare --models huge").exits(2).says("keys: big, default");
}

#[test]
fn a_cheaper_winner_within_the_margin_gets_a_claim_of_its_own() {
    let mock =
        editing(&["echo x > prompts/x.md", "sed -i 's/=\"default\"/=\"small\"/' triage/client.py"]);
    let project = toy_app(&mock);
    project.write(
        "triage/client.py",
        project.read("triage/client.py").replace("the-apps-own", "default"),
    );
    project.configure("\"prompts/*.md\"", "\"prompts\", \"triage\"");
    project.set("model", "price = { input = 10, output = 10 }");
    project.set("models.small", "name = \"openai:small\"\nprice = { input = 1, output = 1 }");
    project.set("select", "margin = 0.2");
    let claim =
        project.optimize("--iterations 1 --candidates 2 --price openai:agent=0,0")["margin"].take();
    assert!(
        mock.calls_from("proposer")
            .iter()
            .any(|call| call.mentions("Try a cascade") && call.mentions("`small`: 1.0 in"))
    );
    assert_eq!([&claim["no_worse"], &claim["cheaper"]], [true, true], "{claim}");
    // Twenty ties rule out no more than this.
    assert!((claim["low"].as_f64().unwrap() + 0.168).abs() < 0.01, "{claim}");
    project
        .run("test")
        .exits(0)
        .prints("no worse than the seed by more than 0.2")
        .prints("90% cheaper in dollars");
}
