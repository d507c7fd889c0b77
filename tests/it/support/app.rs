//! The toy job as an app of the user's own, in a git repository.

use serde_json::json;

use super::{Call, Mock, Project, Reply, Script, toy};

/// The level is its first line.
pub const PROMPT: &str = "level 2\n\nBe brief.\n\nBe kind.\n";

const CLIENT: &str = r#"import json, os
from urllib.request import Request, urlopen

def ask(text, model="the-apps-own"):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = json.load(urlopen(Request(url, json.dumps(body).encode(), headers)))
    return reply["choices"][0]["message"]["content"]
"#;

const CORE: &str = r#"from .client import ask

def classify(text):
    level = open("prompts/level.md").readline().strip()
    return ask(f"{level}: {text}")
"#;

pub fn toy_app(mock: &Mock) -> Project {
    let project = toy(mock);
    std::fs::remove_dir_all(project.path("seed")).unwrap();
    let app = "[app]\nentry = \"triage.core:classify\"\neditable = [\"prompts/*.md\"]";
    project.configure("seeds = [\"seed\"]", app);
    project.set("proposer", "model = { name = \"openai:agent\" }\nrepairs = 0");
    project.write("triage/__init__.py", "");
    project.write("triage/client.py", CLIENT);
    project.write("triage/core.py", CORE);
    project.write("prompts/level.md", PROMPT);
    project.git("init --quiet --initial-branch main");
    project.commit();
    project
}

/// Candidate N's proposer runs the Nth of these commands in `candidate/`, and its reviewer passes it.
pub fn editing(commands: &[&str]) -> Mock {
    let commands = Vec::from_iter(commands.iter().map(ToString::to_string));
    Mock::start(move |call| match call.is_from("proposer") {
        true => edited_by(&commands[call.candidate() - 1], call),
        false => edited_by("", call),
    })
}

/// The reply to one call of such a search.
pub fn edited_by(command: &str, call: &Call) -> Reply {
    match () {
        () if call.is_from("proposer") && call.count("tool") == 0 => Reply::tools([
            ("bash", json!({"command": format!("cd candidate && {command}")})),
            ("write", json!({"path": "proposal.md", "content": "Ask for a higher level."})),
        ]),
        () if call.is_from("proposer") => Reply::text("Done."),
        () if call.is_from("reviewer") => {
            let task = call.messages()[1]["content"].as_str().unwrap();
            let changed = task.split("Changed files: ").nth(1).unwrap().split(". ").next().unwrap();
            Reply::text(
                json!({"passed": true, "files_read": Vec::from_iter(changed.split(", "))})
                    .to_string(),
            )
        }
        () => Script::default().reply(call),
    }
}

impl Project {
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.pipe("git", line, "").exits(0).stdout
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("-c user.name=test -c user.email=test@example.com commit --quiet -m change");
    }
}
