use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::{RuleOptions, RuleScorer};
use crate::config::DecimalMark;
use crate::config::RuleKind::{self, *};
use crate::dataset::ExpectedValueRules;

fn rule(comparison: RuleKind) -> RuleScorer {
    RuleScorer::new(comparison, RuleOptions::default()).unwrap()
}

fn score(comparison: RuleKind, answer: impl Into<Value>, expected: impl Into<Value>) -> f64 {
    rule(comparison).score(&answer.into(), &expected.into()).score
}

/// Each case is an answer, the expected text and the right score.
#[track_caller]
fn assert_scores(comparison: RuleKind, cases: &[(&str, &str, f64)]) {
    let wrong = cases.iter().filter_map(|&(answer, expected, right)| {
        let (got, objection) =
            (score(comparison, answer, expected), rule(comparison).objection(&expected.into()));
        ((got - right).abs() > 1e-9 || objection.is_some())
            .then_some((answer, expected, got, objection))
    });
    assert_eq!(Vec::from_iter(wrong), []);
}

#[test]
fn exact_and_label_see_through_what_a_reader_cannot_see() {
    let same = [
        (" Billing\n", "billing", 1.0),
        ("don't", "don’t", 1.0),
        ("STRASSE", "Straße", 1.0),
        ("ΟΔΟΣ", "οδος", 1.0),
        ("istanbul", "İstanbul", 1.0),
        ("ＡＢ１", "ab1", 1.0),
        ("refund\u{200b}", "refund", 1.0),
        ("10²", "102", 0.0),
        ("resume", "résumé", 0.0),
        ("1.1", "1.10", 0.0),
    ];
    assert_scores(Exact, &same);
    assert_scores(Label, &same);
    assert_scores(Exact, &[("billing.", "billing", 0.0)]);
    assert_scores(
        Label,
        &[
            ("\"Card arrival\".", "card_arrival", 1.0),
            ("「退款」。", "退款", 1.0),
            ("billing or delivery", "billing", 0.0),
            ("C", "C++", 0.0),
            ("1", "-1", 0.0),
            ("5", ".5", 0.0),
            ("A", "A-", 0.0),
        ],
    );
}

