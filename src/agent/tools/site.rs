//! The workspace as a web site, for the tools that open its pages.

use std::path::Path;

use super::path::WorkspacePath;
use crate::agent::browser::LocalSite;
use crate::agent::workspace::Workspace;

/// The files under `root`, as far as `read` could read them.
pub fn workspace_site(workspace: &Workspace, root: &str) -> LocalSite {
    let (workspace, root) = (workspace.clone(), root.to_owned());
    LocalSite::new(move |path| {
        let path = Path::new(&root).join(path);
        WorkspacePath::find(&workspace, path.to_str()?).ok()?.bytes(MAX_SERVED_SIZE).ok()
    })
}

const MAX_SERVED_SIZE: u64 = 32 << 20;
