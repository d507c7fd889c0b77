//! A domain from a file of labelled examples.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::choose::{AnswerKind, AskUser, ChosenColumns, ColumnFlags, choose, usual_names};
use super::draft::{DomainDraft, WrittenDomain, refuse_to_overwrite, toml};
use super::profile::{self, ColumnProfile};
use super::sources::ExampleFiles;
use crate::config::{DOMAIN_FILE, DomainFile};
use crate::dataset::{DataFile, GROUP};
use crate::domain::{Domain, bundled};
use crate::error::Result;
use crate::model::{EXAMPLE_AGENT, KEYLESS_MODEL, Provider};
use crate::runtime::Project;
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
    pub notes: Vec<&'static str>,
}

pub fn init_from_examples(
    project: &Project,
    sources: &ExampleFiles,
    flags: &ColumnFlags,
    model: Option<&str>,
    ask: AskUser<'_>,
) -> Result<WrittenDomain<ExampleChoices>> {
    refuse_to_overwrite(project, &[SEED])?;
    model.map(Provider::split).transpose()?;
    let (wanted, usual) = (flags.columns(), usual_names());
    let source = sources.first(&wanted, &usual)?;
    let columns = profile::read(source)?;
    refuse_unusable(source, &columns, flags)?;
    let ChosenColumns { input, expected, group, kind } = choose(&columns, flags, ask)?;
    let (scorer, seed) = match kind {
        AnswerKind::Label => ("label", "classify/plain"),
        AnswerKind::Labels => ("set", "labels/plain"),
        AnswerKind::Code => ("tests", "functions/plain"),
        AnswerKind::Exact => ("exact", "general/plain"),
        AnswerKind::ShortAnswer => ("f1", "general/plain"),
        AnswerKind::Number => ("number", "math/plain"),
        AnswerKind::Json => ("json", "general/plain"),
    };
    let files: Vec<_> = input.iter().copied().filter(|column| column.is_files()).collect();
    let seed = if files.is_empty() { seed } else { "files/plain" };
    let names = |columns: &[&ColumnProfile]| {
        columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
    };
    let used = names(&[&input, &expected, group.as_slice()].concat());
    let is_wordy = kind == AnswerKind::ShortAnswer
        && expected.iter().any(|column| column.length() > LONG_ANSWER);
    let has_alternatives =
        !matches!(kind, AnswerKind::Labels | AnswerKind::Code | AnswerKind::Exact)
            && matches!(expected[..], [column] if column.has_lists());
    let notes = [
        (
            has_alternatives,
            "A list of expected answers is read as alternatives: any one of them is right. If all are needed, pass --kind labels.",
        ),
        (
            is_wordy,
            "The expected answers are long, and word overlap is a poor score for those. Consider a model judge; see docs/domains.md.",
        ),
        (
            model.is_none() && !files.is_empty(),
            "The inputs hold files, which the embedded model cannot read. Name a model that can under [model].",
        ),
        (
            model.is_none() && files.is_empty(),
            "The fixed model is a very small one that runs here with no key. Name your own under [model].",
        ),
    ];
    let mut choices = ExampleChoices {
        rows: 0,
        labels: expected.first().and_then(|column| match kind {
            AnswerKind::Label => column.distinct(),
            AnswerKind::Labels => column.set_labels(),
            _ => None,
        }),
        case_sensitive: kind == AnswerKind::Exact
            && expected.iter().any(|column| column.has_meaningful_case()),
        input: names(&input),
        files: names(&files),
        expected: names(&expected),
        group: group.map(|column| column.name.clone()),
        unused: columns
            .iter()
            .map(|column| column.name.clone())
            .filter(|name| !used.contains(name))
            .collect(),
        kind,
        scorer,
        model: model.unwrap_or(KEYLESS_MODEL).to_owned(),
        splits: BTreeMap::new(),
        notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
    };
    let domain_file = domain_file(sources, &choices)?;
    let tasks = try_out(project, &domain_file)?.tasks;
    choices.rows = tasks.rows;
    choices.splits = tasks.sizes();
    // It shows no row: the agents read it, and a row might be held out.
    let brief = template::render(include_str!("templates/examples.md"), &json!(choices))?;
    DomainDraft { choices, domain_file, brief, seed_folder: SEED, seed: bundled::seed(seed) }
        .write(project)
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

fn domain_file(sources: &ExampleFiles, choices: &ExampleChoices) -> Result<String> {
    let columns = |names: &[String]| match names {
        [one] => toml(one.as_str()),
        several => toml(several.to_vec()),
    };
    let file = |(split, path): (&Option<Split>, &PathBuf)| {
        (split.map_or("file".to_owned(), |split| split.to_string()), toml(&*path.to_string_lossy()))
    };
    let values = json!({
        "seed": toml(SEED),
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
    template::render(include_str!("templates/examples.toml"), &values)
}

/// Loads the domain as `optimize` will, so that a bad row is found before anything is written.
fn try_out(project: &Project, domain_file: &str) -> Result<Domain> {
    let file = &project.path(DOMAIN_FILE);
    let config = DomainFile { brief: None, ..DomainFile::parse(domain_file, file)? };
    Domain::of(project, &DomainSource::File(DOMAIN_FILE.into()), config, file)
}
