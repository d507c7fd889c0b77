//! `report.html`, as a file and in a browser.

use serde_json::json;

use crate::support::*;

const PAGE: &str = "runs/r/report.html";

/// As the page shows it.
fn shown(place: &str) -> String {
    planted(place).replace('\x1b', r"\u{1b}")
}

#[test]
fn a_reader_clicks_from_the_frontier_to_a_trace_and_planted_markup_stays_text() {
    let Some(mut browser) = Browser::start() else { return };
    let project = planted_run();
    browser.open(&project.path(PAGE), 1280);
    assert_has(
        &browser.text("h1"),
        "candidate-1 beats the seed by 0.600 on 20 held-out tasks (95%",
    );
    assert_has(&browser.text("#caveats"), "harnesses ran with no sandbox");

    browser.click("#frontier .validation [data-candidate=candidate-0] .mark");
    browser.wait_for("story.dataset.candidate == 'candidate-0'");
    browser.click("#frontier .test [data-candidate=candidate-1] .mark");
    browser.wait_for("story.dataset.candidate == 'candidate-1'");
    browser.click("#story > details:last-of-type summary");
    browser.wait_for("story.querySelector(':scope > details:last-of-type .passage')");
    let story = browser.text("#story");
    for place in ["PROPOSAL", "REVIEW", "CONTENT", "INPUT", "ANSWER", "ERROR", "LABEL"] {
        assert_has(&story, &shown(place));
    }
    assert_has(&story, "<img src=x.png onerror=alert(1)>FILE.txt");
    assert_has(&story, "You are the reviewer");
    assert_has(&browser.text("#story .source.added:has(.keyword)"), "assert not text.endswith");

    browser.click("#story .misses .cell.wrong");
    let trace = browser.text("dialog[open]");
    assert_has(&trace, "candidate-1 on search task <i>208</i>");
    assert_has(&trace, &format!("prompt (user)\nlevel 8: {} SEARCH-ITEM 208", shown("INPUT")));
    assert_has(&trace, &format!("reply\n{}", shown("ANSWER")));
    assert_has(&trace, &format!("expected\n{}", shown("LABEL")));
    browser.click("dialog .close");

    browser.click("#roster [data-candidate=candidate-2]");
    browser.wait_for("story.dataset.candidate == 'candidate-2'");
    assert_has(&browser.text("#story blockquote"), &shown("BLOCKER"));
    assert_eq!(browser.text("#story blockquote pre"), "level = 7");
    assert_has(&browser.text("#course"), "1 blocked");

    assert_eq!(browser.count("#planted, img, main script"), 0);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn the_grid_the_confusion_table_and_the_comparison_work_by_keyboard_on_a_phone() {
    let Some(mut browser) = Browser::start() else { return };
    let project = planted_run();
    browser.open(&project.path(PAGE), 375);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);

    assert_eq!(browser.count("#tasks tbody tr"), 20);
    browser.focus("#tasks select[name=tasks]");
    browser.press("ArrowDown");
    assert_eq!(browser.count("#tasks tbody tr"), 12, "the tasks on which they differ");
    browser.focus("#tasks input");
    browser.call("Input.insertText", json!({"text": "item 21"}));
    assert_eq!(browser.count("#tasks tbody tr"), 6);
    browser.focus("#tasks td .cell");
    ["ArrowDown", "ArrowRight", "Enter"].iter().for_each(|key| browser.press(key));
    assert_has(&browser.text("dialog[open] h3"), "candidate-0 on search task <i>213</i>");
    browser.press("Escape");
    browser.wait_for("!trace.open && document.activeElement.matches('#tasks .cell')");
    browser.press("Tab");
    assert_eq!(browser.evaluate("document.activeElement.matches('.cell')"), false);

    browser.focus("#frontier .search [data-candidate=candidate-1]");
    ["ArrowRight", "Enter"].iter().for_each(|key| browser.press(key));
    browser.wait_for("story.dataset.candidate == 'candidate-0'");
    let counts = "[...story.querySelectorAll('.matrix tbody tr')]
        .map(row => [...row.querySelectorAll('td')].map(cell => Number(cell.innerText)))";
    assert_eq!(browser.evaluate(counts), json!([[2, 2, 6], [0, 2, 8]]));

    assert_has(&browser.text("#compare"), "candidate-1 wins 12, loses 0 and ties 8");
    assert_has(&browser.text("#compare .source.removed"), "level = 2");

    let ink = "getComputedStyle(document.body).color";
    let light = browser.evaluate(ink);
    browser.focus("#theme");
    browser.press("Enter");
    assert_ne!(browser.evaluate(ink), light);
    browser.call("Emulation.setEmulatedMedia", json!({"media": "print"}));
    assert_eq!(browser.evaluate(ink), light, "paper is white");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn runs_that_show_no_gain_say_why() {
    let mut browser = Browser::start();
    let mut reads = |project: &Project, parts: &[&str]| {
        parts.iter().for_each(|part| assert_has(&project.read(PAGE), part));
        if let Some(browser) = &mut browser {
            browser.open(&project.path(PAGE), 1280);
            assert_has(&browser.text("h1"), parts[0]);
            assert_eq!(browser.complaints(), [""; 0]);
        }
    };
    let mock = Script::default().drafts(1, &[&harness(1)]).serve();
    let worse = toy(&mock);
    worse.optimize("--model openai:agent --iterations 1 --candidates 1");
    reads(&worse, &["No gain: no candidate beat the seed on validation."]);

    let mock = Script::default().serve();
    let lucky = toy(&mock);
    lucky.optimize("--model openai:agent --iterations 1 --candidates 1 --no-test");
    reads(&lucky, &["candidate-1 is ahead, but has not been tested", "metaharness test r"]);
    lucky.run("eval seed --split test").exits(0);
    lucky.run("test").exits(0).says("Report: runs/r/report.html");
    reads(&lucky, &["differs from the seed by +0.100", "may be luck", "looked at 2 times"]);

    let seeds = toy(&mock);
    seeds.write("seed/harness.py", knobbed());
    seeds.optimize("--iterations 0");
    reads(&seeds, &["only seeds have been scored", "No agents took part", "only 20 tasks"]);

    let mock = Mock::start(|_| Reply::error(402, "no credit is left"));
    let broken = toy(&mock);
    broken.run("optimize --run r --model openai:agent").exits(1);
    reads(&broken, &["There is no result", "A fault stopped this run", "no credit is left"]);
}

#[test]
fn it_holds_no_key_and_no_held_out_task_unless_asked() {
    let (ours, theirs) = ("a-key-of-no-known-shape", format!("sk-{}", "x".repeat(30)));
    let code = format!("# {ours}\n'''\n{theirs}'''\n{}", harness(8));
    let mock = Script::default().drafts(1, &[&code]).serve();
    let project = toy(&mock).with_env("OPENAI_API_KEY", ours);
    project.optimize("--model openai:agent --iterations 1 --candidates 1");
    let page = project.read(PAGE);
    assert_has(&page, "SEARCH-ITEM");
    assert_has(&page, "[key removed]");
    for secret in [ours, &theirs, "VALIDATION-ITEM", "TEST-ITEM", "ans301", "ans401", &mock.url] {
        assert!(!page.contains(secret), "the page holds {secret}");
    }

    project.run("report --with-held-out -o mine.html").exits(0).says("holds the held-out tasks");
    let mine = project.read("mine.html");
    ["VALIDATION-ITEM 301", "level 8: TEST-ITEM 401"].iter().for_each(|it| assert_has(&mine, it));
    assert!(!mine.contains(ours));
    assert_eq!(project.read(PAGE), page);
}

#[test]
fn what_does_not_fit_is_left_out_and_named() {
    let mock = Script::default().serve();
    let project = toy(&mock);
    let chatty = "[self.ctx.log(f'{text} {n} ' + 'x' * 15000) for n in range(25)]; level =";
    project.write("seed/harness.py", harness(2).replace("level =", chatty));
    let more = |n| format!("{}\n", json!({"input": format!("MORE {n}"), "expected": "none"}));
    project.write("search.jsonl", (0..80).map(more).collect::<String>());
    project.optimize("--model openai:agent --iterations 0 --no-test");
    let written = project.run("report --json").exits(0).json();
    assert!((20_000_000..25_000_000).contains(&written["bytes"].as_u64().unwrap()), "{written}");
    let note = written["left_out"][0].as_str().unwrap();
    assert_has(note, "of 80 traces, of candidate-0");
    assert_has(&project.read(PAGE), note);
}

#[test]
fn open_hands_the_page_to_the_users_browser() {
    let mock = Script::default().serve();
    let project = toy(&mock).with_env("BROWSER", "./browser");
    project.optimize("--model openai:agent --iterations 0 --no-test");
    project.run("report --open").exits(0).says("cannot start `./browser`").prints(PAGE);
    project.write("browser", "#!/bin/sh\necho \"$1\" > draft; mv draft opened\n");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(project.path("browser"), mode).unwrap();
    project.run("report r --open").exits(0);
    wait_until("the browser starts", || project.path("opened").exists());
    assert!(project.read("opened").trim_end().ends_with(PAGE));
}

#[test]
fn the_first_screen_says_what_changed_what_it_costs_and_what_got_worse() {
    let Some(mut browser) = Browser::start() else { return };
    // The seed always says `cat`. The winner is right but for the cats whose numbers end in 0.
    let label = |number: usize| if number % 10 < 2 { "cat" } else { "dog" };
    let edit = editing(&["echo 'level 9' > prompts/level.md"]);
    let fixed =
        Mock::start(move |call| match call.last().rsplit(' ').next().unwrap().parse::<usize>() {
            Ok(number) if call.mentions("level 9") => {
                Reply::text(if number % 10 == 1 { "cat" } else { "dog" })
            }
            _ => Reply::text("cat"),
        });
    let project = toy_app(&edit);
    for (hundreds, split) in (1..).zip(["train", "search", "validation", "test"]) {
        let task = |n| json!({"input": format!("{split} pet {}", 100 * hundreds + n), "expected": label(n)});
        project.write_lines(&format!("{split}.jsonl"), (0..20).map(task));
    }
    project.write("brief.md", "# Pets\n\nTell cats from dogs.\n\nMore for the agents.");
    project.set("", "brief = \"brief.md\"");
    project.set(
        "model",
        &format!("base_url = \"{}\"\nprice = {{ input = 100, output = 100 }}", fixed.url),
    );
    project.optimize("--iterations 1 --candidates 1 --budget none");

    browser.open(&project.path(PAGE), 1280);
    let summary = browser.text("#summary");
    for fact in [
        "Tell cats from dogs.\n",
        "equals the expected one",
        "openai:fixed",
        "Ask for a higher level. In prompts/level.md.",
    ] {
        assert_has(&summary, fact);
    }
    assert_has(&browser.text("#tiles"), "Cost of 1,000 requests, on test\n$1.");
    assert_has(&browser.text("#tiles"), "Seconds a request, on test");
    assert_has(&browser.text("#worse"), "1 of 2 classes, on test");
    assert_has(&browser.text("#worse"), "cat\n1.00 → 0.50 on 4");
    assert_has(&browser.text("#fixed"), "16 of 20 search examples");
    assert_has(&browser.text("#broken"), "search pet 2");
    assert!(!project.read(PAGE).contains("test pet"));
    browser.open(&project.path(PAGE), 375);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
}
