//! Builds a root that holds only what the plan lends, and moves into it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{chdir, pivot_root};

use super::plan::{ConfinementPlan, DEVICES};
use crate::error::{ErrorContext, Result};
use crate::sandbox::system;

/// An empty file takes kernel memory, which a limit on size does not count.
const TEMP_FILES: u32 = 200_000;

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    // `multiprocessing` keeps its locks here.
    ("/dev/shm", system::TEMP),
];

const NO_TEXT: Option<&str> = None;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum MountAccess {
    Read,
    Write,
}

/// Needs a mount namespace of our own, and the right to mount in it.
pub fn enter(plan: &ConfinementPlan) -> Result<()> {
    // Under a strict mask, the user `nobody` could not reach the mount points.
    let mask = umask(Mode::from_bits_truncate(0o022));
    let private = MsFlags::MS_REC | MsFlags::MS_PRIVATE;
    mount(NO_TEXT, "/", NO_TEXT, private, NO_TEXT).or_fault("cannot make mounts private")?;

    let root = plan.scratch.canonicalize().or_cannot("find", &plan.scratch)?.join("root");
    mount_new("tmpfs", &root, MsFlags::empty(), "mode=755")?;
    let temp = format!("mode=1777,size={},nr_inodes={TEMP_FILES}", plan.temp_size);
    mount_new("tmpfs", &under(&root, &plan.temp), MsFlags::empty(), &temp)?;
    // Read-only, as root needs no capability to write to much of `/proc/sys`.
    mount_new("proc", &root.join("proc"), MsFlags::MS_RDONLY | MsFlags::MS_NOEXEC, "")?;

    let devices = DEVICES.iter().map(Path::new);
    let readable = devices.chain(plan.readable.iter().map(PathBuf::as_path));
    let writable = plan.folder.as_deref().map(|path| (path, MountAccess::Write));
    // In order of path, so that a folder never covers what is inside it.
    let mut shown = BTreeMap::new();
    let mut links = Vec::from(DEVICE_LINKS.map(|(link, real)| (Path::new(link), real.into())));
    for (path, access) in readable.map(|path| (path, MountAccess::Read)).chain(writable) {
        let real = path.canonicalize().or_cannot("find", path)?;
        shown.insert(real.clone(), access);
        links.push((path, real));
    }
    for (real, &access) in &shown {
        if inherited(&shown, real) != Some(access) {
            bind(real, &under(&root, real), access).or_cannot("mount", real)?;
        }
    }
    for path in plan.hidden.iter().filter(|path| path.exists()) {
        cover(&under(&root, path)).or_cannot("hide", path)?;
    }

    pivot(&root).or_fault("cannot change the root")?;
    // Only now, when no link can lead back out to the host.
    for (path, real) in links {
        link(path, &real).or_cannot("link", path)?;
    }
    make_read_only(Path::new("/")).or_fault("cannot make the root read-only")?;
    umask(mask);
    Ok(())
}

/// The access that `path` has from the nearest shown folder above it.
fn inherited(shown: &BTreeMap<PathBuf, MountAccess>, path: &Path) -> Option<MountAccess> {
    path.ancestors().skip(1).find_map(|folder| shown.get(folder).copied())
}

fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn mount_new(kind: &str, at: &Path, flags: MsFlags, options: &str) -> Result<()> {
    fs::create_dir_all(at).or_cannot("create", at)?;
    let flags = flags | MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    mount(Some(kind), at, Some(kind), flags, Some(options))
        .or_fault(format_args!("cannot mount {kind}"))
}

fn bind(source: &Path, at: &Path, access: MountAccess) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(at)?;
    } else if !at.exists() {
        at.parent().map(fs::create_dir_all).transpose()?;
        File::create_new(at)?;
    }
    mount(Some(source), at, NO_TEXT, MsFlags::MS_BIND | MsFlags::MS_REC, NO_TEXT)?;
    if access == MountAccess::Write {
        return Ok(());
    }
    make_read_only(at)?;
    // A bind brings along the mounts beneath it, but a remount skips them.
    let table = fs::read("/proc/self/mounts")?;
    for point in mount_points(&String::from_utf8_lossy(&table)) {
        if point.starts_with(at) && point != at {
            match make_read_only(&point) {
                // It is covered by another mount, or closed to us.
                Ok(()) | Err(Errno::ENOENT | Errno::EINVAL | Errno::EACCES) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(())
}

/// A mount point cannot be moved or linked to, and a device on a mount that
/// allows none cannot be opened, so the file does not pass for an empty one.
fn cover(at: &Path) -> nix::Result<()> {
    let closed = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    if at.is_dir() {
        return mount(Some("tmpfs"), at, Some("tmpfs"), closed, Some("mode=000"));
    }
    mount(Some("/dev/null"), at, NO_TEXT, MsFlags::MS_BIND, NO_TEXT)?;
    mount(NO_TEXT, at, NO_TEXT, MsFlags::MS_REMOUNT | MsFlags::MS_BIND | closed, NO_TEXT)
}

fn make_read_only(point: &Path) -> nix::Result<()> {
    // In a user namespace, a remount that leaves out one of these is refused.
    let had = statvfs(point)?.flags();
    let mut flags =
        MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID;
    flags.set(MsFlags::MS_NODEV, had.contains(FsFlags::ST_NODEV));
    flags.set(MsFlags::MS_NOEXEC, had.contains(FsFlags::ST_NOEXEC));
    mount(NO_TEXT, point, NO_TEXT, flags, NO_TEXT)
}

fn mount_points(table: &str) -> impl Iterator<Item = PathBuf> {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let points = table.lines().filter_map(|line| line.split(' ').nth(1));
    points.map(move |point| {
        let unescape = |text: String, (code, plain)| text.replace(code, plain);
        escapes.into_iter().fold(point.to_owned(), unescape).into()
    })
}

/// Stacks the old root on the new one and lets it go, as `pivot_root(2)` shows.
fn pivot(root: &Path) -> nix::Result<()> {
    chdir(root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    chdir("/")
}

/// Makes `path` lead to `real`, unless something is there already.
fn link(path: &Path, real: &Path) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    if path.symlink_metadata().is_ok() {
        return Ok(());
    }
    symlink(real, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mount_points_are_unescaped_once() {
        let table = "tmpfs /my\\040files tmpfs rw 0 0\nproc /a\\134040 proc rw 0 0\n";
        let points: Vec<_> = mount_points(table).collect();
        assert_eq!(points, [Path::new("/my files"), Path::new(r"/a\040")]);
    }

    #[test]
    fn the_nearest_folder_decides_what_is_inherited() {
        let shown =
            BTreeMap::from([("/a".into(), MountAccess::Read), ("/a/b".into(), MountAccess::Write)]);
        assert_eq!(inherited(&shown, Path::new("/a/b/c")), Some(MountAccess::Write));
        assert_eq!(inherited(&shown, Path::new("/a/b")), Some(MountAccess::Read));
        assert_eq!(inherited(&shown, Path::new("/ab")), None);
    }
}
