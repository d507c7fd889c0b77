//! Finds held-out tasks, with their answers, in the files that a harness is given.
//!
//! A task counts as held where the files have its input, and its answer too, however far apart: a
//! table may be stored by column. Both are compared as bare words, so that no file format hides
//! them, and archives are opened.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Read};

use aho_corasick::AhoCorasick;
use encoding_rs::{Encoding, UTF_8};
use regex::Captures;
use serde_json::Value;

use super::Domain;
use crate::dataset::Task;
use crate::error::{Error, ErrorContext, Result};
use crate::hash;
use crate::store::FileTree;
use crate::text::{self, regex};
use crate::types::{Attachment, Caveat, Split};

/// One or two may be chance, such as a common question in a handbook.
const MAX_HELD: usize = 2;

/// A seed's prompt may show a few examples, of which the split happens to hold some out. Up to one
/// held-out task in this many, that is a caveat.
const SEED_SHARE: usize = 10;

/// In bytes. A shorter input turns up in any text; of a longer text, this much of the end is enough.
const MIN_INPUT: usize = 10;
const MAX_SOUGHT: usize = 200;

/// In bytes, between a short input and its answer.
const MAX_GAP: usize = 12;

const MAX_UNPACKED: u64 = 1 << 30;
const MAX_NESTING: usize = 3;

