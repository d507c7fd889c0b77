//! `sandbox.allow_hosts`: the named services open, and nothing else does.

use serde_json::{Value, json};

use crate::support::{
    Mock, Project, Reply, Script, assert_has, has_docker, has_native, has_program, toy_app,
};

fn address(service: &Mock) -> &str {
    service.url.trim_start_matches("http://").trim_end_matches("/v1")
}

/// An app with two search tasks, which may reach `store`.
fn app(model: &Mock, store: &Mock, kind: &str, core: &str) -> Project {
    let project = toy_app(model);
    project.keep_lines("search.jsonl", 2);
    project.configure(
        "kind = \"none\"",
        &format!("kind = \"{kind}\"\nallow_hosts = [\"{}\"]", address(store)),
    );
    project.write("triage/core.py", core.replace("STORE", address(store)));
    project
}

const LOOKS_UP: &str = r#"from urllib.request import urlopen
from .client import ask

urlopen("http://STORE/health").read()

def classify(text):
    return ask(urlopen("http://STORE/level", text.encode()).read().decode() + ": " + text)
"#;

fn level(number: usize) -> Reply {
    Reply::Raw { status: 200, headers: Vec::new(), body: format!("level {number}") }
}

#[test]
fn each_request_is_traced_as_its_tasks_own_and_counted_in_the_summary() {
    let kinds = [(true, "none"), (has_docker(), "docker"), (has_native(), "native")];
    for (_, kind) in kinds.into_iter().filter(|(works, _)| *works) {
        let (model, store) = (Script::default().serve(), Mock::start(|_| level(10)));
        let project = app(&model, &store, kind, LOOKS_UP);
        let summary = project.optimize("--iterations 0 --no-test");
        assert_eq!(summary["candidates"][0]["validation"]["score"], 1.0, "{kind}");
        let caveat = format!("could reach {}, and sent it 22 requests", address(&store));
        assert_has(&summary["caveats"].to_string(), &caveat);
        let folder = project.candidate_folder(0);
        for task in project.lines(&format!("{folder}/scores.jsonl")) {
            let steps =
                project.lines(&format!("{folder}/traces/{}.jsonl", task["id"].as_str().unwrap()));
            let types = Vec::from_iter(steps.iter().map(|step| &step["type"]));
            assert_eq!(types, ["task", "request", "call", "result"]);
            let sent = steps[1]["sent"].as_str().unwrap();
            assert!(
                sent.starts_with("POST /level") && sent.ends_with(task["input"].as_str().unwrap())
            );
            assert_has(steps[1]["received"].as_str().unwrap(), "level 10");
        }
    }
}

const STRAYS: &str = r#"import _socket, socket, sys
from urllib.request import urlopen

def classify(text):
    host, port = "OTHER".split(":")
    ctx = sys._getframe(1).f_locals["self"].ctx
    ways = {
        "http": lambda: urlopen("http://OTHER/"),
        "by name": lambda: socket.create_connection(("localhost", port)),
        "unpatched": lambda: _socket.socket().connect((host, int(port))),
        "the protocol": lambda: ctx.service("open", address="OTHER"),
        "a made-up connection": lambda: ctx.service("write", connection=0, data="eA=="),
    }
    opened = []
    for name, way in ways.items():
        try:
            way()
            opened.append(name)
        except OSError:
            pass
    return opened
"#;

#[test]
fn no_other_host_opens_and_check_names_the_one_that_was_tried() {
    let kinds = [(has_docker(), "docker"), (has_native(), "native")];
    for (_, kind) in kinds.into_iter().filter(|(works, _)| *works) {
        let [model, store, other] = [(); 3].map(|()| Mock::start(|_| level(1)));
        let project = app(&model, &store, kind, &STRAYS.replace("OTHER", address(&other)));
        let answers = Vec::from_iter(
            project.scores_of("app").into_values().map(|mut it| it["answer"].take()),
        );
        assert_eq!(answers, [json!([]), json!([])], "{kind}");
        project.run("check").prints(&format!("add allow_hosts = [\"{}\"]", address(&other)));
        assert_eq!(other.count(), 0);
    }
}

#[test]
fn a_program_in_another_language_reaches_it_unedited() {
    if !has_docker() || !has_program("perl") {
        return;
    }
    let (model, store) = (Script::default().serve(), Mock::start(|_| level(7)));
    let project = app(&model, &store, "docker", "");
    project.configure("entry = \"triage.core:classify\"", "command = [\"perl\", \"get.pl\"]");
    let program = r#"use IO::Socket::INET;
sub get { my $s = IO::Socket::INET->new($_[0]) or die $!; print $s "GET $_[1] HTTP/1.0\r\n\r\n"; (<$s>)[-1] }
my $proxy = $ENV{http_proxy} =~ s{http://}{}r;
print get("STORE", "/direct"), ", ", get($proxy, "http://STORE/proxied");"#;
    project.write("get.pl", program.replace("STORE", address(&store)));
    let answers: Vec<Value> =
        project.scores_of("app").into_values().map(|mut it| it["answer"].take()).collect();
    assert_eq!(answers, ["level 7, level 7"; 2]);
    assert!(store.calls().iter().any(|call| call.path == "/proxied"));
}

#[test]
fn a_service_that_is_down_or_busy_stops_the_run_and_is_no_zero() {
    let (model, store) = (
        Script::default().serve(),
        Mock::start(|call| match &*call.path {
            "/health" => level(0),
            _ => Reply::error(503, "busy"),
        }),
    );
    let project = app(&model, &store, "none", LOOKS_UP);
    project.run("eval").exits(1).says("is not available (HTTP/1.1 503");
    drop(store);
    project.run("eval").exits(1).says("of sandbox.allow_hosts, is not available");
}

#[test]
fn a_models_own_server_is_not_allowed() {
    let model = Script::default().serve();
    app(&model, &model, "none", LOOKS_UP).run("eval").exits(2).says("would not be metered");
}
