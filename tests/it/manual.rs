//! The manual's examples run as written, and its links lead somewhere.
//!
//! In a `console` block, each line after `$ ` is a command that must succeed. A block whose fence names a
//! file, as in "```toml metaharness.toml", is written there. A page's blocks are followed in order, in a
//! copy of `examples/triage/`, with a scripted model in place of every other.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::json;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Enough for each split to have some.
const TICKETS: usize = 48;

const EDIT: &str =
    "for name in prompts/triage.md AGENTS.md; do [ -e $name ] && echo Try $RANDOM. >> $name; done
[ -e harness.py ] && echo ROUND = $RANDOM >> harness.py";

/// Each fenced block, as its fence's words and its text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut is_within) = (Vec::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                blocks.push((fence.to_string(), String::new()));
                is_within = true;
            }
            Event::Text(text) if is_within => blocks.last_mut().unwrap().1 += &text,
            Event::End(TagEnd::CodeBlock) => is_within = false,
            _ => {}
        }
    }
    blocks
}

fn models() -> Mock {
    Mock::start(|call| match () {
        () if call.mentions("COMPLETE_TASK_AND_SUBMIT") && !call.is_from("proposer") => {
            Reply::tools([(
                "bash",
                json!({"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}),
            )])
        }
        () if ["proposer", "reviewer", "adjudicator"].iter().any(|it| call.is_from(it)) => {
            edited_by(EDIT, call)
        }
        () if call.mentions("End with") => Reply::text(r#"{"summary": "No change."}"#),
        () => Reply::text("billing"),
    })
}

fn follow(name: &str, project: Project) {
    let (mock, binary) = (models(), Path::new(env!("CARGO_BIN_EXE_metaharness")));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let project = project
        .with_env("PATH", &path)
        .with_env("PYTHONPATH", &format!("{ROOT}/python"))
        .with_env("PYTHONDONTWRITEBYTECODE", "1")
        .with_env("OPENAI_BASE_URL", &mock.url)
        .with_env("OPENAI_API_KEY", "sk-made-up-for-this-test");
    // The scripted agents speak only the chat API, and a budget needs their price.
    let page = fs::read_to_string(Path::new(ROOT).join(name)).unwrap();
    let page = page.replace("anthropic:claude-sonnet-5", "openai:agent");
    let mut commands = 0;
    for (fence, body) in blocks(&page) {
        fence.split(' ').nth(1).into_iter().for_each(|file| project.write(file, &body));
        let lines = body.lines().filter(|_| fence == "console");
        for command in lines.filter_map(|line| line.strip_prefix("$ ")) {
            let ran = project.pipe("sh", "-s", command);
            assert_eq!(ran.status, Some(0), "{name}: {command}\n{}\n{}", ran.stderr, ran.stdout);
            commands += 1;
        }
    }
    assert!(commands > 0, "{name} has no example");
}

fn triage() -> Option<Project> {
    let project = (has_native() && has_program("git")).then(Project::empty)?;
    for name in ["tickets.csv", "triage.py", "prompts/triage.md"] {
        project.write(name, fs::read(Path::new(ROOT).join("examples/triage").join(name)).unwrap());
    }
    project.keep_lines("tickets.csv", TICKETS + 1);
    project.git("init --quiet");
    project.commit();
    Some(project)
}

fn triage_with_docker() -> Option<Project> {
    triage().filter(|_| has_docker())
}

/// Each commit adds a function and its test.
fn repository() -> Option<Project> {
    let project = Project::empty().with_package_index().filter(|_| has_docker())?;
    project.write("AGENTS.md", "Run the tests.\n");
    project.git("init --quiet");
    for number in 0..6 {
        project.write(&format!("times{number}.py"), format!("def times(x): return x * {number}\n"));
        let test = format!("def test(): assert __import__('times{number}').times(1) == {number}\n");
        project.write(&format!("tests/test_{number}.py"), test);
        project.commit();
    }
    Some(project)
}

macro_rules! pages {
    ($($test:ident: $name:literal in $folder:ident,)*) => {
        const FOLLOWED: &[&str] = &[$($name),*];
        $(#[test]
        fn $test() {
            $folder().into_iter().for_each(|project| follow($name, project));
        })*
    };
}

pages! {
    readme: "README.md" in triage,
    a_run_s_files: "runs/README.md" in triage,
    answer: "docs/answer.md" in triage,
    app: "docs/app.md" in triage,
    budget: "docs/budget.md" in triage,
    coding: "docs/coding.md" in triage_with_docker,
    commands: "docs/commands.md" in triage,
    domains: "docs/domains.md" in triage,
    existing_code: "docs/existing-code.md" in triage,
    from_git: "docs/from-git.md" in repository,
    gateway: "docs/gateway.md" in triage,
    harbor: "docs/harbor.md" in triage_with_docker,
    logs: "docs/logs.md" in triage,
    model_settings: "docs/models.md" in triage,
    protocol: "docs/protocol.md" in triage,
    python: "docs/python.md" in triage,
    report: "docs/report.md" in triage,
    sandbox: "docs/sandbox.md" in triage,
    scorers: "docs/scorers.md" in triage,
    search: "docs/search.md" in triage,
    shipping: "docs/shipping.md" in triage,
    reference_of_commands: "docs/reference/commands.md" in triage,
    reference_of_keys: "docs/reference/keys.md" in triage,
    tutorial_app: "docs/tutorials/app.md" in triage,
    tutorial_coding_agent: "docs/tutorials/coding-agent.md" in repository,
    tutorial_prompt: "docs/tutorials/prompt.md" in triage,
    tutorial_spreadsheet: "docs/tutorials/spreadsheet.md" in triage,
}

fn all_pages() -> Vec<PathBuf> {
    let docs = walkdir::WalkDir::new(Path::new(ROOT).join("docs")).into_iter();
    let others = ["README.md", "CHANGELOG.md", "runs/README.md"].map(|it| Path::new(ROOT).join(it));
    let files = docs.map(|entry| entry.unwrap().into_path()).chain(others);
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

#[test]
fn no_page_s_example_goes_unrun() {
    let without = ["CHANGELOG.md", "docs/architecture.md", "docs/glossary.md", "docs/results.md"];
    for page in all_pages() {
        let name = page.strip_prefix(ROOT).unwrap().to_str().unwrap();
        assert!(FOLLOWED.contains(&name) || without.contains(&name), "list {name} in pages!");
    }
}

/// As GitHub makes them of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let words = headings.map(|line| line.trim_start_matches('#').trim().replace(' ', "-"));
    words.map(|it| it.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in all_pages() {
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let leads = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            if !leads && !file.contains("://") {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_bundled_domain_passes_check() {
    if !has_native() {
        return;
    }
    let mock = Mock::start(|_| Reply::text("1"));
    for domain in ["handbook", "classify", "math", "circle-packing"] {
        let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
        let line = format!("check --domain {domain} --fixed-model openai:m --no-docker");
        project.run(&line).exits(0).prints("No problems found.");
    }
}
