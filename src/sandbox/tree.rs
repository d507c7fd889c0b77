//! Files on their way into or out of a task's container, held in memory.
//!
//! What comes out is a candidate's work, so it is never unpacked on the host.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use serde_json::json;
use tar::{EntryType, Header};
use walkdir::WalkDir;

use crate::hash;
use crate::store::{FileEntry, FileTree};

/// By absolute path. Devices, sockets and pipes are left out.
#[derive(Debug, Clone, Default)]
pub struct ContainerFiles(BTreeMap<PathBuf, FileNode>);

#[derive(Debug, Clone)]
struct FileNode {
    content: NodeContent,
    mode: u32,
    owner: (u64, u64),
    modified: u64,
}

#[derive(Debug, Clone)]
enum NodeContent {
    Folder,
    File(Vec<u8>),
    Link(PathBuf),
}

impl ContainerFiles {
    /// The host's `folder`, as root's, at `place`. Links within it are not followed.
    pub fn read(folder: &Path, place: &Path, limit: ByteSize) -> io::Result<Self> {
        Self::read_chosen(folder, place, limit, |_| true)
    }

    /// The same, of only the paths within `folder` that are chosen.
    pub fn read_chosen(
        folder: &Path,
        place: &Path,
        limit: ByteSize,
        is_chosen: impl Fn(&Path) -> bool,
    ) -> io::Result<Self> {
        let (mut tree, mut size) = (Self::default(), 0);
        for entry in WalkDir::new(folder) {
            let entry = entry?;
            if entry.depth() > 0 && !entry.path().strip_prefix(folder).is_ok_and(&is_chosen) {
                continue;
            }
            let (path, metadata) = (entry.path(), fs::symlink_metadata(entry.path())?);
            size += metadata.len();
            within(size, limit)?;
            // A checkout's own modes depend on a umask, and may shut out the task's user.
            let (content, mode) = match metadata.file_type() {
                kind if kind.is_dir() || entry.depth() == 0 => (NodeContent::Folder, 0o755),
                kind if kind.is_symlink() => (NodeContent::Link(fs::read_link(path)?), 0o777),
                kind if !kind.is_file() => continue,
                _ if metadata.mode() & 0o100 == 0 => (NodeContent::File(fs::read(path)?), 0o644),
                _ => (NodeContent::File(fs::read(path)?), 0o755),
            };
            tree.add(place.join(path.strip_prefix(folder).unwrap_or(path)), content, mode);
        }
        Ok(tree)
    }

