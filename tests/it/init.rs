//! `init`: what it makes of a file's columns, and that what it writes works.

use serde_json::{Value, json};

use crate::support::*;

fn table(header: &str, row: impl Fn(usize) -> String) -> Project {
    let project = Project::empty();
    project.write(
        "a.csv",
        format!("{header}\n{}", (0..80).map(|n| row(n) + "\n").collect::<String>()),
    );
    project
}

fn prose(n: usize) -> String {
    format!("something is wrong with order {n}")
}

fn label(n: usize) -> &'static str {
    ["red", "green", "blue"][n % 3]
}

#[test]
fn columns_and_kind_are_chosen_and_the_seed_runs() {
    type Row = fn(usize) -> String;
    let cases: [(&str, Row, &str, Value); 9] = [
        (
            "id,colour,note",
            |n| format!("{n},{},{}", label(n), prose(n)),
            "",
            json!([["note"], ["colour"], "label"]),
        ),
        (
            ",text,label",
            |n| format!("{n},{},{}", prose(n), n % 2),
            "",
            json!([["text"], ["label"], "label"]),
        ),
        (
            "ticket,group",
            |n| format!("{},{}", prose(n), label(n)),
            "",
            json!([["ticket"], ["group"], "label"]),
        ),
        (
            "subject,body,resolution,queue",
            |n| format!("order {n},{},we sent a new one {n},{}", prose(n), label(n)),
            "",
            json!([["subject", "body"], ["queue"], "label"]),
        ),
        (
            "question,answer",
            |n| format!("{},town {n}", prose(n)),
            "",
            json!([["question"], ["answer"], "short-answer"]),
        ),
        (
            "problem,total",
            |n| format!("{},{n}.50", prose(n)),
            "",
            json!([["problem"], ["total"], "number"]),
        ),
        (
            "question,answer",
            |n| format!("{},\"Add up.\n#### {n}\"", prose(n)),
            "",
            json!([["question"], ["answer"], "number"]),
        ),
        (
            "text,output",
            |n| format!("{},\"{{\"\"order\"\": {n}}}\"", prose(n)),
            "",
            json!([["text"], ["output"], "json"]),
        ),
        (
            "text,order,colour",
            |n| format!("{},{n},{}", prose(n), label(n)),
            "--expected order,colour",
            json!([["text"], ["order", "colour"], "json"]),
        ),
    ];
    let mock = Mock::start(|_| Reply::text("red 1"));
    for (header, row, flags, wanted) in cases {
        let project = table(header, row).with_env("OPENAI_BASE_URL", &mock.url);
        let chose = project
            .run(&format!("init a.csv --fixed-model openai:m --json {flags}"))
            .exits(0)
            .json();
        assert_eq!(json!([chose["input"], chose["expected"], chose["kind"]]), wanted, "{header}");
        project.set("sandbox", "kind = 'none'");
        let checked = project.run("check --json").exits(0).json();
        assert_eq!(json!([checked["tasks"], checked["problems"]]), json!([80, []]), "{header}");
        assert!(!project.read("brief.md").contains("wrong with order"), "a row is in the brief");
    }
    assert!(mock.calls().iter().any(|call| call.mentions("subject: order")));
    assert!(!mock.calls().iter().any(|call| call.mentions("we sent a new one")));
}

#[test]
fn an_open_choice_names_the_flag() {
    let project = table("text,team,urgency", |n| format!("{},{},{}", prose(n), label(n), n % 2));
    project.run("init a.csv").exits(2).says("--expected, from: text, team, urgency");
    project
        .run("init a.csv --expected tema")
        .exits(2)
        .says("no column with values is called `tema`");
    project.run("init a.csv --expected text --input text").exits(2).says("cannot be both");
    project.run("init a.csv --expected Team").exits(0).prints("Not used: urgency");
}

#[test]
fn a_group_stays_in_one_split() {
    let project = table("customer,text,label", |n| {
        format!("c{},customer c{} says {n},{}", n / 2, n / 2, label(n))
    });
    let chose = project.run("init a.csv --group customer --json").exits(0).json();
    assert!(
        chose["splits"].as_object().unwrap().values().all(|size| size.as_u64().unwrap() % 2 == 0)
    );
    assert_has(&project.read("metaharness.toml"), "\ngroup = \"customer\"");
}

#[test]
fn it_never_overwrites() {
    for name in ["metaharness.toml", "brief.md", "seeds/plain/mine.py"] {
        let project = table("text,label", |n| format!("{},{}", prose(n), label(n)));
        project.write(name, "mine");
        project.run("init a.csv").exits(2).says("never overwrites");
        assert_eq!(project.read(name), "mine");
    }
}

#[test]
fn a_column_s_name_stays_text_in_the_domain_file() {
    let name = "the \"\"label\"\" {{ x }} \\ '";
    let project = table(&format!("text,\"{name}\""), |n| format!("{},{}", prose(n), label(n)));
    project.run("init a.csv").exits(0);
    let file: toml::Table = project.read("metaharness.toml").parse().unwrap();
    assert_eq!(file["tasks"]["expected"].as_str().unwrap(), name.replace("\"\"", "\""));
}

#[test]
fn the_layouts_of_public_data_sets_get_a_scorer_that_fits() {
    type Row = fn(usize) -> String;
    let cases: [(&str, Row, Value); 8] = [
        ("question,answer", |n| format!("{},{n} kg", prose(n)), json!([["question"], "number"])),
        (
            "question,answer",
            |n| format!("{},SELECT a{n} FROM t", prose(n)),
            json!([["question"], "exact"]),
        ),
        (
            "problem,solution",
            |n| format!("{},We get $\\boxed{{{n}}}$ here.", prose(n)),
            json!([["problem"], "number"]),
        ),
        (
            "text,labels",
            |n| format!("{},\"{}\"", prose(n), ["2,6", "3", "6"][n % 3]),
            json!([["text"], "labels"]),
        ),
        (
            "text,labels",
            |n| format!("{},\"[\"\"O\"\",\"\"O\"\",\"\"{}\"\"]\"", prose(n), label(n)),
            json!([["text"], "exact"]),
        ),
        (
            "question,A,B,answer",
            |n| format!("{},x{n},y{n},{}", prose(n), ["A", "B"][n % 2]),
            json!([["question", "A", "B"], "label"]),
        ),
        (
            "Title,Summary\nMine,All of them\ntext,label",
            |n| format!("{},{}", prose(n), label(n)),
            json!([["text"], "label"]),
        ),
        (
            "Survey,2026\n\nWhat did they write?,Team",
            |n| format!("{},{}", prose(n), label(n)),
            json!([["What did they write?"], "label"]),
        ),
    ];
    for (header, row, wanted) in cases {
        let chose = table(header, row).run("init a.csv --json").exits(0).json();
        assert_eq!(json!([chose["input"], chose["kind"]]), wanted, "{header}");
    }
}

#[test]
fn a_table_that_pandas_wrote_by_column_is_read_by_row() {
    let column = |cell: &dyn Fn(usize) -> String| {
        Value::from_iter((0..80).map(|n| (n.to_string(), cell(n))))
    };
    let table = json!({"text": column(&prose), "label": column(&|n| label(n).into()), "note": column(&|_| "NONE".into())});
    let project = Project::empty();
    project.write("a.json", table.to_string().replace("\"NONE\"", "NaN"));
    assert_eq!(project.run("init a.json --json").exits(0).json()["rows"], 80);
}
