//! Language models, and what calling them costs.
//!
//! A request is *built*, by us, in one form for every provider; or it is *proxied*, and passes as an
//! app's own SDK wrote it. Either is given `room` for its reply, and then `send` has it wait its turn
//! (`throttle`), reserve its cost (`ledger`), go over the `wire`, and `retry` what may pass. A
//! harness's calls go through the [`ReplyCache`] first.

mod cache;
pub mod catalog;
mod config;
mod connection;
#[cfg(feature = "embedded")]
mod embedded;
mod endpoint;
mod gateway;
#[cfg_attr(not(feature = "embedded"), path = "not_embedded.rs")]
mod in_process;
mod json_reply;
mod ledger;
mod message;
mod names;
mod pricing;
mod provider;
mod proxied;
mod proxy;
mod quirks;
mod refusals;
mod request;
mod retry;
mod room;
mod send;
mod served;
mod spec;
mod thinking;
mod throttle;
mod wire;

pub use self::cache::{CallOrigin, ReplyCache};
pub use self::config::ModelConfig;
pub use self::connection::ModelConnection;
pub use self::endpoint::Endpoint;
pub use self::gateway::{CallError, CostMeter, Model};
pub use self::json_reply::last_object;
pub use self::ledger::{BudgetReserve, Ledger, SpendingCaps};
pub use self::message::{
    AssistantTurn, BYTES_PER_TOKEN, ContentPart, FinishReason, MeasuredPrompt, Message, Reply,
    Request, StreamDelta, ToolCall, ToolSpec, UserContent,
};
pub use self::names::{EXAMPLE_AGENT, KEYLESS_EMBEDDER, KEYLESS_MODEL};
pub use self::provider::Provider;
pub use self::proxied::ProxiedRequest;
pub use self::proxy::{IssuedNames, allow_list};
pub use self::request::ModelRequest;
pub use self::room::THINKING_TOKENS;
pub use self::served::ServedModels;
pub use self::spec::ModelSpec;
pub use self::thinking::{THINKING_MARKS, without_thinking};
