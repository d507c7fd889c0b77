//! A tasks file, however it was saved, gives the clean file's tasks or a message that names the cause.

use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};

use crate::support::*;

const QUEUES: [&str; 3] = ["billing", "delivery", "returns"];

fn rows() -> Vec<[String; 2]> {
    let ticket = |n: usize| match n % 5 {
        0 => format!("Where is order {n}, the \"café\" set;\nit is late"),
        _ => format!("Please look at order number {n}"),
    };
    (0..60).map(|n| [ticket(n), QUEUES[n % 3].to_owned()]).collect()
}

fn delimited(header: &str, separator: &str) -> String {
    let quoted = |cell: &String| match cell.contains(['"', '\n']) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell.clone(),
    };
    let lines = rows().into_iter().map(|row| row.each_ref().map(quoted).join(separator) + "\n");
    format!("{}\n{}", header.replace(',', separator), lines.collect::<String>())
}

fn objects() -> Vec<Value> {
    rows().into_iter().map(|[text, queue]| json!({"text": text, "queue": queue})).collect()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

fn workbook(sheets: &[&str]) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Empty").unwrap();
    for name in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        sheet.write(0, 0, "Tickets, March").unwrap().write_row(2, 1, ["Text", "Queue"]).unwrap();
        sheet.write_row_matrix(3, 1, rows()).unwrap();
    }
    book.save_to_buffer().unwrap()
}

fn saved_forms() -> Vec<(&'static str, &'static str, Vec<u8>)> {
    let with = |separator| delimited("text,queue", separator);
    let clean = with(",");
    let lines: String = objects().iter().map(|row| format!("{row}\n")).collect();
    let trailing = QUEUES
        .iter()
        .fold(delimited("text,queue,,", ","), |file, it| file.replace(it, &format!("{it},,")));
    let texts = [
        ("a byte-order mark", "a.csv", format!("\u{feff}{clean}")),
        ("CRLF", "a.csv", clean.replace('\n', "\r\n")),
        ("no last newline", "a.csv", clean.trim_end().to_owned()),
        ("semicolons", "a.csv", with(";")),
        ("pipes", "a.csv", with("|")),
        ("tabs", "a.tsv", with("\t")),
        ("tabs, called CSV", "A.CSV", with("\t")),
        ("Excel's separator line", "a.csv", format!("sep=;\n{}", with(";"))),
        ("a title", "a.csv", format!("Tickets of March\n\n{clean}")),
        ("a padded title", "a.csv", format!("Tickets of March;\n;\n{}", with(";"))),
        ("empty rows", "a.csv", clean.replace("billing\n", "billing\n\n,\n")),
        ("empty columns", "a.csv", trailing),
        ("capitals and spaces in the header", "a.csv", delimited(" Text , QUEUE ", ",")),
        ("spaces around cells", "a.csv", clean.replace(",billing", ", billing ")),
        ("a repeated header", "a.csv", clean.replacen("returns\n", "returns\ntext,queue\n", 1)),
        ("JSON lines", "a.jsonl", lines.clone()),
        (
            "JSON lines from Windows",
            "a.jsonl",
            format!("\u{feff}{}\r\n", lines.replace('\n', "\r\n")),
        ),
        ("JSON lines, called JSON", "a.json", lines.clone()),
        ("a JSON list", "a.json", format!("{:#}", json!(objects()))),
        (
            "a JSON list in an object",
            "a.json",
            json!({"version": 2, "data": objects()}).to_string(),
        ),
    ];
    let binaries = [
        (
            "UTF-16, as Excel saves it",
            "a.txt",
            utf16(&with("\t").replace('\n', "\r\n"), u16::to_le_bytes),
        ),
        ("UTF-16, big-endian", "a.csv", utf16(&clean, u16::to_be_bytes)),
        ("UTF-16 JSON lines", "a.jsonl", utf16(&lines, u16::to_le_bytes)),
        ("a workbook", "a.xlsx", workbook(&["March"])),
    ];
    texts
        .map(|(form, name, text)| (form, name, text.into_bytes()))
        .into_iter()
        .chain(binaries)
        .collect()
}

/// The hashes of the four splits, by `init` or by a domain file written beforehand.
fn hashes(name: &str, bytes: &[u8], by_init: bool) -> Value {
    let project = Project::empty();
    project.write(name, bytes);
    if by_init {
        project.run(&format!("init {name} --fixed-model ollama:unused")).exits(0);
    } else {
        let tasks = format!("[tasks]\nfile = '{name}'\ninput = 'text'\nexpected = 'queue'");
        project.write(
            "metaharness.toml",
            format!("seeds = ['seeds/plain']\n{tasks}\n[evaluator]\nscorer = 'label'\n"),
        );
    }
    project.write("seeds/plain/harness.py", harness(1));
    project.set("sandbox", "kind = 'none'");
    project.optimize("--iterations 0 --no-test --max-task-runs 0");
    let hashes = project.json("runs/r/run.json")["hashes"].take();
    ["train", "search", "validation", "test"]
        .map(|split| hashes[format!("{split} tasks")].as_str().unwrap())
        .into()
}

#[test]
fn every_saved_form_gives_the_same_tasks() {
    let clean = hashes("a.csv", delimited("text,queue", ",").as_bytes(), true);
    for (form, name, bytes) in saved_forms() {
        assert_eq!(hashes(name, &bytes, true), clean, "init, with {form}");
        assert_eq!(hashes(name, &bytes, false), clean, "[tasks], with {form}");
    }
}

#[test]
fn a_file_that_cannot_be_read_surely_is_refused_by_its_cause() {
    let clean = delimited("text,queue", ",");
    let with_row = |row: &str| format!("{clean}{row}\n").into_bytes();
    let deep = format!("{{\"text\": {}1{}, \"queue\": 1}}", "[".repeat(200), "]".repeat(200));
    let cases = [
        ("a.csv", b"text,queue\ncaf\xe9,billing\n".to_vec(), "a.csv:2: this is not UTF-8"),
        ("a.csv", with_row("\"never closed,billing"), "a quote opens in this row and never closes"),
        ("a.csv", with_row("late, again,billing"), "a.csv:74: this row has more cells"),
        ("a.csv", with_row("no label yet,"), "a.csv:74: `queue` is empty"),
        ("a.csv", with_row(&format!("{},billing", "x".repeat(5 << 20))), "over the limit of 4"),
        ("a.csv", clean.replace("text,queue\n", "").into_bytes(), "no header"),
        ("a.csv", b"text,queue\n".to_vec(), "holds no examples"),
        ("a.csv", Vec::new(), "holds no examples"),
        ("a.csv", b"text,queue\nlate,delivery\n".to_vec(), "too few"),
        ("a.jsonl", deep.into_bytes(), "a.jsonl:1: recursion limit"),
        ("a.xlsx", workbook(&["March", "April"]), "April"),
        ("a.xlsx", clean.clone().into_bytes(), "a.xlsx"),
        ("a.parquet", b"PAR1".to_vec(), "save it as CSV"),
    ];
    for (name, bytes, cause) in cases {
        let project = Project::empty();
        project.write(name, bytes);
        project.run(&format!("init {name}")).exits(2).says(cause);
        assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 1, "{cause}");
    }
}

#[test]
fn one_of_several_sheets_can_be_named() {
    let project = Project::empty();
    project.write("a.xlsx", workbook(&["March", "April"]));
    project.run("init a.xlsx --sheet April").exits(0).prints("of 60 rows");
}
