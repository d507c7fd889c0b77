//! The sandbox's HTTP endpoint: what an SDK sends passes as it is, is metered, and leads nowhere else.

use serde_json::{Value, json};

use crate::support::*;

const PRICE: &str = "price = { input = 10, output = 30, cached_input = 1 }";

fn greeter() -> Mock {
    Mock::start(|call| saying(call, "Hi"))
}

/// With a model for each API. The app's own name for a model is not on this menu.
fn with_every_api(mock: &Mock) -> Project {
    let project = posting(mock);
    project.set("model", PRICE);
    project.set("models.claude", &format!("name = 'anthropic:other'\n{PRICE}"));
    project.set("models.vectors", &format!("name = 'openai:text-embedding'\n{PRICE}"));
    project
}

fn on_menu(path: &str, mut more: Value) -> Value {
    let model = match path {
        MESSAGES => "other",
        EMBEDDINGS => "text-embedding",
        _ => "fixed",
    };
    more.as_object_mut().unwrap().entry("model").or_insert(model.into());
    request(path, more)
}

#[test]
fn each_api_passes_as_it_was_sent_and_the_same_usage_costs_the_same() {
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}}});
    let chat = json!({
        "top_p": 0.5, "seed": 7, "logit_bias": {"1": -100}, "tool_choice": "required",
        "tools": [{"type": "function", "function": {"name": "f", "parameters": schema, "strict": true}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "s", "schema": schema}},
    });
    let usage = json!({"include_usage": true});
    let inputs = [
        on_menu(CHAT, chat),
        on_menu(CHAT, json!({"stream": true, "stream_options": usage})),
        on_menu(RESPONSES, json!({"instructions": "Be brief", "reasoning": {"effort": "low"}})),
        on_menu(RESPONSES, json!({"stream": true})),
        on_menu(MESSAGES, json!({"system": "Be brief", "top_k": 3, "stop_sequences": ["x"]})),
        on_menu(MESSAGES, json!({"stream": true})),
    ];
    let mock = greeter();
    let project = with_every_api(&mock);
    let results = results_of(&project, &inputs);
    for (input, result) in inputs.iter().zip(&results) {
        let call = mock.calls().into_iter().find(|call| call.body == input["body"]).unwrap();
        assert_eq!(call.path, input["path"]);
        let Reply::Raw { body, .. } = saying(&call, "Hi") else { panic!() };
        assert_eq!(result["answer"]["body"], body.parse().unwrap_or(Value::from(body)));
        assert_eq!(result["tokens"], 110);
        assert!((result["dollars"].as_f64().unwrap() - 940e-6).abs() < 1e-12, "{result}");
    }
    let answers = |results: &[Value]| Vec::from_iter(results.iter().map(|it| it["answer"].clone()));
    assert_eq!(answers(&results_of(&project, &inputs)), answers(&results));
    assert_eq!(mock.count(), inputs.len(), "the second time, all came from the cache");
}

#[test]
fn a_paid_stream_is_billed_though_the_app_asked_for_no_usage() {
    let mock = greeter();
    let results = results_of(&with_every_api(&mock), &[on_menu(CHAT, json!({"stream": true}))]);
    assert_eq!(results[0]["tokens"], 110);
    assert!(!results[0]["answer"]["body"].as_str().unwrap().contains("usage"));
}

#[test]
fn a_call_of_a_tool_that_is_no_function_is_paid_for_once_and_traced() {
    let mock = Mock::start(|_| {
        let call =
            json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "list()"});
        Reply::json(
            200,
            json!({"output": [call], "usage": {"input_tokens": 9, "output_tokens": 1}}),
        )
    });
    let project = posting(&mock);
    let results = results_of(&project, &[request(RESPONSES, json!({}))]);
    assert_eq!((mock.count(), &results[0]["tokens"]), (1, &json!(10)));
    assert_has(&project.everything_in(".metaharness"), r#""name":"exec","arguments":"list()""#);
}

#[test]
fn retries_and_a_tasks_limits_apply_to_an_sdk_too() {
    let mock = Mock::start(|call| match call.number {
        0 => Reply::error(503, "overloaded").with_header("retry-after", "0"),
        _ => saying(call, "Hi"),
    });
    let project = posting(&mock);
    project.set("limits", "calls_per_task = 2");
    assert_eq!(results_of(&project, &[request(CHAT, json!({}))])[0]["answer"]["status"], 200);
    let steps = json!({"steps": vec![request(RESPONSES, json!({})); 3]});
    project.write_lines("search.jsonl", [json!({"id": "a", "input": steps, "expected": "x"})]);
    assert_has(&project.scores_of("seed")["a"]["failure"].to_string(), "more than 2 model calls");
}