/// The first bytes of formats that are compressed in ways that are not opened here.
const OPAQUE_FORMATS: [&[u8]; 6] =
    [b"PAR1", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a"];

impl Domain {
    pub fn refuse_answers_in_seed(&self, seed: &FileTree, what: &str) -> Result<()> {
        self.refuse_answers(seed, what, MAX_HELD.max(self.held_out().count() / SEED_SHARE))
    }

    pub(super) fn refuse_answers_in_resources(&self) -> Result<()> {
        self.refuse_answers(&self.resources, "`resources`", MAX_HELD)
    }

    fn refuse_answers(&self, files: &FileTree, what: &str, allowed: usize) -> Result<()> {
        self.refuse_copies(files, what)?;
        if self.config.allow_answers_in_files {
            return Ok(());
        }
        // A file's name, or its folder's, is often its label.
        let attached = self.held_out().flat_map(|task| Attachment::all_in(&task.input));
        let attached: HashSet<_> = attached.map(|attachment| attachment.hash).collect();
        let mut copies = files.files().filter(|_| !attached.is_empty());
        if let Some((name, _)) =
            copies.find(|(_, file)| attached.contains(&hash::of_bytes(&file.bytes)))
        {
            return Err(Error::Input(format!(
                "{what} holds {name}, which is the input of a held-out task; move it out"
            )));
        }
        let problem = match self.answers_in(files) {
            Ok((count, name)) if count > allowed => {
                format!("{name}, which has held-out tasks with their answers ({count} in all)")
            }
            Ok(_) => return Ok(()),
            Err(name) => {
                format!("{name}, which is packed so that it cannot be searched for answers")
            }
        };
        Err(Error::Input(format!(
            "{what} holds {problem}; a harness could look them up. Move it out, or take those rows \
             out of it. If looking them up is the job, set allow_answers_in_files = true"
        )))
    }

    /// For the answers that these harnesses or the resources hold: too few to be refused, or allowed.
    pub fn answers_held<'a>(
        &'a self,
        harnesses: impl Iterator<Item = (&'a str, &'a FileTree)>,
    ) -> Vec<Caveat> {
        let caveat = |(harness, files): (Option<&str>, _)| {
            let (tasks, file) = match self.answers_in(files) {
                Ok((0, _)) => return None,
                Ok((count, file)) => (Some(count), file),
                Err(file) => (None, file),
            };
            Some(Caveat::AnswersInFile {
                harness: harness.map(str::to_owned),
                file: file.to_owned(),
                tasks,
            })
        };
        let harnesses = harnesses.map(|(name, code)| (Some(name), code));
        harnesses.chain([(None, &self.resources)]).filter_map(caveat).collect()
    }

    /// For each held-out split that repeats inputs of an earlier one.
    pub fn shared_inputs(&self) -> Vec<Caveat> {
        let caveat = |split| {
            let earlier: Vec<_> = Split::ALL.into_iter().filter(|&other| other < split).collect();
            let inputs = self.tasks.overlap(split, &earlier);
            // A single problem is its own validation, by design.
            (inputs > 0 && self.config.tasks.is_some())
                .then_some(Caveat::SharedInputs { split, inputs })
        };
        [Split::Validation, Split::Test].into_iter().filter_map(caveat).collect()
    }

    /// How many held-out tasks these files hold with their answers, and the file with the most.
    /// The error names a file that cannot be searched.
    fn answers_in<'a>(&self, files: &'a FileTree) -> Result<(usize, &'a str), &'a str> {
        let tasks = files.files().take(1).flat_map(|_| self.held_out());
        let tasks: Vec<_> = tasks.filter_map(HeldOutTask::new).collect();
        let texts = tasks.iter().flat_map(|task| task.inputs.iter().chain(task.answers.keys()));
        let texts = Vec::from_iter(texts.collect::<HashSet<_>>());
        let Some(search) = AhoCorasick::new(&texts).ok().filter(|_| !texts.is_empty()) else {
            return Ok((0, ""));
        };
        let abutting =
            AhoCorasick::new(texts.iter().map(|sought| sought.trim())).map_err(|_| "")?;
        let mut brief = HashMap::<_, Vec<_>>::new();
        for (place, task) in tasks.iter().enumerate().filter(|(_, task)| task.is_brief) {
            brief.entry(&task.inputs[0]).or_default().push(place);
        }
        let mut side_by_side = HashSet::new();
        let (mut counts, mut worst) = (HashMap::<_, usize>::new(), (0, ""));
        for (name, file) in files.files() {
            let text = unpack(&file.bytes, MAX_NESTING).ok_or(name)?;
            // In a binary file, such as SQLite's, nothing need stand between two cells.
            let search = if text.contains('\0') { &abutting } else { &search };
            let (text, mut here) = (words(&text), HashSet::new());
            for found in search.find_overlapping_iter(&text) {
                let sought = texts[found.pattern()];
                *counts.entry(sought).or_default() += 1;
                here.insert(sought);
                let places = brief.get(sought).into_iter().flatten();
                side_by_side.extend(places.filter(|&&place| {
                    tasks[place].is_answered_in(&text[text.floor_char_boundary(found.end() - 1)..])
                }));
            }
            let has_input =
                |task: &&HeldOutTask| task.inputs.iter().all(|input| here.contains(input));
            worst = worst.max((tasks.iter().filter(has_input).count(), name));
        }
        let count = |text: &String| counts.get(text).copied().unwrap_or(0);
        let is_held = |task: &&HeldOutTask| {
            let copies = task.inputs.iter().map(count).min().unwrap_or(0);
            copies > 0
                && task.answers.iter().any(|(answer, in_input)| count(answer) > copies * in_input)
        };
        // Short words meet by chance, so they count only where most of them do.
        let brief = tasks.iter().filter(|task| task.is_brief).count();
        let paired = Some(HashSet::<&usize>::len(&side_by_side)).filter(|count| count * 2 > brief);
        let held = tasks.iter().filter(|task| !task.is_brief).filter(is_held).count();
        Ok((held + paired.unwrap_or(0), worst.1))
    }

    /// A train example is there to be read, even where a held-out task repeats it.
    fn held_out(&self) -> impl Iterator<Item = &Task> {
        let train: HashSet<_> =
            self.tasks.of(Split::Train).iter().map(|task| &task.input).collect();
        let tasks =
            [Split::Validation, Split::Test].into_iter().flat_map(|split| self.tasks.of(split));
        tasks.filter(move |task| task.round == 0 && !train.contains(&task.input))
    }

    /// By content, so that a copy under another name is caught too.
    fn refuse_copies(&self, files: &FileTree, what: &str) -> Result<()> {
        for path in self.tasks.secret_files() {
            let size = path.metadata().or_cannot("read", path)?.len();
            for (name, file) in files.files().filter(|(_, file)| file.bytes.len() as u64 == size) {
                if file.bytes == std::fs::read(path).or_cannot("read", path)? {
                    return Err(Error::Input(format!(
                        "{what} holds {name}, which is the task file {}, so a harness could read the answers; move it out",
                        path.display()
                    )));
                }
            }
        }
        Ok(())
    }
}

