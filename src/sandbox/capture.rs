//! Keeps the two ends of a stream of any length, in bounded memory.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Clones share one buffer, so a task can fill it while its owner waits.
#[derive(Clone)]
pub struct OutputCapture(Arc<Mutex<HeadAndTail>>);

#[derive(Default)]
struct HeadAndTail {
    head: Vec<u8>,
    head_cap: usize,
    tail: VecDeque<u8>,
    tail_cap: usize,
    left_out: usize,
}

impl OutputCapture {
    /// Keeps the first `head_cap` bytes and the last `tail_cap`.
    pub fn new(head_cap: usize, tail_cap: usize) -> Self {
        Self(Arc::new(Mutex::new(HeadAndTail { head_cap, tail_cap, ..HeadAndTail::default() })))
    }

    pub fn push(&self, bytes: &[u8]) {
        let mut ends = self.0.lock();
        let room = ends.head_cap - ends.head.len();
        let (head, tail) = bytes.split_at(room.min(bytes.len()));
        ends.head.extend(head);
        ends.tail.extend(tail);
        let excess = ends.tail.len().saturating_sub(ends.tail_cap);
        ends.tail.drain(..excess);
        ends.left_out += excess;
    }

    /// Reads `stream` until it ends or breaks.
    pub async fn fill(self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 16 * 1024];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    /// What was kept, with a line in place of what was not.
    pub fn text(&self) -> String {
        let ends = self.0.lock();
        let mut bytes = ends.head.clone();
        if ends.left_out > 0 {
            if !bytes.is_empty() {
                bytes.push(b'\n');
            }
            bytes.extend(format!("[... {} bytes left out ...]\n", ends.left_out).bytes());
        }
        bytes.extend(&ends.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(head: usize, tail: usize, chunks: &[&str]) -> String {
        let capture = OutputCapture::new(head, tail);
        for chunk in chunks {
            capture.push(chunk.as_bytes());
        }
        capture.text()
    }

    #[test]
    fn a_character_across_the_two_halves_survives() {
        assert_eq!(kept(2, 2, &["aéb"]), "aéb");
    }

    #[test]
    fn the_middle_is_counted_however_the_stream_was_chunked() {
        let expected = "ab\n[... 3 bytes left out ...]\nfgh";
        assert_eq!(kept(2, 3, &["abcdefgh"]), expected);
        assert_eq!(kept(2, 3, &["a", "bcd", "", "efg", "h"]), expected);
    }

    #[test]
    fn a_tail_alone_opens_with_the_count() {
        assert_eq!(kept(0, 2, &["abcd"]), "[... 2 bytes left out ...]\ncd");
    }
}
