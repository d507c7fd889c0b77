//! Claude Code and Codex as proposers: their command lines, and what their output says.

use serde_json::Value;

use crate::error::Result;
use crate::text;
use crate::types::Price;

#[derive(Clone, Copy)]
pub enum CodingCli {
    Claude,
    Codex,
}

/// How one turn went.
pub struct TurnReport {
    /// Its last words, or why it could not work. The second is no fault of the candidate's.
    pub ending: Result<String, String>,
    /// `None` if it sent no bill.
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

impl CodingCli {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// The variable that it takes its key from.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Claude => "ANTHROPIC_API_KEY",
            Self::Codex => "CODEX_API_KEY",
        }
    }

    /// The jail confines them, and their own sandboxes cannot start inside it.
    pub fn flags(self, dollars: f64, no_web: bool) -> Vec<String> {
        let flags = match self {
            Self::Claude => format!(
                "-p --output-format stream-json --verbose --permission-mode acceptEdits --strict-mcp-config \
                 --setting-sources= --max-budget-usd {dollars:.2} --allowedTools=Bash,Read,Edit,Write,Glob,Grep{}",
                if no_web {
                    " --disallowedTools=WebSearch,WebFetch"
                } else {
                    ",WebSearch,WebFetch"
                }
            ),
            Self::Codex => format!(
                "exec --json --sandbox danger-full-access --skip-git-repo-check --ephemeral{}",
                if no_web { " -c web_search=disabled" } else { "" }
            ),
        };
        flags.split(' ').map(str::to_owned).collect()
    }

    /// Lines that are not JSON, and events that are not known, are passed over.
    pub fn read(self, output: &str, price: Option<&Price>) -> TurnReport {
        let events: Vec<Value> =
            output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let last = |kind: &str| events.iter().rfind(|event| event["type"] == kind);
        let unfinished = || Err(text::gist(output, 600));
        match self {
            Self::Claude => {
                let result = last("result").unwrap_or(&Value::Null);
                let said = result["result"].as_str().unwrap_or_default().to_owned();
                // `success` can come with `is_error`. At a limit, its edits so far still count.
                let is_at_limit = result["subtype"]
                    .as_str()
                    .is_some_and(|subtype| subtype.starts_with("error_max"));
                let usage = result["usage"]
                    .as_object()
                    .map(|usage| usage.iter().filter(|(name, _)| name.ends_with("_tokens")));
                TurnReport {
                    ending: match result["is_error"].as_bool() {
                        Some(is_error) if !is_error || is_at_limit => Ok(said),
                        Some(_) if !said.is_empty() => Err(said),
                        _ => unfinished(),
                    },
                    tokens: usage.map(|usage| usage.filter_map(|(_, count)| count.as_u64()).sum()),
                    dollars: result["total_cost_usd"].as_f64(),
                }
            }
            Self::Codex => {
                let usage = last("turn.completed").map(|turn| &turn["usage"]);
                let counts = usage.map(|usage| {
                    [
                        "input_tokens",
                        "cached_input_tokens",
                        "cache_write_input_tokens",
                        "output_tokens",
                    ]
                    .map(|name| usage[name].as_u64().unwrap_or(0))
                });
                let cost = |([input, cached, written, output], price): ([u64; 4], &Price)| {
                    (input.saturating_sub(cached + written) as f64 * price.input
                        + cached as f64 * price.cached_input.unwrap_or(price.input)
                        + written as f64 * price.of_cache_write()
                        + output as f64 * price.output)
                        / 1e6
                };
                let said = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
                TurnReport {
                    ending: match (usage, last("turn.failed")) {
                        (_, Some(failed)) => {
                            Err(text::of_value(&failed["error"]["message"]).into_owned())
                        }
                        (Some(_), _) => Ok(said
                            .and_then(|event| event["item"]["text"].as_str())
                            .unwrap_or_default()
                            .to_owned()),
                        (None, _) => unfinished(),
                    },
                    tokens: counts.map(|[input, .., output]| input + output),
                    dollars: counts.zip(price).map(cost),
                }
            }
        }
    }
}
