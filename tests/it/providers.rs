//! Providers' wire formats and failures, against mocks written from their documentation.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::*;

const SEARCH: &str = "--model openai:agent --iterations 2";

fn eval(project: &Project) -> Value {
    project.run("eval seed --json").exits(0).json()
}

#[test]
fn with_one_call_in_five_failing_every_score_equals_a_clean_runs() {
    let calm = Script::default().serve();
    let flaky = Mock::start(|call| match (call.number % 5, call.number / 5 % 5) {
        (1.., _) => Script::default().reply(call),
        (_, 0) => Reply::error(429, "slow down").with_header("retry-after", "0"),
        (_, 1) => Reply::error(500, "oops"),
        (_, 2) => Reply::error(503, "overloaded"),
        (_, 3) => Reply::json(
            200,
            json!({"choices": [{"message": {"content": "ans"}, "finish_reason": "error", "error": {"code": 502}}]}),
        ),
        _ => Reply::events([json!({"choices": [{"delta": {"content": "half a rep"}}]})]),
    });
    assert_eq!(
        without_time_and_spending(&toy(&flaky).optimize(SEARCH)),
        without_time_and_spending(&toy(&calm).optimize(SEARCH))
    );
    assert!(flaky.count() >= calm.count() * 6 / 5);
}

#[test]
fn a_provider_that_is_down_stops_the_run_which_resumes_later() {
    let calm = Script::default().serve();
    let expected = without_time_and_spending(&toy(&calm).optimize(SEARCH));
    // In gate 1, in the agents' work, and in the test.
    for from in [10, 42, calm.count() - 10] {
        let back = Gate::default();
        let seen = back.clone();
        let mock = Mock::start(move |call| match call.number < from || seen.is_open() {
            true => Script::default().reply(call),
            false => Reply::error(503, "down").with_header("retry-after", "0"),
        });
        let project = toy(&mock);
        let ran = project
            .run(&format!("optimize --run r --json {SEARCH}"))
            .exits(1)
            .says("503")
            .says("--resume r");
        assert_eq!(ran.json()["stopped"], "fault");
        back.open();
        assert_eq!(without_time_and_spending(&project.optimize("--resume")), expected);
    }
}

#[test]
fn a_final_error_is_not_retried_and_the_key_is_not_repeated() {
    let quota =
        Reply::json(429, json!({"error": {"code": "insufficient_quota", "message": "no credit"}}));
    for (reply, said) in
        [(Reply::error(401, "bad key sk-0123456789"), "OPENAI_API_KEY"), (quota, "no credit")]
    {
        let mock = Mock::start(move |_| reply.clone());
        let project = toy(&mock).with_env("OPENAI_API_KEY", "sk-0123456789");
        project.set("model", "concurrency = 1");
        let ran = project.run("optimize --run r").exits(1).says(said);
        assert_eq!(mock.count(), 1);
        assert!(!(ran.stderr + &project.everything_in("runs")).contains("sk-0123456789"));
    }
}

#[test]
fn null_content_is_named_and_retried_a_bounded_number_of_times() {
    let mock = Mock::start(|_| Reply::Said(json!({"content": null}), "stop"));
    let project = toy(&mock);
    project.set("model", "concurrency = 1\nretries = 1");
    project.run("eval seed").exits(1).says("content is null");
    assert_eq!(mock.count(), 4, "two tries, and two of a trial call");
}

#[test]
fn retry_after_is_obeyed() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&times);
    let mock = Mock::start(move |call| {
        seen.lock().push(Instant::now());
        if call.number == 0 {
            Reply::error(429, "wait").with_header("retry-after", "1.5")
        } else {
            Reply::text("Hello.")
        }
    });
    toy(&mock).run("answer hi --model openai:agent").exits(0).prints("Hello.");
    let times = times.lock();
    assert!(times[1] - times[0] >= Duration::from_millis(1500));
}

#[test]
fn concurrency_backs_off_to_what_the_provider_takes() {
    let busy = AtomicUsize::new(0);
    let mock = Mock::start(move |call| {
        let is_full = busy.fetch_add(1, SeqCst) >= 2;
        std::thread::sleep(Duration::from_millis(if is_full { 0 } else { 100 }));
        busy.fetch_sub(1, SeqCst);
        if is_full {
            Reply::error(429, "too many").with_header("retry-after", "0")
        } else {
            Script::default().reply(call)
        }
    });
    let project = toy(&mock);
    project.set("model", "concurrency = 16");
    assert_eq!(eval(&project)["score"], 0.2);
    assert!(mock.count() < 80, "{} calls for 20 tasks", mock.count());
}