struct HeldOutTask {
    /// The texts of its input. A passage alone, without its question, gives nothing away.
    inputs: Vec<String>,
    /// The texts of its answer, and how often the input itself has each.
    answers: HashMap<String, usize>,
    /// Its input is so short that only an answer right after it shows anything.
    is_brief: bool,
}

impl HeldOutTask {
    fn new(task: &Task) -> Option<Self> {
        // Its end, as inputs often begin with the same instruction.
        let end = |text: &String| {
            let cut = text.ceil_char_boundary(text.len().saturating_sub(MAX_SOUGHT));
            text[cut + text[cut..].find(' ').unwrap_or(0)..].to_owned()
        };
        let input = texts(&task.input);
        let in_input = |answer: &str| input.iter().map(|part| part.matches(answer).count()).sum();
        let answers = texts(&task.expected).iter().map(end).collect::<Vec<_>>();
        let answers = answers
            .into_iter()
            .filter(|answer| answer.len() > 1)
            .map(|answer| (in_input(&answer), answer));
        let is_brief = input.iter().all(|part| part.len() <= MIN_INPUT);
        let shortest = if is_brief { 1 } else { MIN_INPUT };
        let sought = Self {
            answers: answers.map(|(count, answer)| (answer, count)).collect(),
            inputs: input.iter().map(end).filter(|part| part.len() > shortest).collect(),
            is_brief,
        };
        Some(sought).filter(|task| !task.inputs.is_empty() && !task.answers.is_empty())
    }

    /// Whether its answer comes at the start of `text`, or after a field's name.
    fn is_answered_in(&self, text: &str) -> bool {
        let near = |answer: &str| &text[..text.floor_char_boundary(answer.len() + MAX_GAP)];
        self.answers.keys().any(|answer| near(answer).contains(answer.trim()))
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        other => vec![words(&text::of_value(other))],
    }
}

/// Folded words, each between spaces, so that quoting, escapes and line breaks hide nothing and
/// only whole words match. In a script without spaces, each character is a word.
pub fn words(text: &str) -> String {
    let unescape = |found: &Captures<'_>| {
        let hex = found.name("hex").or(found.name("entity")).map(|part| (part.as_str(), 16));
        let code = hex.or(found.name("decimal").map(|part| (part.as_str(), 10)));
        let code = code.and_then(|(digits, radix)| u32::from_str_radix(digits, radix).ok());
        code.and_then(char::from_u32).unwrap_or(' ').to_string()
    };
    let escape = regex!(
        r"\\+u(?<hex>[0-9a-fA-F]{4})|&#x(?<entity>[0-9a-fA-F]+);|&#(?<decimal>[0-9]+);|\\+[nrt]|&(?:amp|lt|gt|quot|apos|nbsp);"
    );
    let folded = text::fold(&escape.replace_all(text, unescape));
    let spaced = regex!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]").replace_all(&folded, " $0 ");
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + word + " ")
}

/// All the text in a file. `None` if it cannot be got at.
fn unpack(bytes: &[u8], nesting: usize) -> Option<Cow<'_, str>> {
    let whole = |packed: &mut dyn Read| {
        let mut bytes = Vec::new();
        let size = packed.take(MAX_UNPACKED).read_to_end(&mut bytes).ok()?;
        Some(unpack(&bytes, nesting.checked_sub(1)?)?.into_owned())
            .filter(|_| (size as u64) < MAX_UNPACKED)
    };
    match bytes {
        [0x1f, 0x8b, ..] => whole(&mut flate2::read::MultiGzDecoder::new(bytes)).map(Cow::Owned),
        [b'P', b'K', 3, 4, ..] => {
            let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
            let members = (0..archive.len()).map(|place| whole(&mut archive.by_index(place).ok()?));
            let text = members.collect::<Option<Vec<_>>>()?.join("\n");
            // A document may part a sentence with tags.
            Some(regex!(r"</?[a-z]+:[^<>]*>").replace_all(&text, " ").into_owned().into())
        }
        _ if OPAQUE_FORMATS.iter().any(|start| bytes.starts_with(start)) => None,
        _ => Some(Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding).decode(bytes).0),
    }
}
