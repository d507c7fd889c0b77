use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::edit::EditTool;
use super::grep::GrepTool;
use super::read::ReadTool;
use super::write::WriteTool;
use super::*;
use crate::store::FileTree;

fn workspace(files: &[(&str, &str)]) -> (TempDir, Workspace) {
    let root = tempfile::tempdir().unwrap();
    let history = root.path().join("history");
    fs::create_dir(&history).unwrap();
    fs::write(history.join("index.jsonl"), "seen\n").unwrap();
    fs::write(root.path().join("sealed"), "secret").unwrap();
    let mut contents = FileTree::default();
    files.iter().for_each(|&(name, text)| contents.insert(name, text));
    let workspace =
        Workspace::open(&root.path().join("work"), &contents, &[(&history, "history")]).unwrap();
    (root, workspace)
}

fn run<T: FileTool>(workspace: &Workspace, arguments: Value) -> Result<String, String> {
    let tool: T = serde_json::from_value(arguments).unwrap();
    tool.run(workspace, MAX_OUTPUT_BYTES).map_err(|error| format!("{error:?}"))
}

#[test]
fn no_path_or_link_leads_outside() {
    let (root, workspace) = workspace(&[]);
    let sealed = root.path().join("sealed");
    std::os::unix::fs::symlink(&sealed, workspace.folder().join("link")).unwrap();
    for path in ["../sealed", "history/../../sealed", "link", sealed.to_str().unwrap()] {
        assert!(run::<ReadTool>(&workspace, json!({"path": path})).is_err(), "{path}");
    }
    assert_eq!(
        run::<GrepTool>(&workspace, json!({"pattern": "se"})).unwrap(),
        "history/index.jsonl:1: seen\n"
    );
    assert!(
        run::<WriteTool>(&workspace, json!({"path": "history/x", "content": ""}))
            .unwrap_err()
            .contains("read-only")
    );
}

#[test]
fn an_edit_says_why_it_does_not_apply_and_changes_nothing() {
    let (_root, workspace) = workspace(&[("a.py", "x = 1\r\nx = 1\r\ny = 2\r\n")]);
    let edit =
        |old: &str| run::<EditTool>(&workspace, json!({"path": "a.py", "old": old, "new": "z\n"}));
    assert!(edit("w").unwrap_err().contains("is not in the file"));
    assert!(edit("x = 1").unwrap_err().contains("occurs 2 times"));
    assert!(edit("y  = 2").unwrap_err().contains("white space"));
    assert!(edit("y = 2\n").unwrap().contains("line endings"));
    assert_eq!(
        fs::read_to_string(workspace.folder().join("a.py")).unwrap(),
        "x = 1\r\nx = 1\r\nz\r\n"
    );
}

#[test]
fn a_huge_trace_is_paged() {
    let trace = format!("{}needle\n{}", "x".repeat(50 << 20), "line\n".repeat(5_000));
    let (_root, workspace) = workspace(&[("trace", &trace)]);
    let page = run::<ReadTool>(&workspace, json!({"path": "trace"})).unwrap();
    assert!(page.len() < 51_000 && page.ends_with("Go on with offset 2001.]"));
    let found = run::<GrepTool>(&workspace, json!({"pattern": "needle"})).unwrap();
    assert!(found.len() < 1_000 && found.ends_with("xneedle\n"));
}

#[test]
fn a_step_begun_twice_lands_once() {
    let (_root, workspace) = workspace(&[("a.py", "1")]);
    for _ in 0..2 {
        workspace.begin_step(4).unwrap();
        run::<EditTool>(&workspace, json!({"path": "a.py", "old": "1", "new": "1 + 2"})).unwrap();
    }
    assert_eq!(fs::read_to_string(workspace.folder().join("a.py")).unwrap(), "1 + 2");
}
