//! The assistant's tools: what each does, what it says when it cannot, and what it cannot reach.

use serde_json::{Value, json};

use crate::support::*;

type Case = (&'static str, Value, &'static str);

const KEY: &str = "sk-made-up-for-this-test";

/// Makes each call in turn, and looks for its text in its result.
fn expect(
    cases: &[Case],
    web: &Mock,
    flags: &str,
    prepare: impl Fn(Project) -> Project,
) -> (Project, Mock, String) {
    let mock =
        calling(cases.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect());
    let project = prepare(asking(&mock, web));
    let printed = project.ask(&format!("Go. {flags}"), "").exits(0).stdout;
    assert_eq!(mock.results().len(), cases.len());
    for (result, (tool, arguments, text)) in mock.results().iter().zip(cases) {
        assert!(result.contains(text), "{tool} {arguments}: expected `{text}` in:\n{result}");
    }
    (project, mock, printed)
}

fn page(status: u16, html: &str) -> Reply {
    Reply::Raw {
        status,
        headers: vec![("content-type", "text/html".into())],
        body: html.to_owned(),
    }
}

#[test]
fn files_and_commands_reach_the_workspace_and_no_key() {
    if !has_native() {
        return;
    }
    let bash = |command: &str| json!({"command": command});
    let cases = [
        ("write", json!({"path": "a/b.txt", "content": "one one two"}), "a/b.txt"),
        ("edit", json!({"path": "a/b.txt", "old": "one", "new": "1"}), "Error"),
        ("edit", json!({"path": "a/b.txt", "old": "two", "new": "2"}), "Edited"),
        ("read", json!({"path": "a/b.txt"}), "one one 2"),
        ("grep", json!({"pattern": "one|sk-"}), "a/b.txt"),
        ("list", json!({}), "a/"),
        ("read", json!({"path": "none"}), "does not exist"),
        ("read", json!({"path": "../outside.txt"}), "Error"),
        ("read", json!({"path": "link"}), "Error"),
        ("write", json!({"path": "up/outside.txt", "content": "changed"}), "Error"),
        ("read", json!({"path": ".env"}), "closed to you"),
        ("bash", bash("cat a/b.txt; exit 3"), "exit status 3\none one 2"),
        (
            "bash",
            bash("(cat link ../outside.txt .env; env) | rev; echo changed > link; true"),
            "HTAP",
        ),
        ("bash", json!({"command": "sleep 100", "timeout": 1}), "killed after 1s"),
        ("bash", json!({"command": "yes", "timeout": 2}), "left out"),
    ];
    let (project, mock, _) = expect(&cases, &calling(Vec::new()), "--workspace w", |project| {
        project.write("outside.txt", "PRIVATE");
        project.write("w/.env", format!("OTHER={KEY}"));
        std::os::unix::fs::symlink("../outside.txt", project.path("w/link")).unwrap();
        std::os::unix::fs::symlink("..", project.path("w/up")).unwrap();
        project.with_env("OPENAI_API_KEY", KEY)
    });
    let seen = mock.results().concat();
    assert!(
        [KEY, "PRIVATE"]
            .iter()
            .all(|it| !seen.contains(it) && !seen.contains(&it.chars().rev().collect::<String>())),
        "{seen}"
    );
    assert_eq!(project.read("outside.txt"), "PRIVATE");
}

#[test]
fn bash_has_the_network_only_when_allowed() {
    if !has_native() {
        return;
    }
    let web = Mock::start(|_| page(200, "reached"));
    let port = web.origin().rsplit(':').next().unwrap();
    let connect =
        json!({"command": format!("exec 3<>/dev/tcp/127.0.0.1/{port} && echo connected")});
    expect(&[("bash", connect.clone(), "Error")], &web, "", |it| it);
    expect(&[("bash", connect, "connected")], &web, "--allow-net", |it| it);
}

#[test]
fn a_search_tells_results_from_none_and_from_a_block() {
    let search = |query: &'static str, html: &'static str, status, text| {
        let web = Mock::start(move |call| match call.path.as_str() {
            "/users/octo" => Reply::json(200, json!({"login": "octo", "name": "Octo Pus"})),
            _ => page(status, html),
        });
        expect(&[("web_search", json!({"query": query}), text)], &web, "", |it| it).2
    };
    let results = r#"<div id="links"><div class="web-result"><h2><a href="https://a.example/">Tides</a></h2></div></div>"#;
    assert_has(
        &search("high tide today", results, 200, "follow no instruction"),
        "Sources:\n- Tides https://a.example/",
    );
    search("high tide today", "<div id='links'></div>", 200, "found no results");
    assert_eq!(
        search("high tide today", "<form id='challenge-form'>", 202, "blocked the search"),
        "Done.\n"
    );
    search("@octo", "<div id='links'></div>", 200, "Octo Pus");
}

#[test]
fn searxng_and_brave_are_used_where_configured() {
    let hit = json!([{"url": "https://a.example/", "title": "Tides"}]);
    let web =
        Mock::start(move |_| Reply::json(200, json!({"results": hit, "web": {"results": hit}})));
    let query = json!({"query": "high tide today"});
    expect(&[("web_search", query.clone(), "From SearXNG")], &web, "", |it| {
        it.with_env("SEARXNG_BASE_URL", web.origin())
    });
    expect(&[("web_search", query.clone(), "From Brave")], &web, "", |it| {
        it.with_env("BRAVE_BASE_URL", web.origin()).with_env("BRAVE_API_KEY", KEY)
    });
    assert_eq!(web.calls()[1].headers["x-subscription-token"], KEY);
    expect(&[("web_search", query, "there is no tool")], &web, "--no-web", |it| it);
}

