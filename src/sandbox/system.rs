//! The host's system files that are lent, read-only, to code with no image.
//!
//! `/etc` is lent file by file, since much of it is secret.

use std::path::PathBuf;

/// The `PATH` inside. The distribution's Python comes first, because one in
/// `/usr/local/bin` is often a link to somewhere that is not lent.
pub const PATH: &str = "/usr/bin:/bin:/usr/local/bin:/usr/sbin:/sbin";

/// Where the temporary folder is, for code that has a root of its own.
pub const TEMP: &str = "/tmp";

/// On most distributions these are links into `/usr`.
pub const LINKS: [&str; 4] = ["/bin", "/sbin", "/lib", "/lib64"];

const PROGRAMS: [&str; 5] = [
    "/usr",
    // Debian reaches BLAS, `awk` and `cc` through these links.
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
];

/// Shells and Node look up the user that they run as.
const USERS: [&str; 3] = ["/etc/passwd", "/etc/group", "/etc/nsswitch.conf"];

/// Names and public certificates: not `/etc/ssl`, which holds private keys.
const NETWORK: [&str; 9] = [
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
];

pub fn for_harnesses() -> Vec<PathBuf> {
    present(&PROGRAMS).chain(present(&LINKS)).collect()
}

pub fn for_jobs(network: bool) -> Vec<PathBuf> {
    let mut paths = for_harnesses();
    paths.extend(present(&USERS));
    if network {
        paths.extend(present(&NETWORK));
    }
    paths
}

fn present(paths: &[&str]) -> impl Iterator<Item = PathBuf> {
    paths.iter().map(PathBuf::from).filter(|path| path.exists())
}
