//! `grep`: the lines that match, in a file or under a folder.

use grep_regex::RegexMatcher;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::output::ToolOutput;
use super::path::WorkspacePath;
use super::tool::{FileTool, ToolError};
use crate::agent::workspace::Workspace;
use crate::error::Result;

/// A line of a trace can be megabytes long: this much around the match is shown.
const EXCERPT_BYTES: usize = 600;
const MAX_LINE_LEN: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct GrepTool {
    /// A regular expression. Start it with (?i) to ignore case.
    pattern: String,
    /// A file or a folder. By default, your own folder.
    path: Option<String>,
}

impl FileTool for GrepTool {
    const NAME: &str = "grep";
    const DESCRIPTION: &str =
        "Search a file, or all files under a folder. Gives path:line: text for each match.";

    fn run(self, workspace: &Workspace, room: usize) -> Result<String, ToolError> {
        let invalid =
            |cause: &dyn std::error::Error| ToolError::new(format!("bad pattern: {cause}"));
        let pattern = Regex::new(&self.pattern).map_err(|cause| invalid(&cause))?;
        let matcher =
            RegexMatcher::new_line_matcher(&self.pattern).map_err(|cause| invalid(&cause))?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_LEN))
            .build();
        let mut page = ToolOutput::new(room);
        let mut visit = |path: &str, page: &mut ToolOutput| {
            let place = WorkspacePath::find(workspace, path)?;
            if place.is_folder() {
                return Ok(place
                    .children(workspace)?
                    .into_iter()
                    .rev()
                    .map(|child| child.shown)
                    .collect());
            }
            let show = Lossy(|number, line: &str| {
                Ok(page.add(&format!("{}:{number}: {}", place.shown, excerpt(line, &pattern))))
            });
            place
                .attempt(searcher.search_reader(&matcher, place.open()?, show))
                .map(|()| Vec::new())
        };
        let mut waiting = visit(&self.path.unwrap_or_default(), &mut page)?;
        while let Some(path) = waiting.pop().filter(|_| !page.is_full()) {
            // One unreadable file should not hide the matches in the rest.
            waiting.extend(visit(&path, &mut page).unwrap_or_default());
        }
        Ok(page.finish("[No matches.]", "Narrow the pattern or the path."))
    }
}

fn excerpt(line: &str, pattern: &Regex) -> String {
    let line = line.trim_end();
    let found = pattern.find(line).map_or(0, |found| found.start());
    let start =
        found.saturating_sub(EXCERPT_BYTES / 2).min(line.len().saturating_sub(EXCERPT_BYTES));
    let (start, end) =
        (line.floor_char_boundary(start), line.floor_char_boundary(start + EXCERPT_BYTES));
    let dots = |cut: bool| if cut { "..." } else { "" };
    format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
}
