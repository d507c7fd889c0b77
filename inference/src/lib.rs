//! The arithmetic of `metaharness`'s embedded models. It reads no file and starts no thread.
//!
//! [`Llama`] is a language model. It reads [`TokenChunk`]s, of many sequences at once, each into
//! its [`KvCache`], and then predicts their next tokens. [`Bert`] turns a text into a vector.
//!
//! This is a crate so that it alone is optimised in full. Cargo sets that by crate, and the rest
//! of the program builds far sooner without.

mod attention;
mod bert;
mod cache;
mod config;
mod linear;
mod llama;
mod math;
mod weights;

pub use bert::Bert;
pub use cache::{KvCache, STRIP};
pub use config::{AttentionHeads, BertConfig, LlamaConfig};
pub use llama::{Llama, TokenChunk};
