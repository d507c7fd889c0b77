//! A domain from a file of labelled examples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::choose::{Ask, Chosen, Kind, Wishes, choose, usual_names};
use super::profile::{self, Column};
use super::{Draft, Sources, refuse_to_overwrite, toml};
use crate::dataset::Source;
use crate::domain::{Config, DOMAIN_FILE, Domain, GROUP, bundled};
use crate::error::Result;
use crate::model::KEYLESS_MODEL;
use crate::store::{DomainSource, Split};
use crate::template;

const SEED: &str = "seeds/plain";

/// In characters. Word overlap says little about answers longer than this.
const LONG_ANSWER: usize = 200;

#[derive(Serialize)]
pub struct Choices {
    pub rows: usize,
    pub input: Vec<String>,
    pub expected: Vec<String>,
    pub group: Option<String>,
    pub unused: Vec<String>,
    pub kind: Kind,
    pub labels: Option<usize>,
    pub scorer: &'static str,
    pub case_sensitive: bool,
    pub model: String,
    pub splits: BTreeMap<Split, usize>,
    pub notes: Vec<&'static str>,
}

pub fn from_examples(
    sources: &Sources,
    wishes: &Wishes,
    model: Option<&str>,
    ask: Ask<'_>,
) -> Result<Draft<Choices>> {
    refuse_to_overwrite(&[SEED])?;
    let (wanted, usual) = (wishes.columns(), usual_names());
    let source = sources.first(&wanted, &usual)?;
    let columns = profile::read(source)?;
    refuse_unusable(source, &columns, wishes)?;
    let Chosen { input, expected, group, kind } = choose(&columns, wishes, ask)?;
    let (scorer, seed) = match kind {
        Kind::Label => ("label", "classify/plain"),
        Kind::Labels => ("set", "labels/plain"),
        Kind::Code => ("tests", "functions/plain"),
        Kind::Exact => ("exact", "general/plain"),
        Kind::ShortAnswer => ("f1", "general/plain"),
        Kind::Number => ("number", "math/plain"),
        Kind::Json => ("json", "general/plain"),
    };
    let names = |columns: &[&Column]| columns.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    let used = names(&[&input, &expected, group.as_slice()].concat());
    let is_wordy = kind == Kind::ShortAnswer && expected.iter().any(|it| it.length() > LONG_ANSWER);
    let has_alternatives = !matches!(kind, Kind::Labels | Kind::Code | Kind::Exact)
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
            model.is_none(),
            "The fixed model is a very small one that runs here with no key. Name your own under [model].",
        ),
    ];
    let mut choices = Choices {
        rows: 0,
        labels: expected.first().and_then(|column| match kind {
            Kind::Label => column.distinct(),
            Kind::Labels => column.set_labels(),
            _ => None,
        }),
        case_sensitive: kind == Kind::Exact && expected.iter().any(|it| it.has_meaningful_case()),
        input: names(&input),
        expected: names(&expected),
        group: group.map(|it| it.name.clone()),
        unused: columns
            .iter()
            .map(|it| it.name.clone())
            .filter(|name| !used.contains(name))
            .collect(),
        kind,
        scorer,
        model: model.unwrap_or(KEYLESS_MODEL).to_owned(),
        splits: BTreeMap::new(),
        notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
    };
    let domain_file = domain_file(sources, &choices)?;
    let tasks = try_out(&domain_file)?.tasks;
    choices.rows = tasks.rows;
    choices.splits = Split::ALL.map(|split| (split, tasks.of(split).len())).into();
    // It shows no row: the agents read it, and a row might be held out.
    let brief = template::render(include_str!("templates/examples.md"), &json!(choices))?;
    Ok(Draft { choices, domain_file, brief, seed_folder: SEED, seed: bundled::seed(seed) })
}

fn refuse_unusable(source: Source<'_>, columns: &[Column], wishes: &Wishes) -> Result<()> {
    let unnamed = columns.iter().find(|it| it.is_unnamed()).filter(|_| wishes.expected.is_empty());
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

fn domain_file(sources: &Sources, choices: &Choices) -> Result<String> {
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
        "expected": columns(&choices.expected),
        "group": choices.group.as_deref().map(toml),
        "scorer": choices.scorer,
        "model": toml(choices.model.as_str()),
    });
    template::render(include_str!("templates/examples.toml"), &values)
}

/// Loads the domain as `optimize` will, so that a bad row is found before anything is written.
fn try_out(domain_file: &str) -> Result<Domain> {
    let file = Path::new(DOMAIN_FILE);
    let config = Config { brief: None, ..Config::parse(domain_file, file)? };
    Domain::of(&DomainSource::File(file.to_owned()), config, file)
}
