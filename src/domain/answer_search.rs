//! Finds tasks, with their answers, in files.
//!
//! A task counts as held where the files have its input, and its answer too, however far apart: a
//! table may be stored by column. Both are compared as bare words, so that no file format hides
//! them, and archives are opened.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Read};
use std::ops::RangeInclusive;

use aho_corasick::AhoCorasick;
use encoding_rs::{Encoding, UTF_8};
use regex::Captures;
use serde_json::Value;

use crate::dataset::Task;
use crate::store::FileEntry;
use crate::text::{self, regex};

/// In bytes. A shorter input turns up in any text; of a longer text, this much of the end is enough.
const MIN_INPUT: usize = 10;
const MAX_SOUGHT: usize = 200;

/// In bytes, between a short input and its answer.
const MAX_GAP: usize = 12;

/// In bytes. The start of one text of an input tells its task, if it is this long and no other's.
const CLUE_LEN: RangeInclusive<usize> = 24..=48;

const MAX_UNPACKED: u64 = 1 << 30;
const MAX_NESTING: usize = 3;

/// The first bytes of formats that are compressed in ways that are not opened here.
const OPAQUE_FORMATS: [&[u8]; 6] =
    [b"PAR1", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a"];

pub type NamedFile<'a> = (&'a str, &'a FileEntry);

pub struct AnswerSearch {
    tasks: Vec<HeldOutTask>,
    /// Of all their inputs and answers, by the number that the two searches give.
    texts: Vec<String>,
    between_words: AhoCorasick,
    /// In a binary file, such as SQLite's, nothing need stand between two cells.
    abutting: AhoCorasick,
    /// The places among `tasks` of those with each brief input.
    brief: HashMap<String, Vec<usize>>,
}

impl AnswerSearch {
    /// `None` if these tasks give nothing to look for.
    pub fn new<'a>(tasks: impl Iterator<Item = &'a Task>) -> Option<Self> {
        Self::of(tasks.filter_map(HeldOutTask::new).collect())
    }

    /// Also finds a task by one of its columns, or by an input that was cut short.
    pub fn by_any_part<'a>(tasks: impl Iterator<Item = &'a Task>) -> Option<Self> {
        let mut tasks = Vec::from_iter(tasks.filter_map(HeldOutTask::with_clues));
        let mut owners = HashMap::<_, usize>::new();
        for clue in tasks.iter().flat_map(|task| task.clues.clone()) {
            *owners.entry(clue).or_default() += 1;
        }
        tasks.iter_mut().for_each(|task| task.clues.retain(|clue| owners[clue] == 1));
        Self::of(tasks)
    }

    fn of(tasks: Vec<HeldOutTask>) -> Option<Self> {
        let texts = tasks
            .iter()
            .flat_map(|task| task.inputs.iter().chain(&task.clues).chain(task.answers.keys()));
        let texts = Vec::from_iter(texts.cloned().collect::<HashSet<_>>());
        let mut brief = HashMap::<_, Vec<_>>::new();
        for (place, task) in tasks.iter().enumerate().filter(|(_, task)| task.is_brief) {
            brief.entry(task.inputs[0].clone()).or_default().push(place);
        }
        let between_words = AhoCorasick::new(&texts).ok().filter(|_| !texts.is_empty())?;
        let abutting = AhoCorasick::new(texts.iter().map(|sought| sought.trim())).ok()?;
        Some(Self { tasks, texts, between_words, abutting, brief })
    }

    /// How many of the tasks these files hold with their answers, and the file with the most.
    /// The error names a file that cannot be searched.
    pub fn held<'a>(
        &self,
        files: impl IntoIterator<Item = NamedFile<'a>>,
    ) -> Result<(usize, &'a str), &'a str> {
        let (tasks, mut side_by_side) = (&self.tasks, HashSet::<&usize>::new());
        let (mut counts, mut worst) = (HashMap::<_, usize>::new(), (0, ""));
        for (name, file) in files {
            let text = unpack(&file.bytes, MAX_NESTING).ok_or(name)?;
            let search = if text.contains('\0') { &self.abutting } else { &self.between_words };
            let (text, mut here) = (words(&text), HashSet::new());
            for found in search.find_overlapping_iter(&text) {
                let sought = &self.texts[found.pattern()];
                *counts.entry(sought).or_default() += 1;
                here.insert(sought);
                let places = self.brief.get(sought).into_iter().flatten();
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
            let whole = task.inputs.iter().map(count).min();
            let copies = whole.into_iter().chain(task.clues.iter().map(count)).max().unwrap_or(0);
            copies > 0
                && task.answers.iter().any(|(answer, in_input)| count(answer) > copies * in_input)
        };
        // Short words meet by chance, so they count only where most of them do.
        let brief = tasks.iter().filter(|task| task.is_brief).count();
        let paired = Some(side_by_side.len()).filter(|count| count * 2 > brief);
        let held = tasks.iter().filter(|task| !task.is_brief).filter(is_held).count();
        Ok((held + paired.unwrap_or(0), worst.1))
    }
}

struct HeldOutTask {
    /// The texts of its input. A passage alone, without its question, gives nothing away.
    inputs: Vec<String>,
    /// Any one of these stands for all of those.
    clues: Vec<String>,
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
            clues: Vec::new(),
            is_brief,
        };
        Some(sought).filter(|task| !task.inputs.is_empty() && !task.answers.is_empty())
    }

    /// A passage that holds the answer is no clue, since a corpus may well have it.
    fn with_clues(task: &Task) -> Option<Self> {
        let sought = Self::new(task)?;
        let start = |part: &String| {
            let start = &part[..part.floor_char_boundary(*CLUE_LEN.end())];
            Some(start[..=start.rfind(' ')?].to_owned()).filter(|it| CLUE_LEN.contains(&it.len()))
        };
        let parts = texts(&task.input);
        let parts = parts.iter().filter(|part| !sought.answers.keys().any(|it| part.contains(it)));
        Some(Self { clues: parts.filter_map(start).collect(), ..sought })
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
        // A message's role is in every conversation.
        Value::Object(message) if message.contains_key("role") => texts(&value["content"]),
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_column_cut_short_tells_a_task_unless_all_tasks_begin_so() {
        let held = |body: fn(usize) -> String| {
            let task = |n| Task {
                expected: json!("billing"),
                ..Task::bare("id", json!({"subject": format!("About order {n}"), "body": body(n)}))
            };
            let rows: String = (0..5).map(|n| format!("{:.60}...,billing\n", body(n))).collect();
            let file = FileEntry { bytes: rows.into_bytes(), executable: false };
            let search = AnswerSearch::by_any_part(Vec::from_iter((0..9).map(task)).iter());
            search.unwrap().held([("report.csv", &file)]).unwrap().0
        };
        assert_eq!(held(|n| format!("Order {n} was charged twice, {}", "and again ".repeat(9))), 5);
        assert_eq!(held(|n| format!("{} order {n}", "Please route this ticket. ".repeat(3))), 0);
    }
}
