//! Which addresses an agent may open.
//!
//! A page can tell a model to put a file's contents into an address and fetch it. So an address
//! must come from someone else: the user, a search result, or a page that was read.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::json;
use url::{Position, Url};

use super::bash::Confirm;
use super::tool::ToolError;
use crate::agent::browser::PageStep;
use crate::agent::transcript::TranscriptEntry;
use crate::error::Result;
use crate::model::Message;

/// What happens to an address that only the model has given.
#[derive(Default, Clone, Copy)]
pub enum UnknownAddresses<'a> {
    #[default]
    Refuse,
    Ask(Confirm<'a>),
    /// Its commands have the network anyway.
    Allow,
}

#[derive(Clone, Copy)]
pub(super) struct GivenAddresses<'a> {
    pub rule: UnknownAddresses<'a>,
    pub so_far: &'a [TranscriptEntry],
}

impl GivenAddresses<'_> {
    /// It `is_own` if the user has allowed its host.
    pub async fn admit(self, url: &Url, is_own: bool) -> Result<(), ToolError> {
        let is_plain = url[Position::AfterPath..].is_empty()
            && url.username().is_empty()
            && url.password().is_none();
        if is_plain && is_own || self.was_given(url) {
            return Ok(());
        }
        let question = format!(
            "Open this address? Neither you nor a page gave it, and it could carry data out.\n{url}"
        );
        let unasked = "neither the user, a search result nor a page that you read gave it";
        self.confirm(question, unasked).await.map_err(|why| {
            ToolError::new(format!(
                "that address was not opened: {why}. Search for the page, or go on without it."
            ))
        })
    }

    /// What is typed into a stranger's page leaves the machine as an address does.
    pub async fn admit_typing(self, step: &PageStep) -> Result<(), ToolError> {
        let question = format!("Type into this page? It could carry data out.\n{}", json!(step));
        self.confirm(question, "the page is not the user's own")
            .await
            .map_err(|why| ToolError::new(format!("nothing was typed: {why}. Go on without it.")))
    }

    /// The error says why not: `unasked` where there is no one to ask.
    async fn confirm(self, question: String, unasked: &'static str) -> Result<(), &'static str> {
        match self.rule {
            UnknownAddresses::Allow => Ok(()),
            UnknownAddresses::Ask(ask) if ask(question).await == Ok(true) => Ok(()),
            UnknownAddresses::Ask(_) => Err("the user declined it"),
            UnknownAddresses::Refuse => Err(unasked),
        }
    }

    fn was_given(self, url: &Url) -> bool {
        // People leave out the scheme, and Markdown escapes what it must.
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().replace('\\', "");
        let wanted = plain(url[Position::BeforeUsername..].trim_end_matches('/'));
        self.others_words().any(|text| plain(text).contains(&wanted))
    }

    /// Not what the model wrote, nor its files, which it may have written.
    fn others_words(&self) -> impl Iterator<Item = &str> {
        let mut web_calls = HashSet::new();
        self.so_far.iter().flat_map(move |entry| match entry {
            TranscriptEntry::Prompt { content } | TranscriptEntry::Note { content } => {
                vec![content.as_str()]
            }
            TranscriptEntry::Reply { reply, .. } => {
                let calls = reply.turn.tool_calls.iter();
                let is_web = |name: &str| super::WebTools::has(name);
                // An id that two tools share could pass one's result off as the other's.
                let others: HashSet<_> =
                    calls.clone().filter(|call| !is_web(&call.name)).map(|call| &call.id).collect();
                web_calls = calls.map(|call| &call.id).filter(|id| !others.contains(id)).collect();
                Vec::new()
            }
            TranscriptEntry::Results { results } => {
                let pages = results.iter().filter_map(|message| match message {
                    Message::Tool { call_id, content, is_error: false }
                        if web_calls.contains(call_id) =>
                    {
                        Some(content.as_str())
                    }
                    _ => None,
                });
                pages.collect()
            }
            _ => Vec::new(),
        })
    }
}
