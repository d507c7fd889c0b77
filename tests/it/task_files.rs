//! A tasks file, however it was saved, gives the clean file's tasks or a message that names the cause.

use rust_xlsxwriter::{Format, Workbook};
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
        ("a title as wide as the table", "a.csv", format!("Support export,2026-01-01\n{clean}")),
        ("a title that is wider", "a.csv", format!("By,support,on,Monday\nFor:,all\n{clean}")),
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
        (
            "a.csv",
            b"text,queue\ncaf\xe9,billing\n".to_vec(),
            "a.csv:2: this is not UTF-8 text; name its encoding in tasks.encoding",
        ),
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

/// What `init --json` says of a file.
fn init(name: &str, contents: impl AsRef<[u8]>, flags: &str) -> (Project, Value) {
    let project = Project::empty();
    project.write(name, contents);
    let chosen = project
        .run(&format!("init {name} --json --fixed-model ollama:unused {flags}"))
        .exits(0)
        .json();
    (project, chosen)
}

/// The train examples, as a run stores them.
fn train(project: &Project) -> Vec<Value> {
    project.set("sandbox", "kind = 'none'");
    project.optimize("--iterations 0 --no-test --max-task-runs 0");
    project.lines("runs/r/history/train.jsonl")
}

fn plain_rows(row: impl Fn(usize, String, &str) -> String) -> String {
    (0..60)
        .map(|n| row(n, format!("Please look at order number {n}"), QUEUES[n % 3]) + "\n")
        .collect()
}

#[test]
fn a_title_is_found_above_a_header_in_any_words() {
    let rows = plain_rows(|_, text, queue| format!("{text},{queue}"));
    for title in ["", "Export,Acme\n", "Stand:,2026-01-01\n"] {
        let (_, chosen) = init("a.csv", format!("{title}Anfrage,Abteilung\n{rows}"), "");
        assert_eq!(
            json!([chosen["expected"], chosen["rows"]]),
            json!([["Abteilung"], 60]),
            "{title}"
        );
    }
}

#[test]
fn quotes_in_a_tsv_without_quoting_stay_text() {
    for closing in ["it is 27\" wide", "it is 27\"", "no quote"] {
        let text = |n, plain| {
            if n == 10 {
                "\"Urgent".to_owned()
            } else if n == 30 {
                closing.to_owned()
            } else {
                plain
            }
        };
        let rows = plain_rows(|n, plain, queue| format!("{}\t{queue}", text(n, plain)));
        assert_eq!(init("a.tsv", format!("text\tqueue\n{rows}"), "").1["rows"], 60, "{closing}");
    }
}

#[test]
fn a_legacy_encoding_is_read_once_it_is_named() {
    let rows = format!("text,queue\n{}", plain_rows(|_, text, queue| format!("{text} é,{queue}")));
    let (project, _) =
        init("a.csv", encoding_rs::WINDOWS_1252.encode(&rows).0, "--encoding windows-1252");
    assert!(train(&project)[0]["input"].as_str().unwrap().ends_with(" é"));
}

#[test]
fn a_small_workbook_s_cells_are_read_as_excel_shows_them() {
    let cells = [
        (2134.0, "00000", "02134"),
        (0.15, "0%", "15%"),
        (12.5, "#,##0.00", "12.50"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (45000.0, "d mmm yyyy", "15 Mar 2023"),
        (0.1 + 0.2, "General", "0.3"),
    ];
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, ["input", "expected"]).unwrap();
    for (row, (number, format, _)) in (1..).zip(cells) {
        sheet.write(row, 0, format).unwrap();
        sheet.write_with_format(row, 1, number, &Format::new().set_num_format(format)).unwrap();
    }
    let project = Project::new(
        "seeds = ['seed.py']\n[tasks]\ntrain = 'a.xlsx'\nsearch = 'a.xlsx'\nvalidation = 'a.xlsx'\ntest = 'a.xlsx'\n[evaluator]\nscorer = 'exact'\n",
    );
    project.write("a.xlsx", book.save_to_buffer().unwrap());
    project.write("seed.py", harness(1));
    assert_eq!(
        Vec::from_iter(train(&project).iter().map(|it| &it["expected"])),
        cells.map(|it| it.2).each_ref()
    );
}

