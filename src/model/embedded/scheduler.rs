//! The worker's loop, which chooses the tokens of each pass through the model.
//!
//! A pass streams all of the weights from memory, whether for one token or for
//! hundreds. So each takes the next token of every reply, and fills up with
//! prompts that are still being read. Requests join and leave between passes.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, TryRecvError};

use metaharness_inference::{KvCache, Llama, TokenChunk};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

use super::chat::ChatTokenizer;
use super::prefixes::{PrefixCache, shared_length};
use super::reply::PartialReply;
use super::{Completion, GenerateError, Prompt};
use crate::error::{ErrorContext, Result};

/// Larger passes are no faster, and keep replies and cancellations waiting.
const PROMPT_TOKENS_PER_PASS: usize = 128;
/// More at once would only make each of them slower.
const MAX_RUNNING: usize = 16;
/// Keeps a crowd of long requests from exhausting memory with their caches.
const MAX_RUNNING_TOKENS: usize = 32_768;
/// Holds the prompts of a few batches, and leaves a laptop room to work.
const PREFIX_BYTES: usize = 384 << 20;
/// Fewer shared tokens than this are quicker to read twice than to wait for.
const WORTH_WAITING_FOR: usize = 16;

/// Closed once the caller has dropped its future.
type Caller = oneshot::Sender<Result<Completion, GenerateError>>;

/// A prompt, and who waits for its reply.
pub struct GenerationJob {
    pub prompt: Prompt,
    pub caller: Caller,
}

struct WaitingJob {
    reply: PartialReply,
    caller: Caller,
}

struct RunningJob {
    reply: PartialReply,
    caller: Caller,
    cache: KvCache,
}

impl RunningJob {
    fn is_reading_prompt(&self) -> bool {
        self.cache.tokens().len() < self.reply.prompt().len()
    }

    /// Whether the model has read every token, and so can write another.
    fn has_caught_up(&self) -> bool {
        self.cache.tokens().len() == self.reply.tokens().len()
    }
}

pub struct Scheduler {
    model: Llama,
    chat: ChatTokenizer,
    /// Entered once a pass. From outside a pool, each of a pass's hundreds of
    /// parallel loops would put this thread to sleep and wake it again.
    pool: ThreadPool,
    prefixes: PrefixCache,
    waiting: VecDeque<WaitingJob>,
    running: Vec<RunningJob>,
}

impl Scheduler {
    pub fn new(model: Llama, chat: ChatTokenizer) -> Result<Scheduler> {
        let pool = ThreadPoolBuilder::new()
            .thread_name(|index| format!("embedded-{index}"))
            .build()
            .or_fault("cannot start the embedded model's threads")?;
        Ok(Scheduler {
            model,
            chat,
            pool,
            prefixes: PrefixCache::new(PREFIX_BYTES),
            waiting: VecDeque::new(),
            running: Vec::new(),
        })
    }

    /// Serves jobs until the queue closes.
    pub fn serve(mut self, queue: &Receiver<GenerationJob>) {
        loop {
            let next = if self.is_idle() {
                queue.recv().map_err(TryRecvError::from)
            } else {
                queue.try_recv()
            };
            match next {
                Ok(job) => self.accept(job),
                Err(TryRecvError::Empty) => _ = self.step(),
                Err(TryRecvError::Disconnected) => return,
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    /// Queues a job, or refuses it at once.
    fn accept(&mut self, GenerationJob { prompt, caller }: GenerationJob) {
        match PartialReply::begin(prompt, &self.chat, self.model.config().window) {
            Ok(reply) => self.waiting.push_back(WaitingJob { reply, caller }),
            Err(refusal) => _ = caller.send(Err(refusal)),
        }
    }

    /// Makes one pass, and returns how many tokens it read.
    fn step(&mut self) -> usize {
        self.waiting.retain(|job| !job.caller.is_closed());
        self.running.retain(|job| !job.caller.is_closed());
        self.admit();

        let mut chunks = plan(&mut self.running);
        let tokens = chunks.iter().map(|chunk| chunk.tokens.len()).sum();
        let states = self.pool.install(|| self.model.read(&mut chunks));
        let states: Vec<_> = states
            .into_iter()
            .zip(&self.running)
            .filter_map(|(state, job)| job.has_caught_up().then_some(state))
            .collect();
        let logits = self.pool.install(|| self.model.predict(&states));

        let writers: Vec<_> = (self.running).extract_if(.., |job| job.has_caught_up()).collect();
        for (job, logits) in writers.into_iter().zip(logits) {
            self.write(job, &logits);
        }
        tokens
    }

    /// Starts waiting jobs in order of arrival, while there is room.
    fn admit(&mut self) {
        let mut deferred = Vec::new();
        while let Some(job) = self.pop_if_room() {
            // The last token is always read, since its state is not cached.
            let prompt = job.reply.prompt();
            let reusable = &prompt[..prompt.len() - 1];
            let cache = (self.prefixes.longest(reusable))
                .unwrap_or_else(|| KvCache::new(self.model.config()));
            if self.being_read(reusable) >= cache.tokens().len() + WORTH_WAITING_FOR {
                deferred.push(job);
            } else {
                let WaitingJob { reply, caller } = job;
                self.running.push(RunningJob { reply, caller, cache });
            }
        }
        for job in deferred.into_iter().rev() {
            self.waiting.push_front(job);
        }
    }

    fn pop_if_room(&mut self) -> Option<WaitingJob> {
        let reserved: usize = self.running.iter().map(|job| job.reply.max_length()).sum();
        self.waiting.pop_front_if(|job| {
            let fits = reserved + job.reply.max_length() <= MAX_RUNNING_TOKENS;
            self.running.is_empty() || (fits && self.running.len() < MAX_RUNNING)
        })
    }

    /// How much of `tokens` will be cached once the running prompts are read.
    fn being_read(&self, tokens: &[u32]) -> usize {
        self.running
            .iter()
            .filter(|job| job.is_reading_prompt())
            .map(|job| shared_length(job.reply.prompt(), tokens))
            .max()
            .unwrap_or(0)
    }

    /// Adds a token to a job's reply, then answers it or puts it back.
    fn write(&mut self, mut job: RunningJob, logits: &[f32]) {
        if job.reply.tokens() == job.reply.prompt() {
            self.prefixes.keep(job.cache.clone());
        }
        match job.reply.write(logits, &self.chat).transpose() {
            None => self.running.push(job),
            // If the caller has just left, nobody needs to hear.
            Some(outcome) => _ = job.caller.send(outcome.map_err(GenerateError::from)),
        }
    }
}

/// Shares a pass out. A job gets a chunk unless the pass is full of prompts,
/// and those that get none are moved last, so that chunks and jobs line up.
fn plan(running: &mut [RunningJob]) -> Vec<TokenChunk<'_>> {
    // Stable, so that prompts are read in order of arrival.
    running.sort_by_key(RunningJob::is_reading_prompt);
    let mut room = PROMPT_TOKENS_PER_PASS;
    running
        .iter_mut()
        .map_while(|job| {
            let mut tokens = &job.reply.tokens()[job.cache.tokens().len()..];
            if job.is_reading_prompt() {
                tokens = &tokens[..tokens.len().min(room)];
                room -= tokens.len();
            }
            let cache = &mut job.cache;
            (!tokens.is_empty()).then_some(TokenChunk { tokens, cache })
        })
        .collect()
}
