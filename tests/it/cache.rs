//! No call is paid for twice, and the cache changes no ranking.

use serde_json::Value;

use serde_json::json;

use crate::support::*;

fn eval(project: &Project, flags: &str) -> Value {
    project.run(&format!("eval seed --json --price openai:fixed=1,2 {flags}")).exits(0).json()
}

#[test]
fn a_cached_call_is_not_billed_but_counts_toward_the_objectives() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let (first, second) = (eval(&project, ""), eval(&project, ""));
    assert_eq!(mock.count(), 20);
    assert_eq!(
        (&second["spent"]["dollars"], &second["spent"]["cached_calls"]),
        (&0.0.into(), &20.into())
    );
    assert!(first["dollars"].as_f64().unwrap() > 0.0);
    for figure in ["score", "tokens", "dollars"] {
        assert_eq!(first[figure], second[figure]);
    }
}

#[test]
fn whatever_can_change_a_reply_misses() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    eval(&project, "");
    eval(&project, "--no-cache");
    eval(&project, "--fixed-model openai:other");
    project.write("seed/harness.py", harness(2).replace("16", "17"));
    eval(&project, "");
    project.set("model", "reasoning_effort = 'low'");
    eval(&project, "");
    assert_eq!(mock.count(), 100);
}

#[test]
fn repeats_and_samples_stay_distinct_and_are_replayed() {
    let mock = Mock::start(|call| Reply::text(call.number.to_string()));
    let project = toy(&mock);
    let sampler = "class Harness:\n def __init__(s, ctx): s.ctx = ctx\n def solve(s, text): return [s.ctx.llm('pick', temperature=1) for _ in 'abc']";
    project.write("seed/harness.py", sampler);
    let answers = || {
        let results = project
            .lines(&format!("{}/scores.jsonl", eval(&project, "")["results"].as_str().unwrap()));
        results
            .iter()
            .map(|it| (it["id"].to_string(), it["answer"].clone()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    assert_eq!(answers(), answers());
    assert_eq!(mock.count(), 60);
}

#[test]
fn an_error_is_never_cached() {
    let fixed = Gate::default();
    let seen = fixed.clone();
    let mock = Mock::start(move |call| match seen.is_open() {
        true => Script::default().reply(call),
        false => Reply::error(400, "maximum context length exceeded"),
    });
    let project = toy(&mock);
    assert_eq!(eval(&project, "")["failures"], 20);
    fixed.open();
    assert_eq!(eval(&project, "")["failures"], 0);
}

#[test]
fn a_reply_in_flight_is_kept_when_other_calls_stop_the_run() {
    let (fixed, slow) = (Gate::default(), Gate::default());
    let seen = fixed.clone();
    let mock = Mock::start(move |call| {
        if call.mentions("slow") {
            slow.open();
            std::thread::sleep(std::time::Duration::from_secs(1));
        } else if !seen.is_open() {
            slow.pass();
            std::thread::sleep(std::time::Duration::from_millis(200));
            return Reply::error(401, "bad key");
        }
        Reply::text("fine")
    });
    let project = toy(&mock);
    project.write("search.jsonl", r#"{"input": "one", "expected": "fine"}"#);
    project.write(
        "seed/harness.py",
        "from concurrent.futures import ThreadPoolExecutor
class Harness:
    def __init__(self, ctx): self.ctx = ctx
    def solve(self, text): return list(ThreadPoolExecutor(3).map(self.ctx.llm, ['slow', 'a', 'b']))[0]",
    );
    assert_ne!(project.run("eval seed").status, Some(0));
    fixed.open();
    assert_eq!(eval(&project, "")["score"], 1.0);
    assert_eq!(mock.calls().iter().filter(|call| call.mentions("slow")).count(), 1);
}

#[test]
fn a_cached_reply_costs_what_it_would_now() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let dollars = |price| {
        project.run(&format!("eval seed --json --price fixed={price}")).exits(0).json()["dollars"]
            .as_f64()
    };
    let (first, second) = (dollars("1000,1000").unwrap(), dollars("2000,2000").unwrap());
    assert_eq!((mock.count(), second), (20, 2.0 * first));
}

#[test]
fn a_billed_refusal_is_paid_for_once() {
    let mock = Mock::start(|_| Reply::Said(json!({"content": ""}), "content_filter"));
    let project = toy(&mock);
    for _ in 0..2 {
        project.run("eval seed").exits(0).prints("In 20 task runs the provider refused a request");
    }
    assert_eq!(mock.count(), 20);
}

#[test]
fn replies_from_another_model_are_never_mixed_in() {
    let upgraded = Gate::default();
    let is_new = upgraded.clone();
    let mock = Mock::start(move |call| {
        let (model, said) = if is_new.is_open() {
            ("new", Script::answer(call.last()))
        } else {
            ("old", "no".into())
        };
        Reply::json(200, json!({"model": model, "choices": [{"message": {"content": said}}]}))
    });
    let project = toy(&mock);
    project.optimize("--iterations 0 --no-test");
    upgraded.open();
    project
        .run("test")
        .exits(1)
        .says("is now answered by new, and the scores so far come from old");
    assert_eq!(project.run("eval seed --json").exits(0).json()["score"], 0.2);
}

#[test]
fn an_alias_is_followed_before_its_stored_replies_are_used() {
    let moved = Gate::default();
    let has_moved = moved.clone();
    let mock = Mock::start(move |call| {
        let (model, content) = match has_moved.is_open() {
            true => ("fixed-2", "wrong".to_owned()),
            false => ("fixed-1", Script::answer(call.last())),
        };
        let choice = serde_json::json!({"message": {"content": content}, "finish_reason": "stop"});
        Reply::json(200, serde_json::json!({"model": model, "choices": [choice]}))
    });
    let project = toy(&mock);
    let score = || project.run("eval seed --json").exits(0).json()["score"].take();
    assert_eq!([score(), score()], [0.2, 0.2]);
    assert_eq!(mock.count(), 21);
    moved.open();
    assert_eq!(score(), 0.0);
}
