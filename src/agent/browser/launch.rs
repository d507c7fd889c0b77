//! Finds the user's Chromium, and starts it with a profile that is thrown away.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use tempfile::TempDir;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::runtime::Env;
use crate::text;

pub const VARIABLE: &str = "METAHARNESS_BROWSER";

const NAMES: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const FLAGS: [&str; 16] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-startup-window",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--password-store=basic",
    "--use-mock-keychain",
    // Chromium can reach nothing by itself. Tabs are given our proxy.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

/// Chromium wants its pipes as files 3 and 4, which a shell can arrange without `unsafe`.
const REWIRE: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

const LOG: &str = "stderr";

pub fn find(env: &Env) -> Option<PathBuf> {
    let named = env.get(VARIABLE);
    let names = named.as_deref().map_or(NAMES.to_vec(), |name| vec![name]);
    names.into_iter().find_map(|name| match name.contains('/') {
        true => Some(PathBuf::from(name)).filter(|file| file.is_file()),
        false => env.find_program(name),
    })
}

pub struct BrowserProcess {
    child: Child,
    home: TempDir,
}

impl BrowserProcess {
    pub fn start(program: &Path, env: &Env) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let home = tempfile::Builder::new().prefix("metaharness-").tempdir()?;
        let mut child = Command::new("/bin/sh")
            .args(["-c", REWIRE])
            .arg(program)
            .args(FLAGS)
            .arg(format!("--user-data-dir={}/profile", home.path().display()))
            // Chromium will not start its own sandbox as root.
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .env_clear()
            .envs(env.shell("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", home.path()), ("TMPDIR", home.path())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(home.path().join(LOG))?)
            .process_group(0)
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { child, home }, input, output))
    }

    pub fn last_words(&self) -> String {
        text::gist(&fs::read_to_string(self.home.path().join(LOG)).unwrap_or_default(), 600)
    }
}

impl Drop for BrowserProcess {
    fn drop(&mut self) {
        if let Some(id) = self.child.id() {
            let _ = killpg(Pid::from_raw(id.cast_signed()), Signal::SIGKILL);
        }
        // A dying process may yet add a file. `TempDir` then tries a second time.
        let _ = fs::remove_dir_all(self.home.path());
    }
}
