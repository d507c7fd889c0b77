//! The Python that runs inside a sandbox, from `python/metaharness/_runner/`, and how files are sent to it.

use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::store::FileTree;

const FILE_CHUNK: usize = 1 << 20;

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python/metaharness/_runner");

/// The command that starts a module of the runner. The source of each file is an argument.
pub fn python_command(module: &str) -> Vec<String> {
    let boot = include_str!("../../python/metaharness/_runner/boot.py");
    let files =
        RUNNER.files().filter_map(|file| Some([file.path().to_str()?, file.contents_utf8()?]));
    let python = ["python3", "-s", "-B", "-u", "-X", "utf8", "-c", boot, module];
    python.into_iter().chain(files.flatten()).map(String::from).collect()
}

/// The text of one of its modules, for an export to share.
pub fn runner_source(name: &str) -> &'static [u8] {
    RUNNER.get_file(name).map_or(&[], |file| file.contents())
}

/// A part of one file, as the protocol sends it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "file")]
pub struct FileMessage {
    path: String,
    data: String,
    executable: bool,
}

/// The messages that put `files` in a folder of the sandbox.
pub fn file_messages(folder: &str, files: &FileTree) -> impl Iterator<Item = FileMessage> {
    files.files().flat_map(move |(name, file)| {
        let empty = file.bytes.is_empty().then_some(&[][..]);
        file.bytes.chunks(FILE_CHUNK).chain(empty).map(move |chunk| FileMessage {
            path: format!("{folder}/{name}"),
            data: BASE64_STANDARD.encode(chunk),
            executable: file.executable,
        })
    })
}
