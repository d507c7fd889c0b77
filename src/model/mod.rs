//! Language models, and what calling them costs.
//!
//! Every call goes through [`Model::call`], which waits its turn (`throttle`),
//! reserves its cost (`ledger`), and retries what may pass (`retry`). A
//! harness's calls go through the [`ReplyCache`] first.

mod cache;
pub mod catalog;
#[cfg(feature = "embedded")]
mod embedded;
mod gateway;
mod in_process;
mod json_reply;
mod ledger;
mod message;
mod pricing;
mod retry;
mod served;
mod spec;
mod thinking;
mod throttle;
mod wire;

pub use self::cache::{CallOrigin, ReplyCache};
pub use self::gateway::{CallError, CostMeter, Model, ModelConnection};
pub use self::json_reply::last_object;
pub use self::ledger::{BudgetReserve, Ledger, SpendingCaps};
pub use self::message::{
    AssistantTurn, BYTES_PER_TOKEN, FinishReason, MeasuredPrompt, Message, Reply, Request,
    StreamDelta, ToolCall, ToolSpec,
};
pub use self::spec::{Endpoint, ModelConfig, ModelSpec, Provider};
pub use self::thinking::{THINKING_MARKS, without_thinking};

/// It runs in the process, so it works on a machine with no key.
pub const KEYLESS_MODEL: &str = "embedded:HuggingFaceTB/SmolLM2-360M-Instruct";
