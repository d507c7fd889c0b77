//! Python packages for a task's container: the domain's, and an outside agent's own.
//!
//! Wheels must suit the Python of the task's image, which may not be the sandbox's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::TaskContainers;
use crate::dataset::TaskFolder;
use crate::error::{Error, ErrorContext, Result};
use crate::sandbox::{
    CommandOutput, ContainerCommand, ContainerFiles, ContainerNetworks, ContainerSpec,
    Requirements, TARGET, WorkContainer,
};
use crate::text;

/// Where `environment.requirements` are, in each container.
const PACKAGES: &str = "/opt/packages";

const ASKING_TIMEOUT: Duration = Duration::from_secs(60);

impl TaskContainers {
    /// A fresh container of the task's image, with the domain's packages in it.
    pub(super) async fn start_with_packages(
        &self,
        task: &TaskFolder,
        lent: Option<(PathBuf, PathBuf)>,
        networks: ContainerNetworks<'_>,
    ) -> Result<WorkContainer> {
        let mut spec = ContainerSpec { lent, ..task.container_spec.clone() };
        let packages = self.shared_packages(task).await?;
        if packages.is_some() {
            spec.variables.entry("PYTHONPATH".into()).or_insert(PACKAGES.into());
        }
        let container = self.start(&spec, networks, &container_of(task)).await?;
        if let Some(packages) = packages {
            container.put(&packages).await.or_fault("cannot copy environment.requirements")?;
        }
        Ok(container)
    }

    pub(super) async fn shared_packages(
        &self,
        task: &TaskFolder,
    ) -> Result<Option<ContainerFiles>> {
        let Some(wanted) = self.tests.requirements.as_deref() else { return Ok(None) };
        let python = self.python_of(task, "environment.requirements").await?;
        let mut files = ContainerFiles::default();
        files
            .add_tree(Path::new(PACKAGES), &*self.packages.fitting(&wanted.into(), &python).await?);
        Ok(Some(files))
    }

    /// The loosened names of the domain's packages, with all that they bring in.
    pub async fn package_names(&self, task: &TaskFolder) -> Result<BTreeSet<String>> {
        let files = self.shared_packages(task).await?.unwrap_or_default();
        let name = |path: &Path| {
            let folder = path.strip_prefix(PACKAGES).ok()?.iter().next()?.to_str()?;
            Some(text::loosen(folder.strip_suffix(".dist-info")?.split_once('-')?.0))
        };
        Ok(files.paths().filter_map(name).collect())
    }

    /// Their folder on the host. They are on no path of the task's, so its own code never meets them.
    pub(super) async fn agent_packages(&self, task: &TaskFolder) -> Result<Option<PathBuf>> {
        let Some(agent) = &self.agent else { return Ok(None) };
        let python = self.python_of(task, "a coding agent's way to its model").await?;
        match agent.requirements.as_deref().map(Requirements::from) {
            Some(wanted) => self.packages.to_lend(&wanted, &python).await.map(Some),
            None => Ok(None),
        }
    }

    /// Pip's flags for the task's Python. `need` says what it is wanted for.
    async fn python_of(&self, task: &TaskFolder, need: &str) -> Result<String> {
        let spec = ContainerSpec { health_check: None, ..task.container_spec.clone() };
        let image = spec.image_sources();
        if let Some(known) = self.pythons.lock().get(&image) {
            return Ok(known.clone());
        }
        let container =
            self.start(&spec, ContainerNetworks::default(), &container_of(task)).await?;
        let asking = ContainerCommand::new(r#"python3 -I -c "$1" 2> /dev/null"#, ASKING_TIMEOUT);
        let asked = container.run(ContainerCommand { arguments: &[TARGET], ..asking }).await;
        container.remove().await;
        let CommandOutput { output, status: Some(0) } = asked.or_fault(container_of(task))? else {
            return Err(Error::Input(format!(
                "the image of {} has no working python3, which {need} needs; add it to the image",
                task.path.display()
            )));
        };
        self.pythons.lock().insert(image, output.clone());
        Ok(output)
    }
}

fn container_of(task: &TaskFolder) -> String {
    format!("the container of {}", task.path.display())
}
