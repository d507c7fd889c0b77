//! Rewrites the ways in which people, spreadsheets and LaTeX set numbers, as one plain notation.

use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use crate::text::{self, regex};

/// ASCII digits, `-` for a minus, `a/b` for a fraction and `^n` for a power.
pub fn plain(text: &str) -> String {
    let text = regex!(r"\\boxed\{\s*-\s+").replace_all(text, r"\boxed{-");
    let text = regex!("[⁺⁻]?[⁰¹²³⁴-⁹]+").replace_all(boxed(&text), "^$0");
    let text = regex!("[¼-¾⅐-⅞]").replace_all(&text, " $0");
    let mut text: String = text::visible(&text).nfkc().map(ascii).collect();
    let rewrites = [
        (regex!(r"\{([,.])\}"), "$1"),
        (regex!(r"\\!|\\left|\\right|\*\*"), ""),
        (regex!(r"\\[,;: ]|~"), " "),
        (regex!(r"\\([$%])"), "$1"),
        (regex!(r"\\(?:text|math)[a-z]*\{([^{}]*)\}"), " $1"),
        (regex!(r"\\times|\\cdot|[·⋅]"), "×"),
        (regex!(r"\^\s*\{\s*([-+]?\d+)\s*\}"), "^$1"),
        (regex!(r"(\d)\s*(\\[cdt]?frac)"), "$1 $2"),
        (regex!(r"\\[cdt]?frac\s*\{\s*(-?[\d.,]+)\s*\}\s*\{\s*([\d.,]+)\s*\}"), "$1/$2"),
        (regex!(r"\\[cdt]?frac\s*(\d)\s*\{?(\d+)\}?"), "$1/$2"),
        (regex!(r"(\d)[ \t]{2,}(\d+/|\p{L})"), "$1 $2"),
        (regex!(r"(\d) / (\d)"), "$1/$2"),
        (regex!(r"-[A-Z]{1,3}\p{Sc} ?|-\p{Sc} |[负負]"), " -"),
        (regex!(r"(\p{Sc}[\d.,]+) ?(?:M|MM|mn?)\b"), "$1 million"),
        (regex!(r"(\p{Sc}[\d.,]+) ?(?:B|bn)\b"), "$1 billion"),
        (regex!(r"(\p{Sc}[\d.,]+)[kK]\b"), "$1 thousand"),
        // A citation.
        (regex!(r"([\d.])(?:\[\d+\])+"), "$1"),
        (regex!(r"(^|[^\w)])- (\d+/)"), "$1-$2"),
    ];
    for (pattern, replacement) in rewrites {
        text = pattern.replace_all(&text, replacement).into_owned();
    }
    let compound = regex!(
        r"(?:\d{1,4}(?:[千천]?[万萬만亿億억]|[千천])){2,}\d{0,4}|\d{1,4}(?:[千천][万萬만亿億억]|[万萬만亿億억千천]\d{1,4})"
    );
    let text = compound.replace_all(&text, myriads);
    // Accounts write a loss as (500) or 500-. In a sentence, those are an aside and a dash.
    let loss = regex!(
        r"(?:^|:)\s*(?:\p{Sc}?\s*\(\p{Sc}?\s*(\d[\d.,' ]*)\p{Sc}?\)|\p{Sc}?(\d(?:[\d.,' ]*\d)?)-)\s*\p{Sc}?\.?\s*$"
    );
    let negated = |found: &Captures<'_>| {
        format!(" -{}", found.get(1).or(found.get(2)).map_or("", |digits| digits.as_str()))
    };
    loss.replace(&text, negated).into_owned()
}

/// What the last `\boxed{...}` holds, or else all of the text.
fn boxed(text: &str) -> &str {
    let Some((_, rest)) = text.rsplit_once("\\boxed{") else { return text };
    &rest[..text::closing_brace(rest).unwrap_or(rest.len())]
}

/// `1億2000万` and `3万5千` as digits.
fn myriads(found: &Captures<'_>) -> String {
    let (mut total, mut group) = (0_u128, 0);
    for part in regex!(r"(\d+)(\D*)").captures_iter(&found[0]) {
        let count: u128 = part[1].parse().unwrap_or(0);
        group += count * if part[2].starts_with(['千', '천']) { 1_000 } else { 1 };
        match part[2].chars().last() {
            Some('万' | '萬' | '만') => total += std::mem::take(&mut group) * 10_000,
            Some('亿' | '億' | '억') => total += std::mem::take(&mut group) * 100_000_000,
            _ => {}
        }
    }
    (total + group).to_string()
}

fn ascii(c: char) -> char {
    match c {
        _ if c.is_ascii() => c,
        '−' | '–' | '‐' | '‒' => '-',
        '’' | '٬' => '\'',
        '٫' => '.',
        '⁄' | '∕' => '/',
        _ if is_digit(c) => {
            // Unicode keeps each script's digits in a run from zero to nine.
            let below = (0..u32::from(c)).rev().map_while(char::from_u32);
            char::from(
                b'0' + (below.take_while(|&character| is_digit(character)).count() % 10) as u8,
            )
        }
        _ => c,
    }
}

fn is_digit(c: char) -> bool {
    c.is_numeric() && regex!(r"\d").is_match(c.encode_utf8(&mut [0; 4]))
}
