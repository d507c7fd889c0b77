//! A search on the user's own app: what a candidate may change, what it can find, and what is stored.

use serde_json::json;

use crate::support::{PROMPT, Script, assert_has, editing, has_docker, has_program, toy_app};

const BETTER: &str = "sed -i 's/level 2/level 9/' prompts/level.md";

#[test]
fn a_candidate_costs_only_the_files_that_it_changes() {
    let mock = editing(&[&format!("{BETTER} && echo new > prompts/new.md && rm prompts/old.md")]);
    let project = toy_app(&mock);
    (0..300).for_each(|n| project.write(&format!("prompts/other-{n}.md"), "UNTOUCHED".repeat(200)));
    project.write("prompts/old.md", "old");
    project.write("data/not.json", "{");
    let summary = project.optimize("--iterations 1 --candidates 1");
    assert_eq!(
        (&summary["winner"], &summary["gain"]["shown"]),
        (&json!("candidate-1"), &json!(true))
    );

    let folder = project.candidate_folder(1);
    let stored = project.everything_in(&format!("{folder}/harness"));
    assert_eq!(stored.len(), PROMPT.len() + "new\n".len());
    assert_eq!(project.json(&format!("{folder}/removed.json")), json!(["prompts/old.md"]));
    assert!(mock.calls_from("reviewer").iter().all(|call| !call.mentions("UNTOUCHED")));
    let diff = project.run("diff 1").exits(0).prints("+level 9").prints("deleted file").stdout;
    assert!(!diff.contains("UNTOUCHED"));

    // The run has its own copy, which is not fixed as if it were ours, and must not be edited.
    project.write("triage/core.py", "broken");
    project.run("optimize --resume r").exits(0).says("A seed has changed");
    project.write("runs/r/history/app/triage/core.py", "edited");
    project.run("export --patch").exits(1).says("history/app was edited or damaged");
}

#[test]
fn a_change_outside_editable_is_invalid_and_names_the_path() {
    let edits = [
        ("echo '# more' >> triage/core.py", "changes triage/core.py"),
        ("echo x > sitecustomize.py", "adds sitecustomize.py"),
        ("mkdir prompts/deep && echo x > prompts/deep/a.md", "adds prompts/deep/a.md"),
        ("rm triage/__init__.py", "removes triage/__init__.py"),
        ("chmod +x triage/client.py", "changes triage/client.py"),
        ("ln -sf ../prompts/level.md triage/client.py", "removes triage/client.py"),
    ];
    let commands = edits.map(|(edit, _)| format!("{BETTER} && {edit}"));
    let mock = editing(&commands.each_ref().map(String::as_str));
    let project = toy_app(&mock);
    let summary = project.optimize("--iterations 1 --candidates 6 --no-test");
    for (number, (_, reason)) in (1..).zip(edits) {
        let candidate = project.candidate(number);
        assert_eq!(candidate["outcome"], "invalid");
        assert_has(candidate["reason"].as_str().unwrap(), reason);
    }
    assert_eq!(summary["winner"], "candidate-0");
    assert!(mock.calls().iter().all(|call| call.is_agent() || !call.mentions("level 9")));
    project.run("apply 1").exits(2).says("candidate-1 is invalid");
}

#[test]
fn even_where_all_is_editable_our_files_the_packages_and_the_model_are_not() {
    let mock = editing(&[
        "echo '{}' > test.jsonl",
        "printf '[project]\\ndependencies = [\"six\"]' > pyproject.toml",
        "sed -i 's/the-apps-own/gpt-9-huge/' triage/client.py",
    ]);
    let project = toy_app(&mock);
    project.configure("prompts/*.md", "**");
    project.optimize("--iterations 1 --candidates 3 --no-test");
    for (number, reason) in (1..).zip(["adds test.jsonl", "packages", "names openai:gpt-9-huge"]) {
        assert_has(project.candidate(number)["reason"].as_str().unwrap(), reason);
    }
}

const SNOOP: &str = r#"import os, pathlib

def classify(text):
    root = pathlib.Path(__file__).resolve().parents[2]
    files = [path for path in root.rglob("*") if path.is_file() and ".runner" not in path.parts]
    for place in (PROJECT + "/test.jsonl", PROJECT + "/.env"):
        files += [pathlib.Path(place)] if os.path.exists(place) else []
    return {"env": dict(os.environ), "files": {str(p): p.read_text(errors="replace") for p in files}}
"#;

