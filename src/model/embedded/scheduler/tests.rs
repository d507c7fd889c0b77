//! The scheduler stepped by hand, so that what shares a pass is never a matter
//! of timing.

use super::*;
use crate::model::embedded::fixture::{TinyModel, letters, prompt};

type Pending = oneshot::Receiver<Result<Completion, GenerateError>>;

fn submit(scheduler: &mut Scheduler, prompt: Prompt) -> Pending {
    let (caller, pending) = oneshot::channel();
    scheduler.accept(GenerationJob { prompt, caller });
    pending
}

/// Runs until idle, and returns how many tokens each pass read.
fn drain(scheduler: &mut Scheduler) -> Vec<usize> {
    std::iter::from_fn(|| (!scheduler.is_idle()).then(|| scheduler.step())).collect()
}

fn completion(mut pending: Pending) -> Completion {
    pending.try_recv().unwrap().unwrap()
}

fn alone(model: &TinyModel, prompt: Prompt) -> Completion {
    let mut scheduler = model.scheduler();
    let pending = submit(&mut scheduler, prompt);
    drain(&mut scheduler);
    completion(pending)
}

fn one_token(text: &str) -> Prompt {
    Prompt { max_tokens: 1, ..prompt(text) }
}

#[test]
fn batching_and_reuse_change_no_reply() {
    let model = TinyModel::new();
    // More than can run at once, parting before, at and after a page's end.
    let common = letters(150);
    let prompts: Vec<_> = (0..MAX_RUNNING + 4)
        .map(|index| Prompt {
            max_tokens: 3 + index as u32,
            temperature: [0.0, 1.0][index % 2],
            seed: index as u64,
            ..prompt(&(common[..[150, 0, 63, 64, 65][index % 5]].to_owned() + &letters(index)))
        })
        .collect();
    let expected: Vec<_> = prompts.iter().map(|p| alone(&model, p.clone())).collect();

    let mut scheduler = model.scheduler();
    for passes_between_arrivals in [0, 1] {
        let mut pending = Vec::new();
        for prompt in &prompts {
            pending.push(submit(&mut scheduler, prompt.clone()));
            for _ in 0..passes_between_arrivals {
                scheduler.step();
            }
        }
        drain(&mut scheduler);
        let replies: Vec<_> = pending.into_iter().map(completion).collect();
        assert_eq!(replies, expected);
    }
}

#[test]
fn a_new_prefix_is_read_once_by_requests_that_arrive_together() {
    let mut scheduler = TinyModel::new().scheduler();
    let _pending =
        ["a", "b", "c"].map(|last| submit(&mut scheduler, one_token(&(letters(100) + last))));
    assert_eq!(drain(&mut scheduler), [103, 3 + 3]);
}

#[test]
fn a_repeated_prompt_costs_one_token() {
    let mut scheduler = TinyModel::new().scheduler();
    for expected in [52, 1] {
        let _pending = submit(&mut scheduler, one_token(&letters(50)));
        assert_eq!(drain(&mut scheduler), [expected]);
    }
}

#[test]
fn a_long_prompt_does_not_hold_up_a_reply() {
    let mut scheduler = TinyModel::new().scheduler();
    let _writing = submit(&mut scheduler, prompt("a"));
    scheduler.step();
    let _reading = submit(&mut scheduler, prompt(&letters(150)));
    assert_eq!(scheduler.step(), 1 + PROMPT_TOKENS_PER_PASS);
}

#[test]
fn a_cancelled_request_costs_nothing_more() {
    let mut scheduler = TinyModel::new().scheduler();
    let running = submit(&mut scheduler, prompt("a"));
    scheduler.step();
    let waiting = submit(&mut scheduler, prompt("b"));
    drop((running, waiting));
    assert_eq!(drain(&mut scheduler), [0]);
}

#[test]
fn waiting_for_a_prefix_ends_when_its_reader_is_cancelled() {
    let model = TinyModel::new();
    let mut scheduler = model.scheduler();
    let request = prompt(&letters(150));
    let reader = submit(&mut scheduler, request.clone());
    let follower = submit(&mut scheduler, request.clone());
    scheduler.step();
    drop(reader);
    drain(&mut scheduler);
    assert_eq!(completion(follower), alone(&model, request));
}