#[test]
fn a_forged_call_gets_no_other_parameter_through() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let forged = "{'messages': [{'role': 'user', 'content': text}], 'n': 9}";
    project.write("seed/harness.py", format!("class Harness:\n def __init__(s, ctx): s.ctx = ctx\n def solve(s, text): s.ctx._send('call', call=0, request={forged})"));
    eval(&project);
    let body = &mock.calls()[0].body;
    assert_eq!(
        body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "messages", "max_tokens", "temperature"]
    );
    assert_eq!(body["model"], "fixed");
}

#[test]
fn a_parameter_that_the_model_refuses_is_dropped() {
    let mock = Mock::start(|call| match call.body.get("temperature") {
        Some(_) => Reply::error(400, "Unsupported parameter: 'temperature'"),
        None => Script::default().reply(call),
    });
    assert_eq!(
        toy(&mock).run("eval seed --json").exits(0).says("takes no temperature").json()["score"],
        0.2
    );
}

#[test]
fn silent_truncation_by_a_local_server_is_warned_of() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 1});
    let mock = Mock::start(move |_| {
        Reply::json(200, json!({"choices": [{"message": {"content": "x"}}], "usage": usage}))
    });
    let project = toy(&mock).with_env("OLLAMA_HOST", &mock.url);
    project.write("seed/harness.py", harness("'word ' * 4000"));
    project.run("eval seed --fixed-model ollama:small").exits(0).says("OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn openrouter_is_metered_on_its_own_cost_with_the_host_pinned() {
    let mock = Mock::start(|call| match call.path.as_str() {
        "/v1/models" => Reply::json(
            200,
            json!({"data": [{"id": "lab/small", "pricing": {"prompt": "0.00001", "completion": "0.00001"}}]}),
        ),
        _ => Reply::json(
            200,
            json!({
                "model": "lab/small", "provider": "SomeHost",
                "choices": [{"message": {"content": Script::answer(call.last())}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.0005},
            }),
        ),
    });
    let project = toy(&mock)
        .with_env("OPENROUTER_API_KEY", "from-shell")
        .with_env("OPENROUTER_BASE_URL", &mock.url);
    project.write(".env", "OPENROUTER_API_KEY=from-file\nOPENROUTER_APP_NAME=app");
    project.configure(
        "\"openai:fixed\"",
        "'lab/small'\nrouting = { only = ['somehost'], allow_fallbacks = false }",
    );
    let evaluated = eval(&project);
    assert!((evaluated["spent"]["dollars"].as_f64().unwrap() - 0.01).abs() < 1e-9);
    let call = mock.calls().pop().unwrap();
    assert_eq!(call.body["provider"], json!({"only": ["somehost"], "allow_fallbacks": false}));
    assert_eq!(
        (&call.headers["authorization"], &call.headers["x-title"]),
        (&"Bearer from-shell".parse().unwrap(), &"app".parse().unwrap())
    );
    assert_has(
        &project.everything_in(evaluated["results"].as_str().unwrap()),
        "lab/small on SomeHost",
    );
}

#[test]
fn reasoning_details_go_back_as_they_came() {
    let details = json!([{"type": "reasoning.encrypted", "data": "opaque", "index": 0}]);
    let sent = details.clone();
    let mock = Mock::start(move |call| match Reply::tools([("list", json!({}))]) {
        Reply::Said(mut message, finish) if call.count("assistant") == 0 => {
            message["reasoning_details"] = sent.clone();
            Reply::Said(message, finish)
        }
        _ => Reply::text("Done."),
    });
    toy(&mock).with_env("OPENROUTER_BASE_URL", &mock.url).run("answer hi --model lab/big").exits(0);
    assert_eq!(mock.calls().pop().unwrap().messages()[2]["reasoning_details"], details);
}

#[test]
fn anthropic_caches_the_agents_prompt_and_gets_its_thinking_back() {
    let mock = Mock::start(|call| {
        let usage = json!({"input_tokens": 100, "cache_creation_input_tokens": 1000, "cache_read_input_tokens": 10_000});
        let block = |block: Value| json!({"type": "content_block_start", "content_block": block});
        let delta = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
        let content = match call.number {
            0 => {
                return Reply::events([
                    json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
                ]);
            }
            1 => vec![
                block(json!({"type": "thinking", "thinking": ""})),
                delta(json!({"thinking": "Hmm."})),
                delta(json!({"signature": "signed"})),
                block(json!({"type": "tool_use", "id": "t1", "name": "read", "input": {}})),
                delta(json!({"partial_json": "{\"path\": \"seed/"})),
                delta(json!({"partial_json": "harness.py\"}"})),
            ],
            _ => vec![block(json!({"type": "text", "text": ""})), delta(json!({"text": "Read."}))],
        };
        let start = json!({"type": "message_start", "message": {"usage": usage}});
        let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}});
        Reply::events([vec![start], content, vec![end, json!({"type": "message_stop"})]].concat())
    });
    let project =
        toy(&mock).with_env("ANTHROPIC_BASE_URL", &mock.url).with_env("ANTHROPIC_API_KEY", "key");
    let answered =
        project.run("answer hi --model anthropic:big --price big=1,5 --json").exits(0).json();
    assert_eq!(answered["answer"], "Read.");
    let each = (100.0 + 1000.0 * 1.25 + 10_000.0 * 0.1 + 10.0 * 5.0) / 1e6;
    assert!((answered["spent"]["dollars"].as_f64().unwrap() - 2.0 * each).abs() < 1e-12);
    let call = mock.calls().pop().unwrap();
    assert!(
        call.path == "/v1/messages"
            && call.headers["x-api-key"] == "key"
            && call.body.get("temperature").is_none()
    );
    assert_eq!(call.body["system"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(
        call.messages()[1]["content"][0],
        json!({"type": "thinking", "thinking": "Hmm.", "signature": "signed"})
    );
    let result = &call.messages()[2]["content"][0];
    assert!(result["tool_use_id"] == "t1" && result["cache_control"].is_object());
    assert_has(result["content"].as_str().unwrap(), "class Harness");
}

#[test]
fn a_model_that_needs_the_responses_api_is_moved_to_it() {
    let thinking =
        json!({"type": "reasoning", "id": "r1", "encrypted_content": "opaque", "summary": []});
    let sent = thinking.clone();
    let mock = Mock::start(move |call| {
        let output = match call.number {
            0 => {
                return Reply::error(
                    400,
                    "Function tools with reasoning_effort are not supported; use /v1/responses",
                );
            }
            1 => {
                json!([sent, {"type": "function_call", "call_id": "c1", "name": "list", "arguments": "{}"}])
            }
            _ => {
                json!([{"type": "message", "content": [{"type": "output_text", "text": "Listed."}]}])
            }
        };
        let response = json!({"output": output, "usage": {"input_tokens": 5, "output_tokens": 5}});
        Reply::events([json!({"type": "response.completed", "response": response})])
    });
    toy(&mock).run("answer hi --model openai:new").exits(0).prints("Listed.");
    let call = mock.calls().pop().unwrap();
    assert_eq!((call.path.as_str(), &call.body["input"][2]), ("/v1/responses", &thinking));
    assert_eq!(call.body["input"][4]["call_id"], "c1");
}

#[test]
fn each_agent_may_have_its_own_model() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    project.set("proposer", "model = { name = 'openai:writer' }");
    project.set("reviewer", "model = { name = 'openai:critic' }");
    project.optimize("--iterations 1 --no-test");
    let model = |agent| (agent, mock.calls_from(agent)[0].body["model"].clone());
    let expected = [
        ("proposer", json!("writer")),
        ("reviewer", json!("critic")),
        ("adjudicator", json!("writer")),
    ];
    assert_eq!(
        HashMap::from(["proposer", "reviewer", "adjudicator"].map(model)),
        HashMap::from(expected)
    );
}

#[test]
fn a_passing_failure_of_any_shape_is_no_score() {
    let failures = [
        Reply::Raw {
            status: 403,
            headers: Vec::new(),
            body: "<html>Attention Required!</html>".into(),
        },
        Reply::error(400, "Provider returned error"),
        Reply::error(503, "The moderation service is down"),
        Reply::error(422, "?"),
        Reply::text(""),
        Reply::Said(json!({"content": "ans"}), "abort"),
    ];
    for failure in failures {
        let seen = parking_lot::Mutex::new(std::collections::HashSet::new());
        let mock = Mock::start(move |call| match seen.lock().insert(call.last().to_owned()) {
            true => failure.clone(),
            false => Script::default().reply(call),
        });
        let project = toy(&mock);
        project.keep_lines("search.jsonl", 2);
        assert_eq!(project.run("eval seed --json").exits(0).json()["score"], 1.0);
    }
}

#[test]
fn a_provider_that_gives_only_blanks_stops_the_run() {
    let mock = Mock::start(|_| Reply::text(""));
    toy(&mock).run("eval seed").exits(1).says("its replies are blank");
}
