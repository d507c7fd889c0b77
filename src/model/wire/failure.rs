//! Sorts a provider's errors by what can be done about them.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::BilledUsage;
use crate::error::with_causes;
use crate::model::message::{AssistantTurn, FinishReason, HttpReply, Reply, TokenCounts};
use crate::model::quirks::Quirk;
use crate::text::{self, regex};

const MAX_MESSAGE_LEN: usize = 400;

/// Codes and phrases that decide the kind whatever the status, first match first.
const SIGNS: [(ProviderErrorKind, &[&str]); 6] = [
    (ProviderErrorKind::RateLimited, &["openrouter_in_flight_budget"]),
    (
        ProviderErrorKind::Final,
        &[
            "insufficient_quota",
            "enforced_spend_limit_reached",
            "payment_required",
            "credit balance",
        ],
    ),
    // One request is over the limit for a whole minute, so waiting cannot help.
    (ProviderErrorKind::TooLong, &["request too large"]),
    (ProviderErrorKind::RateLimited, &["rate_limit"]),
    (
        ProviderErrorKind::TooLong,
        &[
            "context_length_exceeded",
            "exceed_context_size",
            "maximum context length",
            "prompt is too long",
            "longer than the context length",
            "exceeds the context",
            "request_too_large",
            "exceeds the maximum number of tokens",
            "longer than the maximum model length",
        ],
    ),
    (
        ProviderErrorKind::Refused,
        &["content_policy", "content_filter", "moderation", "invalid_prompt"],
    ),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderErrorKind {
    /// Likely to work next time.
    Transient,
    RateLimited,
    /// A success with nothing in it.
    Empty,
    TooLong,
    /// The provider's policy forbids this request.
    Refused,
    /// A bad request, by the provider's account.
    Rejected,
    /// No call will work until the user acts.
    Final,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FailureBilling {
    Nothing,
    /// The model may have done the work.
    Unknown,
    Billed(Box<BilledUsage>),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub kind: ProviderErrorKind,
    pub message: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    pub charge: FailureBilling,
    /// What it showed of the model.
    pub lesson: Option<Quirk>,
    /// For a proxied request.
    pub http: Option<Box<HttpReply>>,
}

impl ProviderError {
    pub fn new(kind: ProviderErrorKind, message: impl AsRef<str>) -> Self {
        let message = text::headline(message.as_ref(), MAX_MESSAGE_LEN);
        Self {
            kind,
            message,
            status: None,
            retry_after: None,
            charge: FailureBilling::Nothing,
            lesson: None,
            http: None,
        }
    }

    pub fn cut(message: impl AsRef<str>) -> Self {
        Self { charge: FailureBilling::Unknown, ..Self::new(ProviderErrorKind::Transient, message) }
    }

    pub fn empty() -> Self {
        Self {
            kind: ProviderErrorKind::Empty,
            ..Self::cut("the reply is empty (its content is null)")
        }
    }

    pub fn unreadable(body: &str) -> Self {
        let message = format!("the reply is not JSON: {body}");
        // A login page, or a proxy's notice, never came from a model.
        match body.trim_start().starts_with(|c| c != '{') {
            true => Self::new(ProviderErrorKind::Transient, message),
            false => Self::cut(message),
        }
    }

    /// For a failure that came inside a 200, whose work may have been billed.
    pub fn billed(self, bill: Option<BilledUsage>) -> Self {
        Self {
            charge: bill.map_or(self.charge, |bill| FailureBilling::Billed(bill.into())),
            ..self
        }
    }

    /// As the reply that a billed refusal counts as.
    pub fn into_refusal(self, tokens: TokenCounts) -> Reply {
        let turn = AssistantTurn { content: self.message, ..AssistantTurn::default() };
        Reply { http: self.http, ..Reply::new(turn, FinishReason::Refused, tokens) }
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        match error.is_connect() {
            true => Self::new(ProviderErrorKind::Transient, with_causes(&error)),
            false => Self::cut(with_causes(&error)),
        }
    }

    pub fn of_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        // Gemini sends a list of one.
        let parsed = parsed.get(0).unwrap_or(&parsed);
        let error = parsed.get("error").unwrap_or(parsed);
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let kind = match (kind(Some(status.as_u16()), error), header("x-should-retry")) {
            (ProviderErrorKind::Transient | ProviderErrorKind::RateLimited, Some("false")) => {
                ProviderErrorKind::Final
            }
            (ProviderErrorKind::Rejected | ProviderErrorKind::Final, Some("true")) => {
                ProviderErrorKind::Transient
            }
            (kind, _) => kind,
        };
        // A proxy that gave up waiting leaves the model at work.
        let is_timeout = matches!(status.as_u16(), 408 | 504 | 524);
        Self {
            charge: if is_timeout { FailureBilling::Unknown } else { FailureBilling::Nothing },
            status: Some(status.as_u16()),
            retry_after: retry_after(header("retry-after-ms"), header("retry-after")),
            ..Self::new(kind, format!("HTTP {}: {}", status.as_u16(), describe(error)))
        }
    }

    /// An error object inside a 200. `began` says whether any reply came before it.
    pub fn of_body(error: &Value, began: bool) -> Self {
        let code = &error["code"];
        let status = code
            .as_u64()
            .or_else(|| code.as_str()?.parse().ok())
            .and_then(|code| code.try_into().ok());
        let charge = if began { FailureBilling::Unknown } else { FailureBilling::Nothing };
        Self { status, charge, ..Self::new(kind(status, error), describe(error)) }
    }
}

/// Only the provider's own verdict on this request may count against a harness. Whatever comes from
/// a server in trouble, or from a proxy before it, is passing.
fn kind(status: Option<u16>, error: &Value) -> ProviderErrorKind {
    let mut said = error.clone();
    // It quotes the prompt, which may hold any words.
    said.pointer_mut("/metadata/flagged_input").map(Value::take);
    let said = said.to_string().to_lowercase();
    let is_page = error.as_str().is_some_and(|body| !body.trim_start().starts_with(|c| c != '<'));
    let is_trouble = regex!(
        r"temporar|unavailable|overloaded|timed? ?out|try again|connect(?:ion)? (?:error|re[sf])|internal (?:server )?error|bad gateway"
    );
    let is_passing = is_page || is_trouble.is_match(&said);
    let is_server_error = status.is_some_and(|status| status >= 500);
    let is_heeded = |kind| match kind {
        ProviderErrorKind::Refused => !is_passing && !is_server_error,
        _ => !is_page,
    };
    let has_sign = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if let Some(&(kind, _)) = SIGNS.iter().find(|(kind, signs)| is_heeded(*kind) && has_sign(signs))
    {
        return kind;
    }
    match status {
        _ if error["availability"]["retryable"] == false => ProviderErrorKind::Final,
        // llama.cpp says this with a 500.
        _ if said.contains("input is not supported") => ProviderErrorKind::Rejected,
        Some(429) => ProviderErrorKind::RateLimited,
        Some(413) => ProviderErrorKind::TooLong,
        Some(400 | 403 | 422) if is_passing => ProviderErrorKind::Transient,
        Some(400 | 403 | 422) => ProviderErrorKind::Rejected,
        Some(408 | 409) => ProviderErrorKind::Transient,
        Some(300..500) => ProviderErrorKind::Final,
        _ => ProviderErrorKind::Transient,
    }
}

/// OpenRouter keeps the upstream host's own words in `metadata.raw`.
fn describe(error: &Value) -> String {
    let message = text::of_value(error.get("message").unwrap_or(error));
    let details =
        [&error["param"], &error["metadata"]["raw"]].into_iter().filter_map(Value::as_str);
    details.fold(message.into_owned(), |message, detail| format!("{message} ({detail})"))
}

fn retry_after(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let until = |date| {
        let then = DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(then.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
    };
    let seconds = match milliseconds.and_then(|number| number.parse::<f64>().ok()) {
        Some(milliseconds) => milliseconds / 1e3,
        None => seconds_or_date.and_then(|wait| wait.parse().ok().or_else(|| until(wait)))?,
    };
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_body_outranks_the_status() {
        let cases = [
            (429, json!({"code": "insufficient_quota"}), ProviderErrorKind::Final),
            (
                429,
                json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
                ProviderErrorKind::Final,
            ),
            (
                402,
                json!({"metadata": {"limit_source": "openrouter_in_flight_budget"}}),
                ProviderErrorKind::RateLimited,
            ),
            (
                429,
                json!({"code": "rate_limit_exceeded", "message": "Request too large for this model"}),
                ProviderErrorKind::TooLong,
            ),
            (402, json!({}), ProviderErrorKind::Final),
            (400, json!({"type": "exceed_context_size_error"}), ProviderErrorKind::TooLong),
            (503, json!({"availability": {"retryable": false}}), ProviderErrorKind::Final),
            (503, json!({"message": "moderation failed"}), ProviderErrorKind::Transient),
            (403, json!("<html>Attention Required!</html>"), ProviderErrorKind::Transient),
            (
                400,
                json!({"metadata": {"raw": "upstream connect error"}}),
                ProviderErrorKind::Transient,
            ),
            (
                403,
                json!({"message": "moderation", "metadata": {"flagged_input": "try again"}}),
                ProviderErrorKind::Refused,
            ),
            (529, json!({"type": "overloaded_error"}), ProviderErrorKind::Transient),
        ];
        for (status, error, expected) in cases {
            assert_eq!(kind(Some(status), &error), expected, "{status} {error}");
        }
    }

    #[test]
    fn retry_after_comes_in_three_forms() {
        assert_eq!(retry_after(Some("1500"), Some("9")), Some(Duration::from_millis(1500)));
        assert_eq!(retry_after(None, Some("0.5")), Some(Duration::from_millis(500)));
        assert_eq!(retry_after(None, Some("Wed, 21 Oct 2015 07:28:00 GMT")), Some(Duration::ZERO));
        assert_eq!(retry_after(None, Some("-1")), None);
    }
}
