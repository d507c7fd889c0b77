//! A domain from a file of examples: labelled ones, or a log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::app::{AppChoices, AppFlags, choose_for};
use super::choose::{AnswerKind, AskUser, ChosenColumns, ColumnFlags, usual_names};
use super::client::ClientDomain;
use super::draft::{DomainDraft, WrittenDomain, refuse_to_overwrite, toml};
use super::log::LogChoices;
use super::profile::{self, ColumnProfile};
use super::sources::ExampleFiles;
use crate::config::{DOMAIN_FILE, DomainFile};
use crate::dataset::{DataFile, GROUP, log_column};
use crate::domain::{Domain, bundled};
use crate::error::Result;
use crate::model::{EXAMPLE_AGENT, KEYLESS_MODEL, Provider};
use crate::runtime::Project;
use crate::store::FileTree;
use crate::template;
use crate::types::{DomainSource, Split};

const SEED: &str = "seeds/plain";

/// In characters. Word overlap says little about answers longer than this.
const LONG_ANSWER: usize = 200;

#[derive(Serialize)]
pub struct ExampleChoices {
    pub rows: usize,
    pub input: Vec<String>,
    /// Those of the input that name images or PDFs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub expected: Vec<String>,
    pub group: Option<String>,
    pub unused: Vec<String>,
    pub kind: AnswerKind,
    pub labels: Option<usize>,
    pub scorer: &'static str,
    pub case_sensitive: bool,
    pub model: String,
    pub splits: BTreeMap<Split, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<AppChoices>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogChoices>,
    pub notes: Vec<&'static str>,
}

/// With `app`, that is the harness. Otherwise a seed is written.
pub fn init_from_examples(
    project: &Project,
    sources: &ExampleFiles,
    flags: &ColumnFlags,
    app: Option<AppFlags>,
    model: Option<&str>,
    client: Option<&ClientDomain>,
    ask: AskUser<'_>,
) -> Result<WrittenDomain<ExampleChoices>> {
    let folder = client.map_or(Path::new(""), |client| &client.folder);
    let home = &Project::new(project.path(folder));
    refuse_to_overwrite(home, app.is_none().then_some(SEED).as_slice())?;
    model.map(Provider::split).transpose()?;
    let app = app.map(|app| app.completed(project)).transpose()?;
    let parameters = app.as_ref().map(|app| app.parameters(project)).transpose()?;
    let (wanted, usual, mut flags) = (flags.columns(), usual_names(), flags.clone());
    let source = sources.first(&wanted, &usual)?;
    let (columns, log) = (profile::read(source)?, LogChoices::of(source)?);
    match &log {
        Some(log) => log.complete(&mut flags, parameters.as_deref()),
        None => refuse_unusable(source, &columns, &flags)?,
    }
    let chosen = choose_for(&parameters.unwrap_or_default(), &columns, &flags, ask)?;
    let seed = app.is_none().then(|| (SEED, seed_for(&chosen, log.as_ref())));
    let mut choices = ExampleChoices::new(&chosen, &columns, log);

    let domain = try_out(project, folder, &domain_file(sources, &choices, app.as_ref(), client)?)?;
    (choices.rows, choices.splits) = (domain.tasks.rows, domain.tasks.sizes());
    choices.app = app.map(|app| app.choices(&domain)).transpose()?;
    choices.settle_model(model, &chosen);
    let app = choices.app.as_ref().map(|app| &app.flags);
    let domain_file = domain_file(sources, &choices, app, client)?;
    // It shows no row: the agents read it, and a row might be held out.
    let brief = template::render(include_str!("templates/examples.md"), &json!(choices))?;
    DomainDraft { choices, domain_file, brief, seed }.write(home)
}

fn seed_for(chosen: &ChosenColumns<'_>, log: Option<&LogChoices>) -> FileTree {
    let mut seed = bundled::seed(match chosen.kind {
        _ if matches!(chosen.input[..], [column] if column.is_conversations()) => "chat/plain",
        _ if chosen.input.iter().any(|column| column.is_files()) => "files/plain",
        AnswerKind::Label => "classify/plain",
        AnswerKind::Labels => "labels/plain",
        AnswerKind::Code => "functions/plain",
        AnswerKind::Number => "math/plain",
        AnswerKind::Exact | AnswerKind::ShortAnswer | AnswerKind::Json => "general/plain",
    });
    let is_apart = matches!(chosen.input[..], [column] if column.name == log_column::INPUT);
    if let Some(system) =
        log.and_then(|log| log.system.as_deref()).filter(|it| is_apart && !it.is_empty())
    {
        seed.insert("system.md", system);
    }
    seed.without_secrets()
}

impl ExampleChoices {
    /// As far as the columns tell.
    fn new(
        ChosenColumns { input, expected, group, kind }: &ChosenColumns<'_>,
        columns: &[ColumnProfile],
        log: Option<LogChoices>,
    ) -> Self {
        let names = |columns: &[&ColumnProfile]| {
            columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
        };
        let used = names(&[input, expected, group.as_slice()].concat());
        let unused = columns.iter().map(|column| column.name.clone());
        Self {
            rows: 0,
            labels: expected.first().and_then(|column| match kind {
                AnswerKind::Label => column.distinct(),
                AnswerKind::Labels => column.set_labels(),
                _ => None,
            }),
            case_sensitive: *kind == AnswerKind::Exact
                && expected.iter().any(|column| column.has_meaningful_case()),
            input: names(input),
            files: names(&Vec::from_iter(input.iter().copied().filter(|it| it.is_files()))),
            expected: names(expected),
            group: group.map(|column| column.name.clone()),
            unused: unused.filter(|name| log.is_none() && !used.contains(name)).collect(),
            kind: *kind,
            scorer: match kind {
                AnswerKind::Label => "label",
                AnswerKind::Labels => "set",
                AnswerKind::Code => "tests",
                AnswerKind::Exact => "exact",
                AnswerKind::ShortAnswer => "f1",
                AnswerKind::Number => "number",
                AnswerKind::Json => "json",
            },
            model: KEYLESS_MODEL.to_owned(),
            splits: BTreeMap::new(),
            app: None,
            log,
            notes: Vec::new(),
        }
    }

