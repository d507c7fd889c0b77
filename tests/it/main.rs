//! Drives the real binary in scratch folders, against scripted models.

// Helpers outside `#[test]` functions may panic too: that is how a test fails.
#![allow(clippy::unwrap_used)]

mod support;

mod agents;
mod answer;
mod answer_tools;
mod app;
mod app_setup;
mod apply;
mod architecture;
mod attachments;
mod bad_input;
mod budget;
mod cache;
mod calibrate;
mod ci;
mod coding_agents;
mod commands;
mod compare;
mod conversations;
mod cuts;
mod environments;
mod evaluators;
mod existing_code;
mod experiments;
mod export;
mod formats;
mod from_git;
mod gateway;
mod harbor;
mod history;
mod imported;
mod init;
mod integrity;
mod jobs;
mod kubernetes;
mod leaks;
mod logs;
mod manual;
mod menu;
mod neighbours;
mod operator;
mod outside_agents;
mod outside_proposer;
mod proposing;
mod providers;
mod race;
mod reading;
mod reference;
mod report;
mod resume;
mod review;
mod sandboxes;
mod scorers;
mod sdks;
mod search;
mod services;
mod survey;
mod task_files;
mod thinking;
mod translation;
mod unit_tests;
