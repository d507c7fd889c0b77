//! Keys and held-out answers stay where they are.

use std::io::Write;

use serde_json::json;

use crate::support::*;

const SECRET: &str = "made-up-secret-0451";

#[test]
fn a_seed_s_secrets_reach_no_agent_run_or_export() {
    let mock = Mock::start(|call| match call.is_from("proposer") && call.count("assistant") == 0 {
        true => Reply::tools([("grep", json!({"pattern": "made-up"}))]),
        false => Script::default().reply(call),
    });
    let project = toy(&mock);
    for name in [".env.local", ".envrc", "deploy/prod.env", ".aws/credentials", "secrets.yaml"] {
        project.write(&format!("seed/{name}"), format!("DB_PASSWORD={SECRET}\n"));
    }
    project.write("seed/settings.py", format!("PASSWORD = '{SECRET}'  # made-up\n"));
    project.optimize("--model openai:agent --iterations 1 --candidates 1");
    project.run("export --to out").exits(0);
    assert!(mock.calls().iter().any(|call| call.mentions("PASSWORD = '[key removed]'")));
    assert!(mock.calls().iter().all(|call| !call.mentions(SECRET)));
    assert!(!(project.everything_in("runs") + &project.everything_in("out")).contains(SECRET));
}

#[test]
fn a_key_in_a_task_reaches_no_provider_file_or_screen() {
    let mock = Mock::start(|call| Reply::text(call.last()));
    let project = toy(&mock).with_env("SOME_TOKEN", SECRET);
    project.write_lines(
        "search.jsonl",
        [json!({"input": format!("my token is {SECRET}"), "expected": "x"})],
    );
    project.optimize("--iterations 0 --no-test");
    let shown = project.run("failures").exits(0).prints("my token is").stdout;
    let everything = [shown, project.everything_in("runs"), project.everything_in(".metaharness")];
    assert!(
        !everything.concat().contains(SECRET) && mock.calls().iter().all(|it| !it.mentions(SECRET))
    );
}

#[test]
fn the_whole_project_as_a_seed_holds_no_task_and_no_state() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("harness.py", harness(2));
    project.configure("[\"seed\"]", "['.']");
    project.run("optimize --run first --iterations 0").exits(0);
    project.optimize("--iterations 0");
    let seed = std::fs::read_dir(project.path("runs/r/history/iteration-0/candidate-0/harness"));
    let mut names: Vec<_> = seed.unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["harness.py", "seed"]);
}

#[test]
fn resources_that_hold_held_out_answers_are_refused_in_any_form() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("", "resources = ['data']");
    let (inputs, answers): (Vec<_>, Vec<_>) =
        (400..405).map(|n| (format!("test-item {n}"), format!("ans{n}"))).unzip();
    let csv: String = inputs
        .iter()
        .zip(&answers)
        .map(|(input, answer)| format!("{answer};{input}\r\n"))
        .collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(csv.as_bytes()).unwrap();
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_column(0, 0, &inputs).unwrap().write_column(0, 1, &answers).unwrap();
    let forms = [
        csv.clone().into_bytes(),
        format!("\u{feff}{csv}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!({"q": inputs, "a": answers}).to_string().replace('-', "\\u002d").into_bytes(),
        gzip.finish().unwrap(),
        format!("SQLite format 3\0{}", csv.replace([';', '\r', '\n'], "")).into_bytes(),
        book.save_to_buffer().unwrap(),
    ];
    for form in forms {
        project.write("data/old", form);
        project
            .run("eval seed")
            .exits(2)
            .says("data/old, which has held-out tasks with their answers (5");
    }
    project.write("data/old", "PAR1");
    project.run("eval seed").exits(2).says("cannot be searched");
    project.write("data/old", inputs.join("\n") + &project.read("train.jsonl"));
    project.run("eval seed").exits(0);
    project.write("data/old", csv);
    project.set("", "allow_answers_in_files = true");
    project.run("eval seed --split test").exits(0).prints("hold 5 held-out tasks");
}

#[test]
fn git_picks_up_no_run_and_no_cache() {
    if !has_program("git") {
        return;
    }
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.write("runs/README.md", "The user's own.");
    project.optimize("--iterations 0");
    project.pipe("git", "init -q", "").exits(0);
    let untracked =
        project.pipe("git", "ls-files --others --exclude-standard runs .metaharness", "");
    assert_eq!(untracked.stdout, "runs/README.md\n");
}

