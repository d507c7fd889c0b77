//! The guide's examples, the bundled domains and the published schemas are all current.

use crate::support::*;

/// Writes each block of a page whose fence names a file, as in "```toml metaharness.toml".
fn follow(page: &str, project: &Project) {
    for block in page.split("```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        fence.split(' ').nth(1).into_iter().for_each(|name| project.write(name, body));
    }
}

#[test]
fn the_guide_s_domain_works_as_written() {
    let mock = Mock::start(|_| Reply::text("billing"));
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    let page = include_str!("../../docs/guide.md");
    follow(page, &project);
    let tickets = include_str!("../../evaluators/classify/tasks.csv").lines().take(30);
    project.write("tickets.csv", tickets.collect::<Vec<_>>().join("\n"));
    project.set("sandbox", "kind = 'none'");
    let commands: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("$ metaharness ")).collect();
    assert!(commands.len() > 3);
    for command in commands {
        project.run(command).exits(0);
    }
    project.pipe("python3", "router/run.py 'I was charged twice'", "").exits(0).prints("billing");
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

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let published = [
        ("domain", include_str!("../../docs/schemas/domain.json")),
        ("summary", include_str!("../../docs/schemas/summary.json")),
    ];
    for (name, file) in published {
        let printed = Project::empty().run(&format!("schema {name}")).exits(0).stdout;
        assert!(printed == file, "run `metaharness schema {name} > docs/schemas/{name}.json`");
    }
}
