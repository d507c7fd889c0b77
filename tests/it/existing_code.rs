//! Code that was not written for metaharness: other packages, other languages, other tools' problems.

use serde_json::json;

use crate::support::*;

#[test]
fn requirements_are_installed_once_and_a_candidate_cannot_add_any() {
    let mock = Mock::start(|call| match call.is_from("proposer") && call.count("tool") == 0 {
        true => Reply::tools([(
            "write",
            json!({"path": "candidate/requirements.txt", "content": "other"}),
        )]),
        false if call.is_agent() => Reply::text("Done."),
        false => Script::default().reply(call),
    });
    let project = toy(&mock);
    let wheel = r#"import zipfile
with zipfile.ZipFile("levels-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("levels.py", "LEVEL = 6")
    wheel.writestr("levels-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: levels\nVersion: 1\n")
    wheel.writestr("levels-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("levels-1.dist-info/RECORD", "")
"#;
    if project.pipe("python3", "-m pip --version", "").status != Some(0) {
        return skip("it needs pip");
    }
    project.pipe("python3", "-", wheel).exits(0);
    project.write(
        "seed/requirements.txt",
        format!("--no-index\n--find-links {}\nlevels\n", project.path("").display()),
    );
    project.write("seed/harness.py", harness("__import__('levels').LEVEL"));
    project.run("eval seed").exits(0).says("Installing").prints("0.600");
    std::fs::remove_file(project.path("levels-1-py3-none-any.whl")).unwrap();
    project.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    assert_has(
        project.candidate(1)["reason"].as_str().unwrap(),
        "nothing is installed during a search",
    );
    project.write("seed/requirements.txt", "--no-index\nmissing\n");
    project.run("eval seed").exits(2).says("pip cannot install");
}

#[test]
fn a_harness_in_perl_is_tuned_and_exported() {
    let mock = Mock::start(|call| {
        Reply::text(if call.last().matches("Text:").count() > 1 { "no" } else { "Yes" })
    });
    let project = toy(&mock);
    if project.pipe("sh", "-c 'perl -MJSON::PP -e1'", "").status != Some(0) {
        return skip("it needs Perl");
    }
    for split in ["train", "search", "validation", "test"] {
        let task =
            |n| format!("{}\n", json!({"input": format!("{split} é {n}"), "expected": "yes"}));
        project.write(&format!("{split}.jsonl"), (0..8).map(task).collect::<String>());
    }
    project.configure(
        "[\"seed\"]",
        &format!("['{}/seeds/classify/perl']", env!("CARGO_MANIFEST_DIR")),
    );
    assert_eq!(project.optimize("--iterations 1 --candidates 3")["gain"]["delta"], 1.0);
    project.run("export --to shipped").exits(0);
    project.pipe("python3", "shipped/run.py é", "").exits(0).prints("yes");
}
