//! Improves the code around a fixed language model.
#![allow(dead_code, unused_imports)]
mod agent;
mod history;
mod brake;
mod domain;
mod env;
mod error;
mod evaluate;
mod hash;
mod model;
mod sandbox;
mod stats;
mod store;
mod template;
mod text;
