//! The real `openai` and `anthropic` packages, and Node's `fetch`, in the real sandboxes.

use serde_json::{Value, json};

use crate::support::*;

const PASSED: &str =
    "chat chat_stream chat_async responses embeddings messages messages_stream node";
const TRANSLATED: &str =
    "translated_chat_stream translated_responses_stream translated_messages_stream";

fn sent(calls: &[Call]) -> Vec<(String, String)> {
    let mut sent =
        Vec::from_iter(calls.iter().map(|call| (call.path.clone(), call.body.to_string())));
    sent.sort();
    sent
}

#[test]
fn the_server_gets_the_requests_that_it_would_get_with_nothing_between() {
    let mock = Mock::start(|call| saying(call, "Hi"));
    let Some(project) = toy(&mock).with_package_index() else { return };
    let project = project
        .with_env("ANTHROPIC_BASE_URL", mock.url.trim_end_matches("/v1"))
        .with_env("ANTHROPIC_API_KEY", "sk-ant-not-a-real-key")
        .with_env("OPENAI_API_KEY", "sk-not-a-real-key");
    project.set("models.claude", "name = 'anthropic:other'\nprice = { input = 1, output = 1 }");
    project
        .set("models.vectors", "name = 'openai:text-embedding'\nprice = { input = 1, output = 0 }");
    project.write("seed/harness.py", include_str!("harnesses/sdks/app.py"));
    project.write("seed/app.mjs", include_str!("harnesses/sdks/app.mjs"));
    project.write("seed/requirements.txt", "openai\nanthropic\n");
    project
        .pipe("python3", "-m pip install -q --target site -r seed/requirements.txt", "")
        .exits(0);
    project
        .pipe("env", &format!("PYTHONPATH=site python3 -B seed/harness.py {PASSED}"), "")
        .exits(0);
    let direct = sent(&mock.calls());

    let answers = |names: &str| {
        project.write_lines(
            "search.jsonl",
            names.split(' ').map(|name| json!({"input": name, "expected": "Hi"})),
        );
        let (before, ran) =
            (mock.count(), project.run("eval seed --json --no-cache").exits(0).json());
        let results = project.everything_in(ran["results"].as_str().unwrap());
        assert_eq!(ran["score"], Value::from(1.0), "{results}");
        sent(&mock.calls()[before..])
    };
    for (old, kind) in [("\"none\"", "'docker'"), ("'docker'", "'native'")] {
        project.configure(old, kind);
        assert_eq!(answers(PASSED), direct, "in {kind}");
    }
    assert_eq!(answers(TRANSLATED).len(), 3);
}
