//! What `init` makes of the user's own app or prompt.

use serde::Serialize;

use super::profile::ColumnProfile;
use crate::domain::Domain;
use crate::domain::app::{entry_parameters, module_files, named_models, prompt};
use crate::error::{Error, ErrorContext, Result};
use crate::runtime::Project;
use crate::text;

/// `[app]`, as the flags give it.
#[derive(Default, Serialize)]
pub struct AppFlags {
    pub entry: Option<String>,
    pub command: Vec<String>,
    pub prompt: Option<String>,
    pub editable: Vec<String>,
    pub output: Option<String>,
}

#[derive(Serialize)]
pub struct AppChoices {
    #[serde(flatten)]
    pub flags: AppFlags,
    /// How many a sandbox gets.
    pub files: usize,
    pub editable_files: Vec<String>,
    /// They hold held-out tasks, or cannot be searched for them.
    pub left_out: Vec<String>,
    /// The hosted models that its code names, the commonest first.
    pub models: Vec<String>,
}

impl AppFlags {
    /// With paths as the domain file has them. By default, the entry's own file is editable.
    pub(super) fn completed(mut self, project: &Project) -> Result<Self> {
        let root = project.path(".").canonicalize().or_input("cannot find this folder")?;
        let within = |path: &mut String| {
            let inner = std::path::Path::new(path).strip_prefix(&root).ok();
            let inner = inner.map_or(path.as_str().into(), |inner| inner.to_string_lossy());
            *path = inner.trim_start_matches("./").to_owned();
        };
        self.prompt.iter_mut().chain(&mut self.editable).for_each(within);
        if self.editable.is_empty() {
            self.editable.extend(self.entry_file(project));
        }
        Ok(self)
    }

    fn entry_file(&self, project: &Project) -> Option<String> {
        let module = self.entry.as_ref()?.rsplit_once(':')?.0;
        module_files(module).find(|name| project.path(name).is_file())
    }

    /// What it must be given: its function's parameters that have no default, or its placeholders.
    pub(super) fn needs(&self, project: &Project) -> Result<Vec<String>> {
        let read = |name: &str| {
            text::read(&project.path(name)).or_input(format_args!("cannot read {name}"))
        };
        Ok(match (&self.prompt, self.entry.as_ref().zip(self.entry_file(project))) {
            (Some(name), _) => {
                prompt::placeholders(&read(name)?).into_iter().map(str::to_owned).collect()
            }
            (_, Some((entry, file))) => {
                let parameters = entry_parameters(&read(&file)?, entry).into_iter();
                parameters.filter(|(_, has_default)| !has_default).map(|(name, _)| name).collect()
            }
            _ => Vec::new(),
        })
    }

    pub(super) fn choices(self, domain: &Domain) -> Result<AppChoices> {
        let Some((app, found)) = domain.config.app.as_ref().zip(domain.app_files()?) else {
            return Err(Error::Input("give --entry, --command or --prompt".into()));
        };
        domain.requirements(&found.files)?;
        let names = || found.files.files().map(|(name, _)| name);
        let editable_files =
            Vec::from_iter(names().filter(|it| app.is_editable(it)).map(str::to_owned));
        if editable_files.is_empty() && !self.editable.is_empty() {
            return Err(Error::Input(format!(
                "--editable {} matches none of the files that git sees here; `*` stays within a \
                 folder, and `**` crosses them",
                self.editable.join(" ")
            )));
        }
        Ok(AppChoices {
            flags: self,
            files: names().count(),
            editable_files,
            left_out: [&found.with_answers[..], &found.unsearchable].concat(),
            models: named_models(&found.files),
        })
    }
}

/// The columns that have these names. One name alone may stand for any input, and then gives none.
pub(super) fn columns_for(needs: &[String], columns: &[ColumnProfile]) -> Result<Vec<String>> {
    let column = |need: &String| {
        let found = columns.iter().find(|column| text::loosen(&column.name) == text::loosen(need));
        found.map(|column| column.name.clone())
    };
    match needs.iter().find(|need| column(need).is_none()) {
        Some(need) if needs.len() > 1 => Err(Error::Input(format!(
            "the app needs {}, and no column is called `{need}`; add or rename one, among: {}",
            needs.join(", "),
            Vec::from_iter(columns.iter().map(|column| text::headline(&column.name, 40)))
                .join(", ")
        ))),
        _ => Ok(needs.iter().filter_map(column).collect()),
    }
}
