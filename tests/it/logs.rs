//! Logs as examples: every format gives the same tasks.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Mock, Project, Reply, assert_has};

const SYSTEM: &str = "Say odd or even.";

/// A request's messages, with its reply and its conversation's number. Each conversation has two turns.
fn turns() -> impl Iterator<Item = (Vec<Value>, &'static str, usize)> {
    (0..40).flat_map(|n| {
        let said = |role, content: &str| json!({"role": role, "content": content});
        let first = vec![said("system", SYSTEM), said("user", &format!("What of the number {n}"))];
        let [now, next] = [n, n + 1].map(|number| ["even", "odd"][number % 2]);
        let more = [said("assistant", now), said("user", &format!("And the next, {}", n + 1))];
        [(first.clone(), now, n), ([&first[..], &more].concat(), next, n)]
    })
}

fn completion(reply: &str) -> Value {
    json!({"choices": [{"message": {"role": "assistant", "content": reply}}]})
}

fn lines(records: impl Iterator<Item = Value>) -> String {
    records.map(|record| format!("{record}\n")).collect()
}

fn spans(attributes: impl Fn(&[Value], &str) -> Vec<(String, String)>) -> Value {
    let span = |(place, (messages, reply, _)): (usize, (Vec<Value>, &str, usize))| {
        let pair = |(key, value)| json!({"key": key, "value": {"stringValue": value}});
        json!({"traceId": format!("{place:032x}"), "attributes": Value::from_iter(attributes(&messages, reply).into_iter().map(pair))})
    };
    let other = json!({"traceId": "0", "name": "GET /", "attributes": []});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": Value::from_iter([other].into_iter().chain(turns().enumerate().map(span)))}]}]})
}

fn logs() -> Vec<Vec<(&'static str, String)>> {
    let chat = turns().map(|(messages, reply, _)| {
        json!({"messages": ([messages, vec![json!({"role": "assistant", "content": reply})]].concat())})
    });
    let requests = turns().enumerate().map(|(id, (messages, ..))| {
        json!({"custom_id": id.to_string(), "method": "POST", "url": "/v1/chat/completions", "body": {"model": "m", "messages": messages}})
    });
    let mut responses = Vec::from_iter(turns().enumerate().map(|(id, (_, reply, _))| {
        json!({"custom_id": id.to_string(), "response": {"status_code": 200, "body": completion(reply)}, "error": null})
    }));
    responses.reverse();
    let of_responses_api = turns().map(|(messages, reply, _)| {
        let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]});
        json!({"request": {"model": "m", "instructions": SYSTEM, "input": messages[1..]}, "response": {"output": [{"type": "reasoning"}, message]}})
    });
    let observations = turns().enumerate().flat_map(|(id, (messages, reply, n))| {
        let output = json!({"role": "assistant", "content": reply}).to_string();
        [
            json!({"trace_id": id.to_string(), "type": "SPAN", "input": "a lookup", "output": "a result"}),
            json!({"trace_id": id.to_string(), "session_id": format!("s{n}"), "type": "GENERATION", "input": json!(messages).to_string(), "output": output}),
        ]
    });
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["traceId", "type", "input", "output"]).unwrap();
    for (id, (messages, reply, _)) in turns().enumerate() {
        let input = json!({"messages": messages}).to_string();
        table
            .write_record([&id.to_string(), "GENERATION", &input, &json!(reply).to_string()])
            .unwrap();
    }
    let with_parts = spans(|messages, reply| {
        let parts = |role: &Value, text: &Value| json!({"role": role, "parts": [{"type": "text", "content": text}]});
        let input =
            Value::from_iter(messages[1..].iter().map(|it| parts(&it["role"], &it["content"])));
        let values = [
            ("gen_ai.system_instructions", json!([{"type": "text", "content": SYSTEM}])),
            ("gen_ai.input.messages", input),
            ("gen_ai.output.messages", json!([parts(&json!("assistant"), &json!(reply))])),
        ];
        values.map(|(key, value)| (key.to_owned(), value.to_string())).to_vec()
    });
    let numbered = spans(|messages, reply| {
        let field = |n, name: &str| {
            (
                format!("gen_ai.prompt.{n}.{name}"),
                Value::as_str(&messages.get(n).map(|it: &Value| it[name].clone()).unwrap())
                    .unwrap()
                    .to_owned(),
            )
        };
        let reply = [("role", "assistant"), ("content", reply)]
            .map(|(name, it)| (format!("gen_ai.completion.0.{name}"), it.to_owned()));
        (0..messages.len())
            .flat_map(|n: usize| [field(n, "role"), field(n, "content")])
            .chain(reply)
            .collect()
    });
    vec![
        vec![("chat.jsonl", lines(chat))],
        vec![("in.jsonl", lines(requests)), ("out.jsonl", lines(responses.into_iter()))],
        vec![("calls.jsonl", lines(of_responses_api))],
        vec![("observations.jsonl", lines(observations))],
        vec![("export.csv", String::from_utf8(table.into_inner().unwrap()).unwrap())],
        vec![("spans.json", format!("{with_parts:#}"))],
        vec![("spans.jsonl", lines([numbered].into_iter()))],
    ]
}

