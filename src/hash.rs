//! Content hashes. Runs and caches store them, so they never change.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// SHA-256 of some bytes, in hex.
pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// SHA-256 of a JSON value, whatever the order of its keys.
pub fn of_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    of_bytes(sorted.to_string())
}

/// A number that depends on `text` alone, spread evenly over all of `u64`.
pub fn to_number(text: &str) -> u64 {
    let digest = Sha256::digest(text);
    digest.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}
