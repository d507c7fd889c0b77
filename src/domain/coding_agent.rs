//! A coding agent of the user's as the harness. Its files are those that `editable` and `include` name.

use std::path::{Path, PathBuf};

use super::{Domain, app};
use crate::config::{AppConfig, RequirementsFile};
use crate::containers::OutsideAgent;
use crate::error::{Error, ErrorContext, Result};
use crate::model::ModelSpec;
use crate::store::Git;
use crate::text;
use crate::types::ProviderApi;

impl Domain {
    /// `None` unless the harness is one. It calls `model`, and without one is only named.
    pub fn outside_agent(&self, model: Option<&ModelSpec>) -> Result<Option<OutsideAgent>> {
        let Some(app) = self.config.coding_agent() else { return Ok(None) };
        let mut launch = app::launch(app);
        launch["model"] = model.map(|model| model.id.clone()).unwrap_or_default().into();
        launch["is_anthropic"] = model.is_some_and(|it| it.api() == ProviderApi::Messages).into();
        let requirements = match &app.requirements {
            Some(RequirementsFile::Named(name)) => Some(
                text::read(&self.folder.join(name))
                    .or_input(format_args!("cannot read {name}, the app.requirements"))?,
            ),
            Some(RequirementsFile::Switch(false)) => None,
            _ => app.agent.map(|agent| agent.facts().package.to_owned()),
        };
        let (globs, links) = ([app.editable.clone(), app.include.clone()], self.agent_links(app)?);
        Ok(Some(OutsideAgent { launch, requirements, globs, links }))
    }

    /// A link is made again in the container, where it must lead to another of the agent's files.
    fn agent_links(&self, app: &AppConfig) -> Result<Vec<(PathBuf, PathBuf)>> {
        let (root, mut links) = (self.app_folder()?, Vec::new());
        for name in agent_files(app, &root)? {
            let Ok(target) = root.join(&name).read_link() else { continue };
            let real = root.join(&name).canonicalize().unwrap_or_default();
            if target.is_absolute()
                || !real.strip_prefix(&root).is_ok_and(|it| is_of_agent(app, it))
            {
                return Err(Error::Input(format!(
                    "{} is a link to {}, which the agent would not get; add that to app.editable or \
                     app.include, or the link to app.exclude",
                    name.display(),
                    target.display()
                )));
            }
            links.push((name, target));
        }
        Ok(links)
    }
}

/// Within `root`. Git often ignores them.
pub(super) fn agent_files(app: &AppConfig, root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Git::at(root).files(Some(&|path| is_of_agent(app, path)))?;
    files.retain(|path| is_of_agent(app, path));
    Ok(files)
}

fn is_of_agent(app: &AppConfig, path: &Path) -> bool {
    let name = path.to_string_lossy();
    (app.editable.matches(&name) || app.include.matches(&name)) && !app.exclude.matches(&name)
}