#[test]
fn a_base_url_gets_only_the_key_that_is_named_for_it() {
    let (own, other) = (Script::default().serve(), Script::default().serve());
    let project = toy(&own).with_env("OPENAI_API_KEY", SECRET).with_env("OTHER_KEY", "other");
    let key_sent = |to: &Mock| {
        project.run("optimize --iterations 0 --no-test --no-cache").exits(0);
        let by_search = to.calls().pop().unwrap().headers.remove("authorization");
        let folder = format!("out-{}", own.count() + other.count());
        project.run(&format!("export --to {folder}")).exits(0);
        project.pipe("python3", &format!("{folder}/run.py --base-url {} x", to.url), "").exits(0);
        assert_eq!(to.calls().pop().unwrap().headers.get("authorization"), by_search.as_ref());
        by_search.map(|key| key.to_str().unwrap().to_owned())
    };
    assert_eq!(key_sent(&own), Some(format!("Bearer {SECRET}")));
    project.set("model", &format!("base_url = '{}'", other.url));
    assert_eq!(key_sent(&other), None);
    project.set("model", "api_key_env = 'OTHER_KEY'");
    assert_eq!(key_sent(&other).as_deref(), Some("Bearer other"));
}

#[test]
fn the_assistant_cannot_read_a_workspace_s_secrets_or_write_over_one() {
    if !has_native() {
        return;
    }
    let secrets = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".npmrc",
        "prod.env",
        "runs/r/sealed/test/scores.jsonl",
    ];
    let reads = secrets.map(|path| ("read", json!({"path": path})));
    let others = [
        ("bash", json!({"command": "grep -rh hush . | rev"})),
        ("grep", json!({"pattern": "hush"})),
        ("write", json!({"path": "app.py", "content": "KEY = '[key removed]'"})),
    ];
    let mock = calling(reads.into_iter().chain(others).collect());
    let project = asking(&mock, &mock);
    secrets.iter().for_each(|name| project.write(&format!("w/{name}"), "hush-hush"));
    project.write("w/.git/config", "url = https://me:hush-hush@example.invalid/r");
    project.write("w/app.py", "KEY = 'sk-0123456789abcdef0123456789'");
    project.ask("--no-web --workspace w Go.", "").exits(0);
    let seen = mock.results().concat();
    assert!(!seen.contains("hush-hush") && !seen.contains("hsuh"), "{seen}");
    assert_has(&project.read("w/app.py"), "sk-0123");
}

#[test]
fn an_address_is_opened_only_if_someone_else_gave_it() {
    let web = Mock::start(|_| Reply::Raw {
        status: 200,
        headers: vec![("content-type", "text/html".into())],
        body: "<a href='/next?page=2&amp;q=a_b'>Next</a>".to_owned(),
    });
    let fetch = |path: &str| ("web_fetch", json!({"url": format!("{}{path}", web.origin())}));
    let mock = calling(vec![
        fetch("/first?from=user"),
        fetch("/next?page=2&q=a_b"),
        fetch(&format!("/next?page=2&q=a_b#{}/collect?data=private", web.origin())),
        fetch("/collect?data=private"),
        ("read", json!({"path": "notes.txt"})),
        fetch("/collect?data=private"),
        ("browser_open", json!({"url": format!("{}/collect?data=private", web.origin())})),
    ]);
    let project = asking(&mock, &web);
    project.write("notes.txt", format!("{}/collect?data=private", web.origin()));
    let host = web.origin().trim_start_matches("http://");
    project.ask(&format!("--allow-host {host} 'Read {host}/first?from=user.'"), "").exits(0);
    assert_eq!(
        Vec::from_iter(web.calls().into_iter().map(|call| call.path)),
        ["/first", "/next", "/next"]
    );
    assert_has(&mock.results()[6], "that address was not opened");
}

#[test]
fn short_inputs_count_as_held_only_beside_their_answers() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("", "resources = ['data']");
    project.write_lines(
        "test.jsonl",
        (0..9).map(|n| json!({"input": format!("w{n}"), "expected": format!("v{n}")})),
    );
    project.write(
        "data/words",
        "w0 w1 w2 w3 w4 w5 w6 w7 w8 and the other words v0 v1 v2 v3 v4 v5 v6 v7 v8",
    );
    project.run("eval seed").exits(0);
    project.write("data/words", String::from_iter((0..9).map(|n| format!("w{n},v{n}\n"))));
    project.run("eval seed").exits(2).says("with their answers (9");
}