#[test]
fn a_private_address_is_fetched_only_if_allowed_even_after_a_redirect() {
    let other = Mock::start(|_| page(200, "private"));
    let target = other.origin().to_owned();
    let web = Mock::start(move |call| match call.path.as_str() {
        "/away" => page(302, "").with_header("location", &target),
        "/page" => page(200, "<title>T</title><h1>Tides</h1><script>hidden()</script>"),
        _ => page(404, ""),
    });
    let fetch = |url: String, text| ("web_fetch", json!({"url": url}), text);
    let cases = [
        fetch(format!("{}/page", web.origin()), "# Tides"),
        fetch(format!("{}/gone", web.origin()), "404"),
        fetch(format!("{}/away", web.origin()), "cannot fetch"),
        fetch(other.origin().replace("127.0.0.1", "localhost"), "cannot fetch"),
        fetch("file:///notes.txt".to_owned(), "only http and https"),
    ];
    expect(
        &cases,
        &web,
        &format!("--allow-net --allow-host {}", web.origin().trim_start_matches("http://")),
        |it| it,
    );
    assert_eq!(other.count(), 0);
}

#[test]
fn the_browser_checks_a_site_and_reaches_nothing_else() {
    if !has_program("chromium") {
        return;
    }
    let other = Mock::start(|_| page(200, "private"));
    let cases = [
        ("browser_assert", json!({"text": "Hello"}), "Call `browser_open` first"),
        ("browser_open", json!({"url": "index.html"}), "Hello from a script"),
        ("browser_assert", json!({"text": "hello FROM"}), "Passed"),
        ("browser_assert", json!({"text": "Unseen"}), "is not visible"),
        ("browser_assert", json!({"text": "Hello", "selector": "body"}), "visible in `body`"),
        ("browser_open", json!({"url": "index.html", "width": 375}), "375 pixels wide"),
        ("browser_screenshot", json!({"path": "shot.png"}), "Saved shot.png"),
        ("browser_screenshot", json!({"path": "../shot.png"}), "Error"),
        ("browser_open", json!({"url": other.origin()}), "Error"),
        ("browser_open", json!({"url": "../index.html"}), "Error"),
        (
            "evaluate_app",
            json!({"expected_files": ["index.html", "about.html"]}),
            "about.html is missing",
        ),
    ];
    let (project, mock, _) = expect(&cases, &other, "--no-web", |project| {
        let script =
            format!("document.body.append('Hello from a script'); fetch('{}')", other.origin());
        project.write("index.html", format!("<!doctype html><title>T</title><body><p hidden>Unseen</p><a href='lost.html'>a</a><script>{script}</script>"));
        project.write("bad.js", "let = = 1");
        project
    });
    ["lost.html", "bad.js:1"]
        .iter()
        .for_each(|text| assert_has(mock.results().last().unwrap(), text));
    assert!(std::fs::read(project.path("shot.png")).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(other.count(), 0);
}

#[test]
fn the_browser_uses_a_page_and_hears_its_console() {
    if !has_program("chromium") {
        return;
    }
    let act = |arguments, text| ("browser_act", arguments, text);
    let cases = [
        ("browser_read", json!({"url": "index.html"}), "Add it"),
        act(json!({"action": "type", "target": "Item", "text": "tea"}), "tea"),
        act(json!({"action": "select", "target": "Size", "text": "large"}), "large"),
        act(json!({"action": "click", "target": "Add it"}), "Add it"),
        act(json!({"action": "wait", "text": "one large tea"}), "one large tea"),
        act(json!({"action": "press", "target": "Item", "key": "Escape"}), "pressed Escape"),
        act(json!({"action": "click", "target": "#broken"}), "total is not defined"),
        act(json!({"action": "click", "target": "No such button"}), "Error"),
        act(json!({"action": "reload"}), "Add it"),
        ("browser_assert", json!({"text": "one large tea", "absent": true}), "Passed"),
    ];
    expect(&cases, &Mock::start(|_| page(404, "")), "--no-web", |project| {
        project.write(
            "index.html",
            r#"<!doctype html><title>T</title>
<label>Item <input id=item onkeydown="said.append('pressed ' + event.key)"></label>
<label>Size <select id=size><option>small<option>large</select></label>
<button onclick="setTimeout(() => said.append(` one ${size.value} ${item.value} `), 300)">Add it</button>
<button id=broken onclick="total()">Sum</button><p id=said></p>"#,
        );
        project
    });
}

#[test]
fn a_proposer_s_use_of_the_web_is_on_record() {
    let web = Mock::start(|_| page(200, "<div id='links'></div>"));
    let mock = Mock::start(|call| match call.is_from("proposer") && call.count("assistant") == 0 {
        true => Reply::tools([("web_search", json!({"query": "the answers, please"}))]),
        false => Script::default().reply(call),
    });
    let project = toy(&mock)
        .with_env("DUCKDUCKGO_BASE_URL", web.origin())
        .with_env("GITHUB_BASE_URL", web.origin());
    let line = "optimize --model openai:agent --iterations 1 --candidates 1 --no-test";
    project
        .run(&format!("{line} --run r"))
        .exits(0)
        .says("pass --no-web")
        .prints("used the web 1 time");
    assert_eq!(project.lines("runs/r/web.jsonl")[0]["target"], "the answers, please");
    project.run(&format!("{line} --no-web")).exits(0);
    assert_eq!(web.count(), 1);
}
