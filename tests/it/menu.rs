//! `[models]`: more models for a harness to call, each with its own price and limits.

use serde_json::{Value, json};

use crate::support::*;

fn with_menu(mock: &Mock) -> Project {
    let project = posting(mock);
    project.set("model", "price = { input = 1, output = 1 }");
    project.set("models.large", "name = 'anthropic:dear'\nprice = { input = 10, output = 10, cached_input = 10 }\ncalls_per_task = 1");
    project
        .set("models.vectors", "name = 'openai:text-embedding'\nprice = { input = 2, output = 0 }");
    project
}

#[test]
fn a_model_is_picked_by_key_or_name_and_charged_at_its_own_price() {
    let mock = Mock::start(|call| saying(call, call.body["model"].as_str().unwrap()));
    let python = [
        "ctx.llm('Hi')",
        "ctx.llm('Hi', model='large')",
        "ctx.llm('Hi', model='dear')",
        "ctx.embed(['a', 'bcd'])",
        "ctx.embed('ab')",
    ];
    let results = results_of(&with_menu(&mock), &python.map(|code| json!({"python": code})));
    let seen = |result: &Value| {
        json!([result["answer"], (result["dollars"].as_f64().unwrap() * 1e6).round()])
    };
    assert_eq!(
        Value::from_iter(results.iter().map(seen)),
        json!([
            ["fixed", 110.0],
            ["dear", 1100.0],
            ["dear", 1100.0],
            [[[1, 1], [3, 1]], 200.0],
            [[2, 1], 200.0]
        ])
    );
}

#[test]
fn a_model_has_its_own_limit_on_calls() {
    let mock = Mock::start(|call| saying(call, "Hi"));
    let project = with_menu(&mock);
    let input = json!({"python": "ctx.llm('a', model='large') + ctx.llm('b', model='large')"});
    project.write_lines("search.jsonl", [json!({"id": "a", "input": input, "expected": "x"})]);
    assert_has(&project.scores_of("seed")["a"]["failure"].to_string(), "calls to anthropic:dear");
    assert_eq!(mock.count(), 1);
}

#[test]
fn of_two_equal_harnesses_the_cheaper_in_dollars_wins_though_it_takes_more_tokens() {
    let mock = Mock::start(|call| {
        saying(call, &Script::answer(&call.body["messages"].to_string().replace('"', " ")))
    });
    let project = with_menu(&mock);
    let code = harness(5).replace("max_tokens=16)", "model=self.model)").replace(
        "        level =",
        "        self.model = self.ctx.knob('model', 'large', ['large', 'default'])\n        \
         if self.model == 'default': self.ctx.llm('more')\n        level =",
    );
    project.write("seed/harness.py", code);
    let summary = project.optimize("--iterations 1 --candidates 1");
    assert_eq!(summary["winner"], "candidate-1", "{summary:#}");
}

#[test]
fn an_export_sends_what_the_run_sent_to_every_model() {
    let thinking = json!({"type": "thinking", "thinking": "Hm", "signature": "sealed"});
    let mock = Mock::start(move |call| {
        let used = json!({"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}});
        let usage = json!({"input_tokens": 9, "output_tokens": 9});
        match call.path == MESSAGES && call.is_agent() {
            true => Reply::json(200, json!({"content": [thinking, used], "usage": usage})),
            false => saying(call, "Hello to you"),
        }
    });
    let project = with_menu(&mock).with_env("OPENROUTER_BASE_URL", &mock.url);
    let free = "price = { input = 0, output = 0 }";
    project.configure("calls_per_task = 1", "thinking_tokens = 900\nreasoning_effort = 'high'");
    project.set(
        "models.newer",
        &format!("name = 'openai:newer'\napi = 'responses'\nreasoning_effort = 'low'\n{free}"),
    );
    project.set(
        "models.routed",
        &format!(
            "name = 'openrouter:a/b'\nrouting = {{ only = ['x'] }}\ntemperature = 0.5\n{free}"
        ),
    );
    project.write("seed/posting.py", project.read("seed/harness.py"));
    project.write("seed/harness.py", include_str!("harnesses/every_model.py"));
    for split in ["search.jsonl", "validation.jsonl"] {
        project.keep_lines(split, 2);
    }
    project.optimize("--iterations 0 --no-test --no-cache");
    project.run("export --to shipped").exits(0);
    let sent = |calls: &[Call]| {
        let ours = calls.iter().filter(|call| call.mentions("ITEM 200"));
        Vec::from_iter(ours.map(|call| (call.path.clone(), call.body.clone())))
    };
    let (measured, before) = (sent(&mock.calls()), mock.count());
    project.pipe("python3", "shipped/run.py 'SEARCH-ITEM 200'", "").exits(0);
    let shipped = sent(&mock.calls()[before..]);
    assert_eq!((measured.len(), shipped.len()), (21, 21));
    measured.iter().zip(&shipped).for_each(|(measured, shipped)| assert_eq!(measured, shipped));
}
