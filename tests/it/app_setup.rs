//! From an app and its examples to a domain: `init`, how the entry is called, and what `check` says.

use serde_json::{Value, json};

use crate::support::{Mock, Project, Reply, Script, assert_has, toy, toy_app};

fn tickets() -> Project {
    let project = Project::empty();
    let row = |n: usize| {
        format!("subject {n},the body of ticket number {n},{n},,{}\n", ["a", "b"][n % 2])
    };
    project.write(
        "t.csv",
        format!("Subject,Ticket body,count,note,label\n{}", (0..60).map(row).collect::<String>()),
    );
    project
}

#[test]
fn init_takes_the_columns_that_the_entry_needs_and_the_model_that_it_names() {
    let project = tickets();
    project.write(
        "src/desk/route.py",
        "MODEL = 'claude-sonnet-5'\ndef route(subject, count=1, label=None): ...",
    );
    project.write("prompts/a.md", "");
    project
        .run("init t.csv --entry desk.route:route --editable promts/*")
        .exits(2)
        .says("matches none");
    project
        .run("init t.csv --entry desk.rout:route")
        .exits(2)
        .says("no file for the module `desk.rout`");
    let chosen = project
        .run("init t.csv --entry desk.route:route --editable prompts/*.md --json")
        .exits(0)
        .json();
    assert_eq!(chosen["input"], json!(["Subject", "count"]));
    assert_eq!(chosen["model"], "anthropic:claude-sonnet-5");
    assert_eq!(chosen["app"]["editable_files"], json!(["prompts/a.md"]));
    assert_eq!(chosen["wrote"], json!(["metaharness.toml", "brief.md"]));
    assert_eq!(chosen["app"]["files"], 2);
}

#[test]
fn init_takes_the_columns_that_a_prompt_names() {
    let project = tickets();
    project.write("p.md", "{subject} {sender}");
    project.run("init t.csv --prompt p.md").exits(2).says("no column is called `sender`");
    project.write("p.md", "{subject}: {ticket_body}");
    project.run("init t.csv --prompt ./p.md").exits(0).prints("Input:    Subject, Ticket body");
    project.run("optimize").exits(2).says("pass --model");
    assert!(!project.path("runs").exists() && !project.path("seeds").exists());
}

#[test]
fn an_entry_gets_a_row_in_the_form_that_it_asks_for() {
    let source = r#"import dataclasses, enum, typing
from .names import NONE

open(__file__, "a").close()

class Kind(enum.Enum):
    A = "a"

@dataclasses.dataclass
class Routed:
    kind: Kind
    count: int

async def columns(ticket_body, *, count: typing.Optional[int], note=NONE):
    return [ticket_body, count, note]

def whole(row):
    return sorted(row)

def text(row: str):
    return row

async def stream(count, **rest):
    for piece in (count, "+", *rest):
        yield piece

class Desk:
    def route(self, count: int):
        return Routed(Kind.A, count)
"#;
    let answer = |entry: &str| -> Value {
        let project = tickets();
        project.write("tools/desk.py", source);
        project.write("tools/names.py", "NONE = 'none'");
        project.write(
            "metaharness.toml",
            format!(
                "[app]\nentry = \"tools/desk.py:{entry}\"\n[tasks]\nfile = \"t.csv\"\nid = \"count\"\nexpected = \"label\"\n\
                 input = [\"Ticket body\", \"count\", \"note\"]\n[evaluator]\nscorer = \"exact\"\n[sandbox]\nkind = \"none\""
            ),
        );
        let (id, line) = project.scores_of("app").pop_first().unwrap();
        assert_eq!(line["failure"], Value::Null);
        line["answer"].to_string().replace(&id, "7").parse().unwrap()
    };
    assert_eq!(answer("columns"), json!(["the body of ticket number 7", 7, "none"]));
    assert_eq!(answer("whole"), json!(["Ticket body", "count", "note"]));
    assert_eq!(answer("text"), "Ticket body: the body of ticket number 7\ncount: 7");
    assert_eq!(answer("stream"), "7+Ticket bodynote");
    assert_eq!(answer("Desk.route"), json!({"kind": "a", "count": 7}));
}

fn problems(mock: &Mock, core: &str, app: &str) -> String {
    let project = toy_app(mock);
    project.write("triage/core.py", core);
    project.write(".gitignore", "index/\n");
    project.write("index/terms.txt", "terms");
    project.set("app", app);
    project.run("check --json").json()["problems"].to_string()
}

#[test]
fn check_says_what_stops_an_app_and_what_to_do() {
    let mock = Script::default().serve();
    let needy = "import os\nfrom .client import ask\nos.environ['REGION']\nopen('index/terms.txt')\n\
        def classify(text): return ask('level 8: ' + text)";
    assert_has(&problems(&mock, needy, ""), "env = { REGION = ");
    assert_has(&problems(&mock, needy, "env = { REGION = 'eu' }"), "add it to app.include");
    assert_eq!(problems(&mock, needy, "env = { REGION = 'eu' }\ninclude = ['index']"), "[]");
    for (core, advice) in [
        ("import no_such_package", "List its package in requirements.txt"),
        ("def classify(text): return 'other'", "called no model"),
        (
            "from .client import ask\ndef classify(text): return {'label': ask(text)}",
            "set `output`",
        ),
        (
            "from .client import ask\ndef classify(text): return ask('') and 'no'",
            "it answered `no`, where `ans2",
        ),
        ("def classify(text, client): ...", "name a column for each parameter"),
    ] {
        assert_has(&problems(&mock, core, ""), advice);
    }
}

#[test]
fn a_command_gets_the_input_as_one_word_that_no_shell_reads() {
    let project = Project::empty();
    project.write_lines(
        "t.jsonl",
        (0..40).map(
            |n| json!({"input": format!("$(exit) '{n}"), "expected": format!("$(exit) '{n}")}),
        ),
    );
    project.run("init t.jsonl --command 'printf %s {input}' --fixed-model ollama:unused").exits(0);
    project.set("sandbox", "kind = \"none\"");
    assert!(project.scores_of("app").values().all(|task| task["answer"] == task["input"]));
}

#[test]
fn cut_off_replies_stop_a_seed_but_are_an_app_s_true_baseline() {
    let mock = Mock::start(|_| Reply::Said(json!({"content": "Well, let me"}), "length"));
    toy(&mock).run("check").exits(2).prints("was cut off").prints("Fix this before you search.");
    let checked = toy_app(&mock).run("check").exits(0).prints("scored nothing on 20 tasks");
    checked.prints("Nothing here stops a search.");
    assert_eq!(toy_app(&mock).optimize("--iterations 0")["winner"], "candidate-0");
}