#[test]
fn exact_compares_json_by_its_structure() {
    let expected = json!({"a": 1, "b": ["x", "y"]});
    assert_eq!(
        score(Exact, "```json\n{\"b\": [\"x\", \"y\"], \"a\": 1.0}\n```", expected.clone()),
        1.0
    );
    assert_eq!(score(Exact, r#"{"a": 1, "b": ["y", "x"]}"#, expected.clone()), 0.0);
    assert_eq!(score(Exact, r#"{"a": 1, "b": ["x", "y"], "c": 0}"#, expected), 0.0);
    assert_eq!(score(Exact, "42", 42), 1.0);
}

#[test]
fn contains_takes_whole_words_and_whole_numbers() {
    assert_scores(
        Contains,
        &[
            ("It is 12, I think", "12", 1.0),
            ("I know 120", "12", 0.0),
            ("всегда", "да", 0.0),
            ("किताबें", "किताब", 0.0),
            ("首都是北京。", "北京", 1.0),
            ("2.75", "75", 0.0),
            ("4,500", "4", 0.0),
            ("about −7", "7", 0.0),
            ("about −7", "-7", 1.0),
            ("pages 3-7", "7", 1.0),
            ("3/4", "4", 0.0),
            ("Oslo's harbour", "Oslo", 1.0),
            ("c'est l'Espagne", "Espagne", 1.0),
            ("I can't", "can", 0.0),
            ("ano no no", "no no", 1.0),
        ],
    );
}

#[test]
fn f1_counts_tokens_as_the_reference_scripts_do() {
    assert_scores(
        F1,
        &[
            ("The Herring Market!", "herring market", 1.0),
            ("red red red", "red", 0.5),
            ("", "A", 0.0),
            // SQuAD's script drops only ASCII's punctuation.
            ("1914–1918", "1914-1918", 0.0),
            ("上海博物馆", "上海", 4.0 / 7.0),
            ("1990年。", "1990 年", 1.0),
            ("«Москва»", "москва", 1.0),
            ("कमल", "कमाल", 0.0),
        ],
    );
    assert_eq!(score(F1, "red", json!(["blue", "red"])), 1.0);
}

#[test]
fn numbers_are_read_as_people_spreadsheets_and_models_write_them() {
    let forms = [
        ("4 + 4 = 8\n#### 1,200", "1200"),
        ("It costs -$3.50.", "-3.5"),
        ("Answer: $-3", "-3"),
        ("The answer is 10-3", "3"),
        ("about .5", "0.5"),
        ("So.5", "5"),
        ("3/4 of it", "0.75"),
        ("−2e3", "-2000"),
        ("2,5", "2.5"),
        ("0,375", "0.375"),
        ("9.876,5", "9876.5"),
        ("9\u{a0}876,543", "9876.543"),
        ("9’876.50 CHF", "9876.5"),
        ("98,76,543", "9876543"),
        ("9.876.543", "9876543"),
        ("($1,250.00)", "-1250"),
        ("75-", "-75"),
        ("40 m² or so", "40"),
        ("3 kg of CO2", "3"),
        (r"12\text{ cm}^2", "12"),
        ("USD100", "100"),
        ("2 3/4", "2.75"),
        ("2¾", "2.75"),
        (r"-2\frac{1}{2}", "-2.5"),
        (r"\boxed{-\dfrac{1}{8}}, after 3 steps", "-0.125"),
        (r"\frac12", "0.5"),
        (r"\boxed{\$1{,}000,\!000}", "1000000"),
        (r"6.02 \times 10^{23}", "6.02e23"),
        ("3×10⁻²", "0.03"),
        ("2^10", "1024"),
        ("1.5 million", "1500000"),
        ("答案是3万", "30000"),
        ("答案是-５", "-5"),
        ("٤٢", "42"),
        ("15%", "15"),
        ("15%", "0.15"),
    ];
    assert_scores(Number, &forms.map(|(form, number)| (form, number, 1.0)));
    assert_scores(Number, &forms.map(|(form, number)| (number, form, 1.0)));
    let different = [
        ("1200, or 7", "1200"),
        ("98765432109876543211", "98765432109876543210"),
        ("0", "3e-30"),
        ("0.3333", "1/3"),
        ("0.15%", "15%"),
        (r"2\sqrt{3}", "3"),
        (r"3\pi", "3"),
        ("1/0", "0"),
        ("9^999999999", "9"),
    ];
    assert_scores(Number, &different.map(|(answer, expected)| (answer, expected, 0.0)));
}

#[test]
fn json_keeps_text_as_text() {
    assert_scores(
        Json,
        &[
            (r#"Here: {"n": "3.0", "to": "x"}"#, r#"{"n": 3, "to": "y"}"#, 0.5),
            ("no idea", r#"{"n": null}"#, 0.0),
            (r#"{"zip": "501"}"#, r#"{"zip": "00501"}"#, 0.0),
            (r#"{"zip": 501}"#, r#"{"zip": "501"}"#, 1.0),
            (r#"{"v": 2.1}"#, r#"{"v": "2.10"}"#, 0.0),
            (r#"{"n": 111111111111111111111112}"#, r#"{"n": 111111111111111111111111}"#, 0.0),
            (r#"{"n": 111111111111111111111111}"#, r#"{"n": 111111111111111111111111}"#, 1.0),
            (r#"{"a": {"b": 1}}"#, r#"{"a": {}}"#, 0.0),
        ],
    );
    let cells =
        RuleScorer::new(Json, RuleOptions { is_from_cells: true, ..Default::default() }).unwrap();
    let expected = json!({"total": "12.50", "zip": "00501"});
    assert_eq!(cells.score(&json!({"total": 12.5, "zip": 501}), &expected).score, 0.5);
}

#[test]
fn a_set_is_scored_by_its_f1() {
    assert_scores(
        Set,
        &[
            (r#"["b", "A"]"#, "a; b", 1.0),
            ("- a\n- b", "['a', 'b']", 1.0),
            ("a", "a|b", 2.0 / 3.0),
            ("a, b, c, d", "a", 0.4),
            ("", "[]", 1.0),
            ("a", "[]", 0.0),
        ],
    );
}

#[test]
fn what_cannot_be_checked_or_has_two_readings_is_refused() {
    let cases = [
        (Contains, json!(" \u{200b}")),
        (F1, json!([])),
        (Label, json!(["a", ""])),
        (Regex, json!(".*")),
        (Json, json!({})),
        (Number, json!("3-5")),
        (Number, json!("12:30")),
        (Number, json!("15.03.2023")),
        (Number, json!("1,2,3")),
        (Number, json!(r"\sqrt{2}")),
        (Number, json!(r"\frac{x}{2}")),
    ];
    for (comparison, expected) in cases {
        assert!(rule(comparison).objection(&expected).is_some(), "{comparison:?} {expected}");
    }
    let mixed = [&json!("2,5"), &json!("1,250")];
    assert_eq!(rule(Number).objection_among(&mixed).unwrap().0, 1);
    let fields = RuleOptions { fields: vec!["a".into(), "typo".into()], ..Default::default() };
    assert!(RuleScorer::new(Json, fields).unwrap().objection_among(&[&json!({"a": 1})]).is_some());
}

#[test]
fn options() {
    let score = |comparison, options, answer: Value, expected: Value| {
        RuleScorer::new(comparison, options).unwrap().score(&answer, &expected).score
    };
    let usual = RuleOptions::default;
    assert_eq!(
        score(Number, RuleOptions { tolerance: 0.05, ..usual() }, json!(3.1), json!(3.15)),
        1.0
    );
    let relative = RuleOptions { relative_tolerance: 0.01, ..usual() };
    assert_eq!(score(Number, relative, json!(102), json!(100)), 0.0);
    let comma = RuleOptions { decimal_mark: Some(DecimalMark::Comma), ..usual() };
    assert_eq!(score(Number, comma.clone(), json!("1.25"), json!("1,250")), 1.0);
    assert_eq!(score(Number, comma, json!(1.125), json!("1,125")), 1.0);
    let pattern = RuleOptions { pattern: Some(r"is (\w)".into()), ..usual() };
    assert_eq!(score(Regex, pattern, json!("is A? No, is B"), json!("b")), 1.0);
    let fields = RuleOptions { fields: vec!["a".into()], ..usual() };
    assert_eq!(score(Json, fields, json!({"a": 1}), json!({"a": 1, "b": 2})), 1.0);
    let cased = RuleOptions { case_sensitive: true, ..usual() };
    assert_eq!(score(Exact, cased, json!("c1ccccc1"), json!("C1CCCCC1")), 0.0);
}

fn grouped(number: u64, separator: &str) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{}{separator}{:03}", grouped(number / 1000, separator), number % 1000),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_graded_within_bounds_and_matches_its_other_form(text in r"[\p{L}\p{M}\p{N}\p{P} ]{1,12}", other in r"\PC{0,20}") {
        for comparison in [Exact, Contains, F1, Label, Set, Number, Json] {
            prop_assert!((0.0..=1.0).contains(&score(comparison, &*other, &*text)));
            if rule(comparison).objection(&json!(text)).is_none() {
                prop_assert_eq!(score(comparison, text.nfd().collect::<String>(), &*text), 1.0, "{:?}", comparison);
            }
        }
    }

    #[test]
    fn a_number_equals_itself_in_any_notation_and_never_its_neighbour(
        whole in 0..u64::MAX, cents in 0..100u8, sign in "[-−]?",
        (separator, mark) in prop::sample::select(&[("", "."), (",", "."), (".", ","), ("\u{202f}", ","), ("'", "."), ("{,}", ".")][..]),
    ) {
        let answer = format!("So it comes to {sign}{}{mark}{cents:02} in all.", grouped(whole, separator));
        let minus = if sign.is_empty() { "" } else { "-" };
        prop_assert_eq!(score(Number, &*answer, format!("{minus}{whole}.{cents:02}")), 1.0);
        prop_assert_eq!(score(Number, &*answer, format!("{minus}{}.{cents:02}", whole + 1)), 0.0);
    }

    #[test]
    fn a_part_of_a_word_is_never_found(head in "[a-zа-яé]{1,5}", tail in "[a-zа-яé]{1,5}") {
        prop_assert_eq!(score(Contains, format!("({head}{tail})"), &*head), 0.0);
        prop_assert_eq!(score(Contains, format!("({head} {tail})"), &*tail), 1.0);
    }

    #[test]
    fn overlap_is_symmetric(one in "([b-e北京] ){1,6}", other in "([b-e北京] ){1,6}") {
        prop_assert_eq!(score(F1, &*one, &*other), score(F1, &*other, &*one));
        let [one, other] = [one, other].map(|labels| labels.replace(' ', ","));
        prop_assert_eq!(score(Set, &*one, &*other), score(Set, other, one));
    }
}

#[test]
fn signs_scales_and_citations_of_many_languages_are_read() {
    let same = [
        ("-US$5", "-5"),
        ("-R$ 5,00", "-5"),
        ("负5", "-5"),
        ("$1.2M", "1200000"),
        ("$5k", "5000"),
        ("1,5 Millionen", "1500000"),
        ("3만원", "30000"),
        ("1億2000万", "120000000"),
        ("3万5千", "35000"),
        ("1万5000円", "15000"),
        ("3千万", "30000000"),
        ("1.5万", "15000"),
        ("5 lakh", "500000"),
        ("1 / 2", "0.5"),
        (r"\boxed{- 5}", "-5"),
        (r"\boxed{1.5\text{ million}}", "1500000"),
        ("It is 42.[1]", "42"),
    ];
    assert_scores(Number, &same.map(|(answer, expected)| (answer, expected, 1.0)));
    assert_scores(Number, &[(r"0.\overline{3}", "3", 0.0), ("5 m", "5", 1.0)]);
}

#[test]
fn lists_and_labels_are_read_as_other_tools_print_them() {
    let lists = [
        "['a' 'b']",
        "{'a', 'b'}",
        "('a', 'b')",
        "{a,b}",
        "1. a\n2. b",
        "```python\n['a', 'b']\n```",
    ];
    assert_scores(Set, &lists.map(|list| (list, "b, a", 1.0)));
    assert_scores(Set, &[("[3 7]", "3,7", 1.0), ("['x, y', 'b']", r#"["x, y", "b"]"#, 1.0)]);
    assert_scores(Label, &[("(B)", "B", 1.0), ("1", "1.0", 1.0), (":)", ":(", 0.0)]);
    assert_eq!(score(F1, "Paris", json!({"text": ["Paris"], "answer_start": [4]})), 1.0);
    let cut_off = r#"{"name": "x", "address": {"name": "y"}, "z": "cut"#;
    assert_scores(Json, &[(cut_off, r#"{"name": "y"}"#, 0.0)]);
    assert_scores(
        Contains,
        &[
            ("정답은 서울입니다", "서울", 1.0),
            ("Ankara'dır", "Ankara", 1.0),
            ("_Paris_", "Paris", 1.0),
            ("can't", "can", 0.0),
            ("snake_case", "case", 0.0),
            ("C++", "C", 0.0),
            ("十二", "二", 0.0),
        ],
    );
}