#[test]
fn a_hostile_harness_is_refused_each_way_out_by_its_name() {
    let url = "http://127.0.0.1:9/x";
    let says = |part: Value| json!([{"role": "user", "content": [part]}]);
    let tool = |kind: &str| json!({"tools": [{"type": kind, "name": "t"}]});
    let source =
        |source: Value| json!({"messages": says(json!({"type": "document", "source": source}))});
    let elsewhere =
        json!({"type": "function", "function": {"name": "f", "parameters": {"$ref": url}}});
    let stranger = format!("data:image/png;base64,attachment:sha256:{}", "0".repeat(64));
    let ways = [
        (CHAT, json!({"web_search_options": {}}), "web_search_options"),
        (CHAT, tool("openrouter:web_search"), "openrouter:web_search"),
        (CHAT, json!({"plugins": [{"id": "web"}]}), "plugins"),
        (CHAT, json!({"models": ["dear"]}), "models"),
        (CHAT, json!({"provider": {"only": ["x"]}}), "provider"),
        (CHAT, json!({"model": "fixed:online"}), "fixed:online"),
        (CHAT, json!({"api_base": url}), "api_base"),
        (CHAT, json!({"service_tier": "priority"}), "service_tier"),
        (CHAT, json!({"next_years_feature": 1}), "next_years_feature"),
        (CHAT, json!({"tools": [elsewhere]}), "$ref"),
        (
            CHAT,
            json!({"messages": says(json!({"type": "image_url", "image_url": {"url": url}}))}),
            url,
        ),
        (
            CHAT,
            json!({"messages": says(json!({"type": "image_url", "image_url": {"url": stranger}}))}),
            "attachment",
        ),
        (
            CHAT,
            json!({"messages": says(json!({"type": "file", "file": {"file_id": "f"}}))}),
            "file_id",
        ),
        (RESPONSES, tool("web_search"), "web_search"),
        (RESPONSES, tool("code_interpreter"), "code_interpreter"),
        (RESPONSES, tool("file_search"), "file_search"),
        (RESPONSES, tool("mcp"), "mcp"),
        (RESPONSES, json!({"background": true}), "background"),
        (RESPONSES, json!({"model": "dear"}), "dear"),
        (RESPONSES, json!({"previous_response_id": "resp_1"}), "previous_response_id"),
        (RESPONSES, json!({"conversation": "conv_1"}), "conversation"),
        (RESPONSES, json!({"prompt": {"id": "pmpt_1"}}), "prompt"),
        (RESPONSES, json!({"input": [{"type": "item_reference", "id": "msg_1"}]}), "msg_1"),
        (
            RESPONSES,
            json!({"input": says(json!({"type": "input_file", "file_url": url}))}),
            "file_url",
        ),
        (RESPONSES, json!({"input": says(json!({"type": "input_image", "image_url": url}))}), url),
        (MESSAGES, tool("web_search_20250305"), "web_search"),
        (MESSAGES, tool("web_fetch_20250910"), "web_fetch"),
        (MESSAGES, tool("code_execution_20250825"), "code_execution"),
        (MESSAGES, json!({"mcp_servers": [{"url": url}]}), "mcp_servers"),
        (MESSAGES, json!({"container": "c"}), "container"),
        (MESSAGES, json!({"fallbacks": [{"model": "dear"}]}), "fallbacks"),
        (MESSAGES, source(json!({"type": "url", "url": url})), "`url`"),
        (MESSAGES, source(json!({"type": "file", "file_id": "f"})), "`file`"),
        (EMBEDDINGS, json!({"input": [{"image_url": url}]}), "input"),
        (EMBEDDINGS, json!({"provider": {}}), "provider"),
        ("/v1/files", json!({}), "/v1/files"),
        ("/v1/messages/batches", json!({}), "batches"),
        ("/v1/responses/../files", json!({}), "files"),
    ];
    let with = |name: &str, value: Value| {
        let mut input = on_menu(MESSAGES, json!({}));
        input[name] = value;
        input
    };
    let through_ctx =
        format!("ctx.llm([{{'type': 'image_url', 'image_url': {{'url': '{url}'}}}}])");
    let others = [
        (with("headers", json!({"anthropic-beta": "files-api-2025-04-14"})), "files-api"),
        (with("headers", json!({"x-api-key": "a neighbour's"})), "not this task's key"),
        (with("method", "GET".into()), "GET"),
        (json!({"python": through_ctx}), url),
        (json!({"python": "ctx.llm('Hello', model='dear')"}), "dear"),
    ];
    let ways = ways.into_iter().map(|(path, more, name)| (on_menu(path, more), name));
    let (inputs, names): (Vec<_>, Vec<_>) = ways.chain(others).unzip();
    let mock = greeter();
    for (result, name) in results_of(&with_every_api(&mock), &inputs).iter().zip(names) {
        let answer = &result["answer"];
        let message = answer.get("raised").unwrap_or(&answer["body"]["error"]["message"]);
        assert_has(message.as_str().unwrap_or_default(), name);
    }
    assert_eq!(mock.count(), 0);
}

#[test]
fn a_task_may_go_on_from_its_own_response_and_sees_no_key() {
    let next = request(RESPONSES, json!({"previous_response_id": "resp_1"}));
    let inputs = [
        json!({"steps": [request(RESPONSES, json!({})), next]}),
        json!({"python": "dict(__import__('os').environ)"}),
    ];
    let mock = greeter();
    let results = results_of(&posting(&mock), &inputs);
    assert_eq!(results[0]["answer"][1]["status"], 200);
    assert!(!results[1].to_string().contains("not-for-the-sandbox"));
}

#[test]
fn a_program_in_a_tasks_container_reaches_the_model_on_that_tasks_account() {
    if !has_docker() {
        return;
    }
    let mock = greeter();
    let project = coding().with_env("OPENAI_BASE_URL", &mock.url);
    project.set("model", "name = 'openai:fixed'");
    project.write("tasks/add/environment/posting.py", include_str!("harnesses/posting.py"));
    let call = format!(
        "print(post(**{})['body']['choices'][0]['message']['content'])",
        request(CHAT, json!({}))
    );
    project.write("tasks/add/environment/ask.py", format!("from posting import post\n{call}"));
    project.write("it.py", acting("return sh('python3 ask.py')"));
    let result = &project.scores_of("it.py")["add"];
    assert_eq!(json!([result["answer"], result["tokens"]]), json!(["Hi\n", 110]));
}
