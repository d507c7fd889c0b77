//! Drives the real binary in scratch folders, against scripted models.

// Helpers outside `#[test]` functions may panic too: that is how a test fails.
#![allow(clippy::unwrap_used)]

mod support;

mod agents;
mod bad_input;
mod budget;
mod cache;
mod commands;
mod evaluators;
mod history;
mod operator;
mod outside_proposer;
mod providers;
mod reading;
mod report;
mod resume;
mod sandboxes;
mod search;
