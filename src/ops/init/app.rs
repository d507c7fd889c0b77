//! What `init` makes of the user's own app or prompt.

use serde::Serialize;

use super::choose::{AskUser, ChosenColumns, ColumnFlags, choose};
use super::profile::ColumnProfile;
use crate::domain::Domain;
use crate::domain::app::{AppParameter, entry_parameters, module_files, named_models, prompt};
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

    /// Its function's parameters, or its prompt's placeholders.
    pub(super) fn parameters(&self, project: &Project) -> Result<Vec<AppParameter>> {
        let read = |name: &str| {
            text::read(&project.path(name)).or_input(format_args!("cannot read {name}"))
        };
        let required = |name: &str| AppParameter { name: name.to_owned(), is_optional: false };
        Ok(match (&self.prompt, self.entry.as_ref().zip(self.entry_file(project))) {
            (Some(name), _) => {
                prompt::placeholders(&read(name)?).into_iter().map(required).collect()
            }
            (_, Some((entry, file))) => entry_parameters(&read(&file)?, entry),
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

/// As `choose`, with the columns that the app's parameters name as the input. One parameter alone may
/// have any name.
pub(super) fn choose_for<'a>(
    parameters: &[AppParameter],
    columns: &'a [ColumnProfile],
    flags: &ColumnFlags,
    ask: AskUser<'_>,
) -> Result<ChosenColumns<'a>> {
    if !flags.input.is_empty() {
        return choose(columns, flags, ask);
    }
    let column = |parameter: &AppParameter| {
        columns.iter().find(|column| text::loosen(&column.name) == text::loosen(&parameter.name))
    };
    let (optional, required): (Vec<_>, Vec<_>) = parameters.iter().partition(|it| it.is_optional);
    if let Some(missing) = required.iter().find(|it| required.len() > 1 && column(it).is_none()) {
        return Err(Error::Input(format!(
            "the app needs {}, and no column is called `{}`; rename one of: {}",
            Vec::from_iter(required.iter().map(|it| &*it.name)).join(", "),
            missing.name,
            Vec::from_iter(columns.iter().map(|column| text::headline(&column.name, 40)))
                .join(", ")
        )));
    }
    let input = required.into_iter().filter_map(column).map(|it| it.name.clone()).collect();
    let mut chosen = choose(columns, &ColumnFlags { input, ..flags.clone() }, ask)?;
    for more in optional.into_iter().filter_map(column) {
        if chosen.input.iter().chain(&chosen.expected).all(|taken| taken.name != more.name) {
            chosen.input.push(more);
        }
    }
    Ok(chosen)
}