    /// The flag's model, else the app's, else the log's. The notes and a judge depend on it.
    fn settle_model(
        &mut self,
        flag: Option<&str>,
        ChosenColumns { expected, .. }: &ChosenColumns<'_>,
    ) {
        let of_app = self.app.as_ref().and_then(|app| app.models.first());
        let found = of_app.or(self.log.as_ref().and_then(|log| log.model.as_ref()));
        let model = flag.map(str::to_owned).or(found.cloned());
        let is_wordy = self.kind == AnswerKind::ShortAnswer
            && expected.iter().any(|column| column.length() > LONG_ANSWER);
        let can_judge = model.as_ref().is_some_and(|name| !name.starts_with("embedded:"));
        let has_judge = is_wordy && self.log.is_some() && can_judge;
        let has_alternatives =
            !matches!(self.kind, AnswerKind::Labels | AnswerKind::Code | AnswerKind::Exact)
                && matches!(expected[..], [column] if column.has_lists());
        let notes = [
            (
                has_alternatives,
                "A list of expected answers is read as alternatives: any one of them is right. If all are needed, pass --kind labels.",
            ),
            (
                is_wordy && !has_judge,
                "The expected answers are long, and word overlap is a poor score for those. Consider a model judge; see docs/scorers.md.",
            ),
            (
                self.log.is_some() && self.expected == [log_column::REPLY],
                "The logged replies are the reference, so the score is agreement with them, not accuracy.",
            ),
            (
                model.is_none() && !self.files.is_empty(),
                "The inputs hold files, which the embedded model cannot read. Name a model that can under [model].",
            ),
            (
                model.is_none() && self.files.is_empty(),
                "The fixed model is a very small one that runs here with no key. Name your own under [model].",
            ),
        ];
        self.notes =
            notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        self.scorer = if has_judge { "judge" } else { self.scorer };
        self.model = model.unwrap_or(KEYLESS_MODEL.to_owned());
    }
}

fn refuse_unusable(
    source: DataFile<'_>,
    columns: &[ColumnProfile],
    flags: &ColumnFlags,
) -> Result<()> {
    let unnamed =
        columns.iter().find(|column| column.is_unnamed()).filter(|_| flags.expected.is_empty());
    match (columns, unnamed) {
        ([], _) => Err(source.wrong("it holds no examples; write a header, and an example on each row under it")),
        ([only], _) => Err(source.wrong(format_args!(
            "it has one column, `{}`; each row needs an input and an expected answer, parted by a comma, a semicolon or a tab",
            crate::text::headline(&only.name, 60)
        ))),
        (_, Some(column)) => Err(source.wrong(format_args!(
            "it seems to have no header, as `{}` reads like an example; add a first line that names the columns, \
             or pass --expected if that is a column's name",
            crate::text::headline(&column.name, 60)
        ))),
        _ => Ok(()),
    }
}

fn domain_file(
    sources: &ExampleFiles,
    choices: &ExampleChoices,
    app: Option<&AppFlags>,
    client: Option<&ClientDomain>,
) -> Result<String> {
    let written = |path: &PathBuf| {
        toml(&*client.map_or(path.clone(), |client| client.path_to(path)).to_string_lossy())
    };
    let columns = |names: &[String]| match names {
        [one] => toml(one.as_str()),
        several => toml(several.to_vec()),
    };
    let file = |(split, path): (&Option<Split>, &PathBuf)| {
        (split.map_or("file".to_owned(), |split| split.to_string()), written(path))
    };
    let values = json!({
        "seed": toml(SEED),
        "app": app.map(|AppFlags { entry, command, prompt, editable, output }| json!({
            "entry": entry.as_deref().map(toml),
            "command": (!command.is_empty()).then(|| toml(command.clone())),
            "prompt": prompt.as_deref().map(toml),
            "editable": toml(editable.clone()),
            "output": output.as_deref().map(toml),
        })),
        "format": choices.log.as_ref().map(|log| log.format),
        "replies": sources.replies.as_ref().map(|file| written(&file.name)),
        "files": sources.paths.iter().map(file).collect::<Vec<_>>(),
        "sheet": sources.sheet.as_deref().map(toml),
        "encoding": sources.encoding.as_deref().map(toml),
        "has_other_group": choices.unused.iter().chain(&choices.input).any(|name| name == GROUP),
        "case_sensitive": choices.case_sensitive,
        "input": columns(&choices.input),
        "file_columns": (!choices.files.is_empty()).then(|| columns(&choices.files)),
        "agent": toml(EXAMPLE_AGENT),
        "expected": columns(&choices.expected),
        "group": choices.group.as_deref().map(toml),
        "scorer": choices.scorer,
        "model": toml(choices.model.as_str()),
    });
    let file = template::render(include_str!("templates/examples.toml"), &values)?;
    client.map_or(Ok(file.clone()), |client| client.adapt(&file))
}

/// Loads the domain as `optimize` will, so that a bad row is found before anything is written.
fn try_out(project: &Project, folder: &Path, domain_file: &str) -> Result<Domain> {
    let name = folder.join(DOMAIN_FILE);
    let file = &project.path(&name);
    let config = DomainFile { brief: None, ..DomainFile::parse(domain_file, file)? };
    Domain::of(project, &DomainSource::File(name), config, file)
}
