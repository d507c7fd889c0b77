//! `answer --harness solo --workspace DIR`: a coding harness does a job in a folder.

use std::path::Path;

use crate::cli::exit::Exit;
use crate::cli::output::{Output, say, spending};
use crate::error::Result;
use crate::ops::{self, AnsweringHarness, FinishedJob, JobRequest};
use crate::runtime::AppContext;
use crate::text;

pub async fn run(
    harness: AnsweringHarness,
    request: JobRequest<'_>,
    context: &AppContext,
    output: Output,
) -> Result<Exit> {
    let workspace = request.workspace;
    let job = ops::do_job(context, harness, request).await?;
    output.print(&job, |job| render(job, workspace))?;
    say(format!("Spent {}.", spending(&job.spent)));
    Ok(if job.done && job.conflicts.is_empty() { Exit::Done } else { Exit::Fault })
}

fn render(job: &FinishedJob, workspace: &Path) -> String {
    let (results, named) = (job.results.display(), |files| text::name_some(files, "file"));
    let mut lines = vec![match (&job.failure, job.done) {
        (Some(failure), _) => {
            format!(
                "The harness failed: {failure}\nWhat it had changed by then is in {results}/result."
            )
        }
        (None, true) => "The harness says that the job is done.".to_owned(),
        (None, false) => "The harness says that the job is NOT done.".to_owned(),
    }];
    let failures = job.answer["failures"].as_array().into_iter().flatten();
    lines.extend(job.answer["summary"].as_str().map(|said| said.trim().to_owned()));
    lines.extend(failures.map(|failure| format!("- {}", text::of_value(failure))));
    lines.push(match job.files.as_slice() {
        [] => format!("Nothing in {} was changed.", workspace.display()),
        files => format!("Changed in {}: {}", workspace.display(), named(files)),
    });
    if !job.merged.is_empty() {
        lines.push(format!("Merged with your own edits: {}", named(&job.merged)));
    }
    if !job.conflicts.is_empty() {
        lines.push(format!(
            "Left as you have them, since your version conflicts: {}. The harness's are in {results}/result.",
            named(&job.conflicts)
        ));
    }
    if !job.held_back.is_empty() {
        lines.push(format!(
            "Left as you have them, since links and ignored files are not written back: {}",
            named(&job.held_back)
        ));
    }
    lines.push(format!("Its trajectory is {results}/traces/job.md."));
    lines.join("\n")
}