/// It knows the answer only under the logged system prompt.
fn parity() -> Mock {
    Mock::start(|call| match call.last().rsplit(' ').next().unwrap().parse::<usize>() {
        Ok(number) if call.messages()[0]["content"] == SYSTEM => {
            Reply::text(["even", "odd"][number % 2])
        }
        _ => Reply::text("unsure"),
    })
}

#[test]
fn each_format_gives_the_same_tasks_and_a_conversation_stays_in_one_split() {
    let (mock, mut all_inputs) = (parity(), BTreeSet::new());
    for files in logs() {
        let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
        files.iter().for_each(|(name, text)| project.write(name, text));
        let names = Vec::from_iter(files.iter().map(|(name, _)| *name)).join(" ");
        project
            .run(&format!("init {names} --fixed-model openai:m"))
            .exits(0)
            .prints("80 replies, in 40 conversations");
        project.set("sandbox", "kind = \"none\"");
        let summary = project.optimize("--iterations 0 --no-test");
        assert_eq!(summary["candidates"][0]["search"]["score"], 1.0, "{names}");
        assert_has(
            &summary["caveats"].to_string(),
            "agreement with the logged replies, not accuracy",
        );
        let search = project.lines(&format!("{}/scores.jsonl", project.candidate_folder(0)));
        let openings = BTreeSet::from_iter(search.iter().map(|task| task["input"][0].to_string()));
        assert_eq!(search.len(), 2 * openings.len(), "{names}");
        all_inputs.insert(BTreeSet::from_iter(search.iter().map(|task| task["input"].to_string())));
    }
    assert_eq!(all_inputs.len(), 1);
}

#[test]
fn an_app_gets_the_last_message_unless_it_asks_for_the_conversation() {
    for (parameters, answer) in [
        ("chat_message", "chat_message[:3] in ('Wha', 'And')"),
        ("messages", "messages[0]['content'][:4] == 'What'"),
        ("text, history", "len(history) == 2 * text.startswith('And')"),
        ("message, chat_history=None", "len(chat_history) == 2 * message.startswith('And')"),
    ] {
        let project = Project::empty();
        project.write("chat.jsonl", &logs()[0][0].1);
        project.write("bot.py", format!("def reply({parameters}): return {answer}"));
        project.run("init chat.jsonl --entry bot:reply --fixed-model ollama:unused").exits(0);
        project.set("sandbox", "kind = \"none\"");
        assert!(
            project.scores_of("app").values().all(|task| task["answer"] == true),
            "{parameters}"
        );
    }
}

#[test]
fn long_replies_get_a_judge() {
    let project = Project::empty();
    let reply = |n| format!("Here is a long account of topic {n} and more besides. ").repeat(6);
    let chat = |n| json!({"messages": [{"role": "user", "content": format!("Tell me of {n}")}, {"role": "assistant", "content": reply(n)}]});
    project.write_lines("chat.jsonl", (0..40).map(chat));
    project.run("init chat.jsonl --fixed-model openai:m").exits(0).prints("scored by `judge`");
    assert_has(
        &project.read("metaharness.toml"),
        "[evaluator.judge]\nmodels = [{ name = \"openai:m\" }]",
    );
}

#[test]
fn a_log_with_no_replies_says_how_to_get_them() {
    let project = Project::empty();
    project.write("in.jsonl", &logs()[1][0].1);
    project.run("init in.jsonl").exits(2).says("give its input file and its output file");
    project.write("spans.json", spans(|_, _| Vec::new()).to_string());
    project.run("init spans.json").exits(2).says("CAPTURE_MESSAGE_CONTENT");
}
