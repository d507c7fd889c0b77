//! A request in an API that its model lacks is translated whole, or refused by the field's name.

use serde_json::{Value, json};

use crate::support::*;

const IMAGE: &str = "iVBORw0KGgo=";

/// A model that has only the API at `path`.
fn speaking(path: &str, mock: &Mock) -> Project {
    let project = posting(mock);
    match path {
        MESSAGES => project
            .configure("\"openai:fixed\"", "'anthropic:fixed'\nprice = { input = 0, output = 0 }"),
        CHAT => project.set("model", "api = 'chat'"),
        _ => project.set("model", "api = 'responses'"),
    }
    project
}

/// One conversation, as each API writes it.
fn conversation(path: &str) -> Value {
    let (schema, url) = (json!({"type": "object"}), format!("data:image/png;base64,{IMAGE}"));
    let text = |text| json!({"type": "text", "text": text});
    match path {
        CHAT => json!({
            "model": "fixed", "max_tokens": 50, "top_p": 0.5, "reasoning_effort": "low", "tool_choice": "required",
            "tools": [{"type": "function", "function": {"name": "f", "parameters": schema, "strict": true}}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "output", "schema": schema, "strict": true}},
            "messages": [
                {"role": "user", "content": [text("Look"), {"type": "image_url", "image_url": {"url": url, "detail": "auto"}}]},
                {"role": "assistant", "content": "So", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{\"x\":1}"}}]},
                {"role": "tool", "tool_call_id": "a", "content": "Done"},
            ],
        }),
        RESPONSES => json!({
            "model": "fixed", "max_output_tokens": 50, "top_p": 0.5, "reasoning": {"effort": "low"}, "tool_choice": "required",
            "store": false, "include": ["reasoning.encrypted_content"],
            "tools": [{"type": "function", "name": "f", "parameters": schema, "strict": true}],
            "text": {"format": {"type": "json_schema", "name": "output", "schema": schema, "strict": true}},
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "Look"}, {"type": "input_image", "image_url": url, "detail": "auto"}]},
                {"role": "assistant", "content": "So"},
                {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"x\":1}"},
                {"type": "function_call_output", "call_id": "a", "output": "Done"},
            ],
        }),
        _ => json!({
            "model": "fixed", "max_tokens": 50, "top_p": 0.5, "tool_choice": {"type": "any"},
            "tools": [{"name": "f", "input_schema": schema, "strict": true}],
            "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}},
            "messages": [
                {"role": "user", "content": [text("Look"), {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}}]},
                {"role": "assistant", "content": [text("So"), {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Done", "is_error": false}]},
            ],
        }),
    }
}

#[test]
fn a_conversation_is_the_same_from_each_api_to_each_other() {
    let texts = [
        (CHAT, "/choices/0/message/content"),
        (RESPONSES, "/output/0/content/0/text"),
        (MESSAGES, "/content/0/text"),
    ];
    for (goal, _) in texts {
        let mock = Mock::start(|call| saying(call, "Hi"));
        let project = speaking(goal, &mock);
        for (source, place) in texts.into_iter().filter(|(source, _)| *source != goal) {
            let input = json!({"path": source, "body": conversation(source)});
            let result = results_of(&project, &[input]).remove(0);
            assert_eq!(result["answer"]["body"].pointer(place), Some(&json!("Hi")), "{result}");
            assert_eq!(json!([result["tokens"], result["calls"]]), json!([110, 1]));
            let mut call = mock.calls().pop().unwrap();
            if (source, goal) == (MESSAGES, CHAT) {
                call.body["messages"][0]["content"][1]["image_url"]["detail"] = "auto".into();
            }
            assert_eq!(
                (call.path.as_str(), call.body),
                (goal, conversation(goal)),
                "from {source}"
            );
        }
    }
}

#[test]
fn a_field_with_no_place_in_the_models_api_is_refused() {
    let prefilled =
        json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "{"}]);
    let late = json!([{"role": "user", "content": "Hi"}, {"role": "system", "content": "No"}]);
    let cases = [
        (
            MESSAGES,
            vec![
                (request(CHAT, json!({"seed": 1})), "`seed`"),
                (request(CHAT, json!({"n": 2})), "`n`"),
                (
                    request(CHAT, json!({"response_format": {"type": "json_object"}})),
                    "`response_format`",
                ),
                (request(CHAT, json!({"messages": late})), "`system` message"),
            ],
        ),
        (
            CHAT,
            vec![
                (
                    request(
                        MESSAGES,
                        json!({"thinking": {"type": "enabled", "budget_tokens": 2000}}),
                    ),
                    "`thinking`",
                ),
                (request(MESSAGES, json!({"messages": prefilled})), "assistant's turn"),
                (request(RESPONSES, json!({"truncation": "auto"})), "`truncation`"),
            ],
        ),
        (RESPONSES, vec![(request(CHAT, json!({"stop": "x"})), "`stop`")]),
    ];
    let mock = Mock::start(|call| saying(call, "Hi"));
    for (goal, cases) in cases {
        let (inputs, names): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        for (result, name) in results_of(&speaking(goal, &mock), &inputs).iter().zip(names) {
            assert_has(&result["answer"]["body"]["error"]["message"].to_string(), name);
        }
    }
    assert_eq!(mock.count(), 0);
}

#[test]
fn thinking_goes_back_with_its_turn_though_the_client_never_saw_it() {
    let turn = json!([
        {"type": "thinking", "thinking": "Hm", "signature": "sealed"},
        {"type": "text", "text": "So"},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
    ]);
    let reply = json!({"content": turn, "stop_reason": "tool_use", "usage": {"input_tokens": 9, "output_tokens": 9}});
    let mock = Mock::start(move |_| Reply::json(200, reply.clone()));
    let steps = [
        request(CHAT, json!({"model": "fixed"})),
        json!({"path": CHAT, "body": conversation(CHAT)}),
    ];
    let results = results_of(&speaking(MESSAGES, &mock), &[json!({"steps": steps})]);
    assert_eq!(
        results[0]["answer"][0]["body"]["choices"][0]["message"],
        conversation(CHAT)["messages"][1]
    );
    assert_eq!(mock.calls()[1].body["messages"][1]["content"], turn);
}

#[test]
fn a_server_without_responses_is_found_out_and_gets_chat_completions() {
    let mock = Mock::start(|call| match call.path.as_str() {
        CHAT => saying(call, "Hi"),
        _ => Reply::error(404, "Not Found"),
    });
    let results = results_of(&posting(&mock), &[request(RESPONSES, json!({"stream": true}))]);
    assert_has(results[0]["answer"]["body"].as_str().unwrap(), "event: response.completed");
    assert_eq!(results[0]["calls"], 1);
}
