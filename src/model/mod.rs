//! Language models, and what calling them costs.
//!
//! Every call goes through [`Model::call`], which waits its turn (`throttle`),
//! reserves its cost (`ledger`), and retries what may pass (`retry`). A
//! harness's calls go through the [`Cache`] first.

mod cache;
pub mod catalog;
#[cfg(feature = "embedded")]
mod embedded;
mod gateway;
mod in_process;
mod ledger;
mod message;
mod retry;
mod served;
mod spec;
mod tariff;
mod thinking;
mod throttle;
mod verdict;
mod wire;

pub use cache::{Cache, Origin};
pub use gateway::{CallError, Connection, Meter, Model};
pub use ledger::{Caps, Hold, Ledger};
pub use message::{
    BYTES_PER_TOKEN, Finish, Measured, Message, Piece, Reply, Request, ToolCall, ToolSpec, Turn,
};
pub use spec::{Endpoint, ModelConfig, Provider, Spec};
pub use thinking::{THINKING_MARKS, without_thinking};
pub use verdict::last_object;

/// It runs in the process, so it works on a machine with no key.
pub const KEYLESS_MODEL: &str = "embedded:HuggingFaceTB/SmolLM2-360M-Instruct";
