//! A scripted assistant, and what its tools told it.

use serde_json::Value;

use super::{Mock, Project, Reply};

/// Makes one call a turn, and then answers "Done.".
pub fn calling(calls: Vec<(&'static str, Value)>) -> Mock {
    Mock::start(move |call| {
        calls
            .get(call.count("assistant"))
            .map_or(Reply::text("Done."), |next| Reply::tools([next.clone()]))
    })
}

/// An empty folder whose every endpoint is `model` or `web`, so that nothing leaves the machine.
pub fn asking(model: &Mock, web: &Mock) -> Project {
    let project = Project::empty().with_env("OPENAI_BASE_URL", &model.url);
    project.with_env("DUCKDUCKGO_BASE_URL", web.origin()).with_env("GITHUB_BASE_URL", web.origin())
}

impl Project {
    pub fn ask(&self, flags: &str, stdin: &str) -> super::project::Finished {
        self.pipe(
            env!("CARGO_BIN_EXE_metaharness"),
            &format!("answer --model openai:m {flags}"),
            stdin,
        )
    }
}

impl Mock {
    pub fn origin(&self) -> &str {
        self.url.trim_end_matches("/v1")
    }

    /// The results of all tool calls, as the last request held them.
    pub fn results(&self) -> Vec<String> {
        let last = self.calls().pop().unwrap();
        let results = last.messages().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}