#[test]
fn a_column_that_happens_to_be_called_group_decides_no_split() {
    let clean = init(
        "a.csv",
        format!("text,queue\n{}", plain_rows(|_, text, queue| format!("{text},{queue}"))),
        "",
    )
    .1;
    let rows = plain_rows(|n, text, queue| format!("{text},Tier {},{queue}", n % 4));
    let flags = "--input text --expected queue";
    assert_eq!(
        init("a.csv", format!("text,Group,queue\n{rows}"), flags).1["splits"],
        clean["splits"]
    );
    let (project, chosen) = init("a.csv", format!("text,group,queue\n{rows}"), flags);
    assert_eq!(chosen["splits"], clean["splits"]);
    project.configure("group = false", "");
    project.run("check").exits(2).says("the column `group` has only 4 values");
}

#[test]
fn every_label_with_a_few_rows_is_in_train() {
    let rows = (0..120)
        .map(|n| format!("Please look at order number {n},{}\n", if n < 24 { n / 2 } else { 99 }));
    let (project, _) = init("a.csv", format!("text,label\n{}", rows.collect::<String>()), "");
    let labels = train(&project).into_iter().map(|it| it["expected"].to_string());
    assert_eq!(labels.collect::<std::collections::HashSet<_>>().len(), 13);
}

#[test]
fn a_public_data_set_is_taken_as_it_comes() {
    let pairs = |split: &str, count| {
        json!(Vec::from_iter(
            (0..count).map(|n| json!([format!("a {split} text, number {n}"), QUEUES[n % 3]]))
        ))
    };
    let all = json!({"oos_val": pairs("odd", 2), "val": pairs("val", 7), "train": pairs("train", 50), "test": pairs("test", 11)});
    let (project, chosen) = init("data_full.json", all.to_string(), "");
    let size = |split: &str| chosen["splits"][split].as_u64().unwrap();
    assert_eq!([size("train") + size("search"), size("validation"), size("test")], [50, 9, 11]);
    assert!(train(&project).iter().all(|it| it["input"].as_str().unwrap().contains("train")));

    let project = Project::empty();
    for (name, count) in [("train", 50), ("dev", 9), ("test", 11)] {
        project.write(&format!("data/{name}.json"), pairs(name, count).to_string());
    }
    let splits = project.run("init data --json").exits(0).json()["splits"].take();
    assert_eq!(json!([splits["validation"], splits["test"]]), json!([9, 11]));
    assert!(splits["search"].as_u64().unwrap() > 0);
}

#[test]
fn init_chooses_a_scorer_and_a_seed_by_which_a_right_model_scores_in_full() {
    type Answer = fn(usize) -> Value;
    let kinds: [(&str, Answer); 7] = [
        ("set", |n| json!([QUEUES[n % 3], QUEUES[(n + 1) % 3]])),
        ("set", |n| json!(QUEUES[n % 3..].join("; ") + ["", "; login"][n % 2])),
        ("label", |n| json!(["C", "C++", "Straße", "A-", "A"][n % 5])),
        ("exact", |n| json!(format!("{}(=O)Cl", "C".repeat(n + 1)))),
        ("number", |n| {
            json!(
                [format!("-${n}.50"), format!("{n}/997"), format!("−{n}"), format!(".{n}7")][n % 4]
            )
        }),
        ("f1", |n| json!(format!("the town of Ash{n}"))),
        ("json", |n| json!({"zip": format!("0{n}")})),
    ];
    for (scorer, answer) in kinds {
        let mock = Mock::start(move |call| {
            let number = call.last().rsplit("case ").next().unwrap().split(' ').next().unwrap();
            let right = answer(number.parse().unwrap());
            Reply::text(right.as_str().map_or(right.to_string(), str::to_owned))
        });
        let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
        project.write_lines(
            "a.jsonl",
            (0..60).map(|n| json!({"text": format!("see case {n} for me"), "answer": answer(n)})),
        );
        assert_eq!(
            project.run("init a.jsonl --json --fixed-model openai:m").exits(0).json()["scorer"],
            scorer
        );
        project.set("sandbox", "kind = 'none'");
        assert_eq!(project.run("eval plain --json").exits(0).json()["score"], 1.0, "{}", answer(1));
    }
}