    /// A tar archive, as if unpacked in `place`.
    pub fn unpack(archive: &[u8], place: &Path, limit: ByteSize) -> io::Result<Self> {
        let (mut tree, mut size) = (Self::default(), 0);
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let (path, header) = (place.join(entry.path()?), entry.header().clone());
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            let content = match header.entry_type() {
                EntryType::Directory => NodeContent::Folder,
                EntryType::Symlink => NodeContent::Link(target),
                EntryType::Link => {
                    NodeContent::File(tree.get(&place.join(target)).unwrap_or_default().to_vec())
                }
                EntryType::Regular => {
                    let mut bytes = Vec::new();
                    entry.read_to_end(&mut bytes)?;
                    NodeContent::File(bytes)
                }
                _ => continue,
            };
            // Hard links make a small archive large.
            if let NodeContent::File(bytes) = &content {
                size += bytes.len() as u64;
                within(size, limit)?;
            }
            let (mode, owner) = (header.mode()? & 0o777, (header.uid()?, header.gid()?));
            let modified = header.mtime().unwrap_or_default();
            tree.0.insert(path, FileNode { content, mode, owner, modified });
        }
        Ok(tree)
    }

    /// A tar archive to unpack at `/`.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, FileNode { content, mode, owner, modified }) in &self.0 {
            let name = Path::new(".").join(path.strip_prefix("/").unwrap_or(path));
            let (kind, bytes) = match content {
                NodeContent::Folder => (EntryType::Directory, &[][..]),
                NodeContent::File(bytes) => (EntryType::Regular, &bytes[..]),
                NodeContent::Link(_) => (EntryType::Symlink, &[][..]),
            };
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(bytes.len() as u64);
            header.set_mode(*mode);
            header.set_uid(owner.0);
            header.set_gid(owner.1);
            header.set_mtime(*modified);
            match content {
                NodeContent::Link(target) => archive.append_link(&mut header, name, target)?,
                _ => archive.append_data(&mut header, name, bytes)?,
            }
        }
        archive.into_inner()
    }

    pub fn add_file(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        self.add(path.into(), NodeContent::File(bytes.into()), 0o755);
    }

    /// These files, as root's, within `place`.
    pub fn add_tree(&mut self, place: &Path, tree: &FileTree) {
        for (name, file) in tree.files() {
            let mode = if file.executable { 0o755 } else { 0o644 };
            self.add(place.join(name), NodeContent::File(file.bytes.clone()), mode);
        }
    }

    pub fn add_link(&mut self, path: PathBuf, target: PathBuf) {
        self.add(path, NodeContent::Link(target), 0o777);
    }

    /// One that any user may write to.
    pub fn add_folder(&mut self, path: impl Into<PathBuf>) {
        self.add(path.into(), NodeContent::Folder, 0o777);
    }

    fn add(&mut self, path: PathBuf, content: NodeContent, mode: u32) {
        // In 1980, since zip files and so Python's wheels cannot hold an earlier time.
        self.0.insert(path, FileNode { content, mode, owner: (0, 0), modified: 315_619_200 });
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn retain(&mut self, keeps: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| keeps(path));
    }

    pub fn get(&self, path: &Path) -> Option<&[u8]> {
        match &self.0.get(path)?.content {
            NodeContent::File(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.0.keys().filter_map(|path| Some((path.as_path(), self.get(path)?)))
    }

    /// Of its files and links.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let nodes = self.0.iter().filter(|(_, node)| !matches!(node.content, NodeContent::Folder));
        nodes.map(|(path, _)| path.as_path())
    }

    /// The plain files within `place`, by their paths from there.
    pub fn tree_at(&self, place: &Path) -> FileTree {
        let entry = |(path, node): (&PathBuf, &FileNode)| {
            let name = path.strip_prefix(place).ok()?;
            let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
            let bytes = self.get(path).filter(|_| is_plain)?.to_vec();
            Some((
                name.to_str()?.to_owned(),
                FileEntry { bytes, executable: node.mode & 0o100 != 0 },
            ))
        };
        self.0.iter().filter_map(entry).collect()
    }

    /// Makes the chosen paths what they are in `original`, or absent.
    pub fn revert(&mut self, original: &Self, is_chosen: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| !is_chosen(path));
        let chosen = original.0.iter().filter(|(path, _)| is_chosen(path));
        for (path, node) in chosen {
            // Where its folder has become a link, it would be written somewhere else.
            let parent = path.parent().and_then(|parent| self.0.get(parent));
            if parent.is_some_and(|parent| matches!(parent.content, NodeContent::Folder)) {
                self.0.insert(path.clone(), node.clone());
            }
        }
    }

    /// Drops each link that might lead anywhere but into one of `places`.
    pub fn confine_links(&mut self, places: &[&Path]) {
        self.0.retain(|path, node| match &node.content {
            NodeContent::Link(target) => destination(path, target)
                .is_some_and(|end| places.iter().any(|place| end.starts_with(place))),
            _ => true,
        });
    }

    /// Of names and contents only.
    pub fn hash(&self) -> String {
        let describe = |(path, node): (&PathBuf, &FileNode)| match &node.content {
            NodeContent::Folder => json!([path.to_string_lossy()]),
            NodeContent::File(bytes) => json!([path.to_string_lossy(), hash::of_bytes(bytes)]),
            NodeContent::Link(to) => json!([path.to_string_lossy(), "link", to.to_string_lossy()]),
        };
        hash::of_json(&self.0.iter().map(describe).collect())
    }
}

pub(super) fn within(size: u64, limit: ByteSize) -> io::Result<()> {
    match size > limit.as_u64() {
        true => Err(io::Error::other(format!("it is larger than the limit of {limit}"))),
        false => Ok(()),
    }
}

/// `None` if `..` follows a name, which may itself be a link to anywhere.
fn destination(link: &Path, target: &Path) -> Option<PathBuf> {
    let (mut end, mut has_descended) = (link.parent()?.to_owned(), false);
    for part in target.components() {
        match part {
            Component::ParentDir if has_descended => return None,
            Component::ParentDir => drop(end.pop()),
            Component::CurDir => {}
            other => {
                has_descended = true;
                end.push(other);
            }
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_links_that_surely_stay_inside_are_kept() {
        let mut tree = ContainerFiles::default();
        let targets =
            ["b", "../c", "/app/d", "../../tests", "/tests/e", "here/../../tests", "/apple"];
        for (number, target) in targets.into_iter().enumerate() {
            tree.add(format!("/app/a/{number}").into(), NodeContent::Link(target.into()), 0o777);
        }
        tree.confine_links(&[Path::new("/app")]);
        assert_eq!(
            Vec::from_iter(tree.0.keys()),
            ["/app/a/0", "/app/a/1", "/app/a/2"].map(Path::new)
        );
    }

    #[test]
    fn nothing_is_put_back_through_a_link() {
        let (mut original, mut changed) = (ContainerFiles::default(), ContainerFiles::default());
        original.add_folder("/app/a");
        original.add_file("/app/a/b", "kept");
        changed.add("/app/a".into(), NodeContent::Link("/usr/bin".into()), 0o777);
        changed.revert(&original, |path| path.ends_with("b"));
        assert_eq!(changed.files().count(), 0);
    }

    #[test]
    fn packing_loses_nothing() {
        let mut tree = ContainerFiles::default();
        tree.add_folder("/app");
        tree.add_file(format!("/app/{}", "long".repeat(40)), "text");
        tree.add("/app/link".into(), NodeContent::Link("far".repeat(50).into()), 0o777);
        let back =
            ContainerFiles::unpack(&tree.pack().unwrap(), Path::new("/"), ByteSize::mb(1)).unwrap();
        assert_eq!(Vec::from_iter(back.0.keys()), Vec::from_iter(tree.0.keys()));
        assert_eq!(Vec::from_iter(back.files()), Vec::from_iter(tree.files()));
    }
}
