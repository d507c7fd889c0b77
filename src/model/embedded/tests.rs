//! The engine as its callers see it.

use futures::FutureExt;
use serde_json::json;

use super::fixture::{ALPHABET, TEMPLATE, TinyModel, WINDOW, letters, prompt};
use super::*;

/// Samples hot, so that letters rarely repeat.
fn varied() -> Prompt {
    Prompt { temperature: 10.0, ..prompt("hello") }
}

async fn reply(model: &TinyModel, prompt: Prompt) -> Completion {
    let engine = model.engine().await.unwrap();
    engine.generate(prompt).await.unwrap()
}

async fn complaint(model: &TinyModel) -> String {
    match model.engine().await {
        Err(Error::Input(message)) => message,
        other => panic!("expected an input error, got {other:?}"),
    }
}

#[tokio::test]
async fn a_reply_ends_before_the_first_stop_string() {
    let model = TinyModel::new();
    let full = reply(&model, varied()).await.text;
    // Both span tokens, and the same token completes them.
    let stop = vec![String::new(), full[5..7].into(), full[4..7].into()];
    assert_eq!(
        reply(&model, Prompt { stop, ..varied() }).await,
        Completion { text: full[..4].into(), input_tokens: 7, output_tokens: 7, cut_short: false }
    );
}

#[tokio::test]
async fn either_file_can_name_the_end_token() {
    let full = reply(&TinyModel::new(), varied()).await.text;
    let end = &full[3..4];
    let (before, _) = full.split_once(end).unwrap();
    for model in [
        TinyModel::new().with("config.json", "eos_token_id", json!([ALPHABET.find(end)])),
        TinyModel::new().with("tokenizer_config.json", "eos_token", json!(end)),
    ] {
        let completion = reply(&model, varied()).await;
        assert_eq!((&*completion.text, completion.cut_short), (before, false));
    }
}

#[tokio::test]
async fn max_tokens_and_the_window_cut_a_reply_short() {
    let model = TinyModel::new();
    for (length, max_tokens, expected) in [(5, 0, 0), (5, 4, 4), (WINDOW - 3, u32::MAX, 1)] {
        let request = Prompt { max_tokens, ..prompt(&letters(length)) };
        let completion = reply(&model, request).await;
        assert_eq!(completion.output_tokens, expected);
        assert!(completion.cut_short);
    }
}

#[tokio::test]
async fn a_prompt_that_fills_the_window_is_refused() {
    let engine = TinyModel::new().engine().await.unwrap();
    assert_eq!(
        engine.generate(prompt(&letters(WINDOW - 2))).await,
        Err(GenerateError::TooLong { tokens: WINDOW, window: WINDOW })
    );
}

#[tokio::test]
async fn the_seed_matters_only_when_sampling() {
    let model = TinyModel::new();
    let seeded = |prompt| reply(&model, Prompt { seed: 1, ..prompt });
    assert_eq!(seeded(varied()).await, seeded(varied()).await);
    assert_ne!(seeded(varied()).await, reply(&model, varied()).await);
    assert_eq!(seeded(prompt("a")).await, reply(&model, prompt("a")).await);
}

#[tokio::test]
async fn a_dropped_call_leaves_the_engine_working() {
    let model = TinyModel::new();
    let engine = model.engine().await.unwrap();
    engine.generate(prompt(&letters(150))).now_or_never();
    let after = engine.generate(varied()).await;
    assert_eq!(after, Ok(reply(&model, varied()).await));
}

#[tokio::test]
async fn a_template_may_be_a_file_of_its_own() {
    let model = TinyModel::new().with("tokenizer_config.json", "chat_template", json!(null));
    assert!(complaint(&model).await.contains("no chat_template.jinja"));
    std::fs::write(model.path("chat_template.jinja"), TEMPLATE).unwrap();
    assert_eq!(reply(&model, varied()).await.input_tokens, 7);
}

#[tokio::test]
async fn a_template_that_objects_is_heard() {
    let template = json!("{{ raise_exception('roles must alternate') }}");
    let model = TinyModel::new().with("tokenizer_config.json", "chat_template", template);
    let engine = model.engine().await.unwrap();
    let refusal = engine.generate(varied()).await.unwrap_err();
    assert!(refusal.to_string().contains("roles must alternate"));
}

#[tokio::test]
async fn a_model_that_would_write_nonsense_is_refused() {
    for (key, value, expected) in [
        ("model_type", json!("gpt2"), "the architecture \"gpt2\""),
        ("rope_scaling", json!({ "type": "linear" }), "scaled rotary"),
        ("attention_bias", json!(true), "biases"),
        ("num_key_value_heads", json!(3), "3 key heads"),
        ("num_attention_heads", json!(0), "nonzero"),
        ("vocab_size", json!(5), "more tokens than the model"),
        ("intermediate_size", json!(21), "shape mismatch"),
    ] {
        let message = complaint(&TinyModel::new().with("config.json", key, value)).await;
        assert!(message.contains(expected), "{message}");
        assert!(message.contains(KNOWN_GOOD), "{message}");
    }
}