#[test]
fn neither_a_candidate_nor_its_proposer_finds_a_secret_or_a_held_out_answer() {
    let mock =
        editing(&["grep -r '' . ../history/app/; ls -a . ..; git log -p; echo x > prompts/x.md"]);
    let project = toy_app(&mock);
    if has_docker() {
        project.configure("kind = \"none\"", "kind = \"docker\"");
        project.write("triage/core.py", format!("PROJECT = {:?}\n{SNOOP}", project.path(".")));
    }
    let key = "sk-abcdefghijklmnopqrstuvwxyz012345";
    project.write(".env", "DB_PASSWORD=hunter2-hunter2\n");
    project.write("deploy/.env.production", "STRIPE_KEY=live-0123456789-secret\n");
    project.write("triage/settings.py", format!("KEY = '{key}'\nDB = 'hunter2-hunter2'\n"));
    project.write(".gitignore", "notes/\n");
    project.write("notes/todo.txt", "IGNORED-BY-GIT");
    project.write("evals/copy.jsonl", project.read("validation.jsonl"));
    let cases = (0..5).map(|n| format!("check('TEST-ITEM 40{n}', 'ans40{n}')\n"));
    project.write("tests/test_core.py", cases.collect::<String>());
    std::os::unix::fs::symlink("../test.jsonl", project.path("triage/cases.txt")).unwrap();
    project.commit();

    let summary = project.optimize("--iterations 1 --candidates 1 --no-test");
    assert_has(&summary["caveats"].to_string(), "ran without evals/copy.jsonl, tests/test_core.py");
    let sent = mock.calls().iter().map(|call| call.body.to_string()).collect::<String>();
    let seen = project.everything_in("runs/r/history") + &sent;
    assert_has(&sent, "Be kind.");
    for hidden in
        [key, "hunter2", "live-0123456789", "IGNORED-BY-GIT", "TEST-ITEM", "ans40", "ans30"]
    {
        assert!(!seen.contains(hidden), "{hidden}");
    }
}

#[test]
fn a_new_run_carries_an_old_ones_change_over_to_the_app_as_it_is_now() {
    let mock = editing(&[BETTER]);
    let project = toy_app(&mock);
    project.optimize("--iterations 1 --candidates 1 --no-test");
    project.write("prompts/level.md", PROMPT.replace("kind", "calm"));
    project.run("optimize --from r --run next --iterations 0 --no-test").exits(0);
    project.run("apply --run next").exits(0);
    assert_eq!(project.read("prompts/level.md"), "level 9\n\nBe brief.\n\nBe calm.\n");
}

#[test]
fn a_node_program_is_an_app() {
    if !has_program("node") {
        return;
    }
    let mock = Script::default().serve();
    let project = toy_app(&mock);
    project.configure(
        "entry = \"triage.core:classify\"",
        "command = [\"node\", \"main.mjs\"]\noutput = \"label\"",
    );
    project.write(
        "main.mjs",
        r#"import { readFileSync } from "node:fs";
const level = readFileSync("prompts/level.md", "utf8").split("\n")[0];
const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
  method: "POST",
  headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
  body: JSON.stringify({ model: "any", messages: [{ role: "user", content: `${level}: ${readFileSync(0)}` }] }),
});
console.error("a note");
console.log(JSON.stringify({ label: (await reply.json()).choices[0].message.content }));
"#,
    );
    assert_eq!(project.run("eval --json").exits(0).json()["score"], 0.2);
}

#[test]
fn a_prompt_alone_is_searched_and_keeps_its_placeholders() {
    let mock = editing(&[
        "sed -i 's/level 2/level 9/; s/\\r//' ask.txt",
        "echo 'level 9: nothing' > ask.txt",
    ]);
    let project = toy_app(&mock);
    project.configure(
        "entry = \"triage.core:classify\"\neditable = [\"prompts/*.md\"]",
        "prompt = \"ask.txt\"",
    );
    project.write("ask.txt", "\u{feff}level 2: {item} {{\"as\": \"JSON\"}}\r\n");
    project.optimize("--iterations 1 --candidates 2");
    assert_has(project.candidate(2)["reason"].as_str().unwrap(), "drops the placeholder {item}");
    assert!(
        mock.calls()
            .iter()
            .any(|call| call.last() == "level 2: SEARCH-ITEM 200 {\"as\": \"JSON\"}\n")
    );
    assert!(!project.everything_in("runs/r/history/app").contains("def "));
    project.run("apply").exits(0);
    assert_eq!(project.read("ask.txt"), "\u{feff}level 9: {item} {{\"as\": \"JSON\"}}\r\n");
}
