//! The user's files, as they are on disk.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

use super::file_tree::{FileEntry, FileTree};
use crate::error::{Error, ErrorContext, Result};

/// A link is refused: writing through it would change a file that the run never saw.
pub fn read(folder: &Path, name: &str) -> Result<Option<FileEntry>> {
    let mut steps = Path::new(name).ancestors().filter(|step| !step.as_os_str().is_empty());
    if let Some(link) = steps.find(|step| folder.join(step).is_symlink()) {
        return Err(Error::Input(format!(
            "{} is a link, and nothing is written through one",
            link.display()
        )));
    }
    match FileEntry::read(&folder.join(name)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).or_input(format_args!("cannot read {name}")),
    }
}

/// Every new file is on the disk before any takes an old one's place.
pub fn write(folder: &Path, before: &FileTree, after: &FileTree) -> Result<()> {
    let mut drafts = Vec::new();
    for change in after.changes_from(before) {
        let path = folder.join(change.name);
        let draft = change.new.map(|file| draft_of(&path, file)).transpose();
        drafts.push((draft.or_cannot("write", &path)?, path));
    }
    for (draft, path) in drafts {
        match draft {
            Some(draft) => draft.persist(&path).map(drop).or_cannot("write", &path)?,
            None => fs::remove_file(&path).or_cannot("remove", &path)?,
        }
    }
    Ok(())
}

/// Beside `path`, with the permissions that it has now.
fn draft_of(path: &Path, file: &FileEntry) -> io::Result<NamedTempFile> {
    let folder = Path::new(".").join(path.with_file_name(""));
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    let mode = path.metadata().or_else(|_| draft.path().metadata())?.permissions().mode();
    let mode = match (mode & 0o100 != 0, file.executable) {
        (false, true) => mode | (mode & 0o444) >> 2,
        (true, false) => mode & !0o111,
        _ => mode,
    };
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.write_all(&file.bytes)?;
    draft.as_file().sync_all().map(|()| draft)
}
