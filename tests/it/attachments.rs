//! Images and PDFs as a task's input.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::*;

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn image(number: usize, label: &str) -> Vec<u8> {
    [BASE64_STANDARD.decode(PNG).unwrap(), format!("{number} {label}").into_bytes()].concat()
}

/// It reads the label off the end of the last image.
fn reader() -> Mock {
    Mock::start(|call| {
        let url = call.messages().last().unwrap()["content"][0]["image_url"]["url"].as_str();
        let data = url.unwrap().strip_prefix("data:image/png;base64,").unwrap();
        let bytes = BASE64_STANDARD.decode(data).unwrap();
        saying(call, if bytes.ends_with(b"cat") { "cat" } else { "dog" })
    })
}

fn photos(mock: &Mock) -> Project {
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    let mut table = "photo,label\n".to_owned();
    for (number, label) in ["cat", "dog"].into_iter().cycle().take(24).enumerate() {
        project.write(&format!("photos/{label}{number}.png"), image(number, label));
        table += &format!("photos/{label}{number}.png,{label}\n");
    }
    project.write("pets.csv", table);
    project.run("init pets.csv --fixed-model openai:fixed").exits(0);
    project.set("sandbox", "kind = 'none'");
    project
}

#[test]
fn a_column_of_images_is_searched_stored_once_and_exported() {
    let mock = reader();
    let project = photos(&mock);
    let summary = project.optimize("--iterations 1 --candidates 2");
    assert_eq!(summary["candidates"][0]["validation"]["score"], 1.0);
    assert!(mock.calls().iter().any(|call| call.count("assistant") > 0), "no example was shown");
    assert!(!mock.calls().iter().any(|call| call.mentions(".png")), "a name gives the label away");
    let stored = project.everything_in("runs/r/history") + &project.everything_in(".metaharness");
    assert!(!stored.contains(&PNG[..40]));

    project.run("export r:1 --to shipped").exits(0);
    project.pipe("python3", "shipped/run.py photos/dog1.png", "").exits(0).prints("dog");
    let Some(mut browser) = Browser::start() else { return };
    browser.open(&project.path("runs/r/report.html"), 1280);
    browser.click("#tasks td .cell");
    browser.wait_for("document.querySelector('dialog[open] img')?.naturalWidth == 1");
}

#[test]
fn a_harness_can_read_its_own_file_and_a_train_examples() {
    let mock = reader();
    let project = photos(&mock);
    project.write(
        "it.py",
        "class Harness:\n def __init__(s, ctx): s.ctx = ctx\n \
         def learn(s, examples): assert all(s.label(e['input']) == e['expected'] for e in examples)\n \
         def label(s, part): return s.ctx.file_bytes(part)[-3:].decode()\n solve = label",
    );
    assert_eq!(project.run("eval it.py --json").exits(0).json()["score"], 1.0);
}

#[test]
fn a_pdf_reaches_the_model_as_a_document() {
    let mock = Mock::start(|call| saying(call, "Hi"));
    let project = posting(&mock);
    project.configure("\"openai:fixed\"", "'anthropic:fixed'\nprice = { input = 1, output = 1 }");
    project.set("tasks", "files = 'input'");
    project.write(
        "seed/harness.py",
        "class Harness:\n def __init__(s, ctx): s.solve = ctx.llm\n solve = print",
    );
    for split in ["train", "search", "validation", "test"] {
        project.write(&format!("{split}.pdf"), format!("%PDF-1.4 {split}"));
        project.write_lines(
            &format!("{split}.jsonl"),
            [json!({"input": format!("{split}.pdf"), "expected": "Hi"})],
        );
    }
    assert_eq!(project.run("eval seed --json --budget 0.05").exits(0).json()["score"], 1.0);
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": BASE64_STANDARD.encode("%PDF-1.4 search")});
    let content: &Value = &mock.calls()[0].body["messages"][0]["content"];
    assert_eq!(content, &json!([{"type": "document", "source": source}]));
}

#[test]
fn a_file_that_is_outside_too_large_missing_or_no_image_is_refused() {
    let mock = reader();
    let (project, outside) = (photos(&mock), Project::empty());
    outside.write("x.png", image(0, "cat"));
    std::os::unix::fs::symlink(outside.path("x.png"), project.path("link.png")).unwrap();
    project.write("large.png", [image(0, "cat"), vec![0; 21 << 20]].concat());
    project.write("text.png", "A=1");
    let table = project.read("pets.csv");
    let names = [
        (outside.path("x.png").display().to_string(), "outside the domain's folder"),
        ("link.png".into(), "outside the domain's folder"),
        ("large.png".into(), "past the limit of 20.0 MB"),
        ("gone.png".into(), "does not exist"),
        ("text.png".into(), "is not PNG"),
    ];
    for (name, refusal) in names {
        project.write("pets.csv", format!("{table}{name},cat\n"));
        project.run("eval seeds/plain").exits(2).says(refusal);
    }
}
