//! What users have stored must open in every later release.
//!
//! `tests/formats/v1/` is a project as version 1 of each format wrote it, against a scripted model.
//! Never write it again: a new version gets a folder of its own.

use serde_json::json;

use crate::support::*;

const READERS: [&str; 9] = [
    "runs",
    "status",
    "frontier",
    "show winner",
    "diff winner",
    "failures",
    "report",
    "history --run r top",
    "export --patch",
];

/// Its `.metaharness` is stored as `project`, without the file that has git ignore it.
fn stored() -> Project {
    let (project, root) =
        (Project::empty(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/v1"));
    for file in files_in(root.as_ref()) {
        let name = file.strip_prefix(root).unwrap().to_str().unwrap().replacen(
            "project/",
            ".metaharness/",
            1,
        );
        project.write(&name, std::fs::read(&file).unwrap());
    }
    project
}

fn files_in(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    all.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

#[test]
fn a_stored_run_is_read_whole_and_goes_on() {
    let mock = Script::default().serve();
    let project = stored().with_env("OPENAI_BASE_URL", &mock.url);
    let before = project.json("runs/r/summary.json");
    for line in READERS {
        project.run(line).exits(0);
    }
    project.run("show winner").prints("candidate-1: verified").prints("Review: passed");
    assert_eq!(project.optimize("--resume")["candidates"], before["candidates"]);
    assert_eq!(mock.count(), 0);
    let after = project.optimize("--resume --iterations 2");
    assert_eq!(
        json!([after["candidates"][2]["outcome"], after["winner"]]),
        json!(["verified", "candidate-2"])
    );
    let manifest = project.json("runs/r/run.json");
    assert_eq!(
        json!([manifest["version"], manifest["caveats"]]),
        json!([2, [{"kind": "exposed", "by": "no_sandbox"}]])
    );
}

#[test]
fn a_stored_cache_still_answers() {
    // The address is part of each key, and nothing listens there.
    let project = stored();
    let address = project.json("runs/r/run.json")["model"]["address"].clone();
    let project = project.with_env("OPENAI_BASE_URL", address.as_str().unwrap());
    let spent = &project.run("eval seed --json").exits(0).json()["spent"];
    assert_eq!(json!([spent["calls"], spent["cached_calls"]]), json!([0, 3]));
}

#[test]
fn a_stored_session_goes_on() {
    let mock = Mock::start(|_| Reply::text("Again."));
    let project = stored().with_env("OPENAI_BASE_URL", &mock.url);
    project
        .run("answer --model openai:m --no-web --workspace . --session session.jsonl more")
        .exits(0);
    let call = &mock.calls()[0];
    assert!(call.mentions("Which seed is it?") && call.mentions("class Harness"), "{call:?}");
}

/// `PROPTEST_CASES` sets how many damaged runs are tried.
#[test]
fn a_damaged_run_gives_a_message_and_never_a_crash() {
    let (project, mut random) = (stored(), fastrand::Rng::with_seed(1));
    let files = files_in(&project.path("runs"));
    let files: Vec<_> = files.iter().filter(|it| it.to_string_lossy().contains(".json")).collect();
    let value = regex::Regex::new(r#"-?[\d.]+|"[^"\\]*"|\[\]|null"#).unwrap();
    let others = [
        "0",
        "-1",
        "1e308",
        "18446744073709551615",
        "null",
        "\"\"",
        "\"candidate-1\"",
        "\"candidate-9\"",
        "[]",
        "{",
    ];
    for case in 0..std::env::var("PROPTEST_CASES").map_or(40, |cases| cases.parse().unwrap()) {
        let file = random.choice(&files).unwrap();
        let whole = std::fs::read_to_string(file).unwrap();
        let Some(found) = random.choice(value.find_iter(&whole).collect::<Vec<_>>()) else {
            continue;
        };
        let mut damaged = whole.clone();
        damaged.replace_range(found.range(), random.choice(others).unwrap());
        std::fs::write(file, &damaged).unwrap();
        for line in READERS {
            let ran = project.run(line);
            assert!(
                matches!(ran.status, Some(0..=2)),
                "case {case}, `{line}` on {file:?}: {ran:?}\n{damaged}"
            );
        }
        std::fs::write(file, whole).unwrap();
    }
}

#[test]
fn scores_that_this_release_would_give_otherwise_are_never_added_to() {
    let mock = Script::default().serve();
    let project = stored().with_env("OPENAI_BASE_URL", &mock.url);
    // As if the earlier scorer had been blind to a zero-width space.
    let path = "runs/r/history/iteration-0/candidate-0/scores.jsonl";
    let mut lines = project.lines(path);
    (lines[0]["answer"], lines[0]["score"]) =
        (json!(format!("{}\u{200b}", lines[0]["expected"].as_str().unwrap())), json!(0.0));
    project.write_lines(path, lines);
    for line in ["optimize --resume", "test"] {
        project.run(line).exits(2).says("scored by an earlier release").says("--from r");
    }
    project.run("report").exits(0);
    project.run("optimize --from r --iterations 0").exits(0);
}
