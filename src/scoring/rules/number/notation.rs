//! Rewrites the ways in which people, spreadsheets and LaTeX set numbers, as one plain notation.

use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use crate::text::{self, regex};

/// ASCII digits, `-` for a minus, `a/b` for a fraction and `^n` for a power.
pub fn plain(text: &str) -> String {
    let text = regex!("[⁺⁻]?[⁰¹²³⁴-⁹]+").replace_all(boxed(text), "^$0");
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
        (regex!(r"(\d)[ \t]{2,}(\d+/)"), "$1 $2"),
        (regex!(r"(^|[^\w)])- (\d+/)"), "$1-$2"),
    ];
    for (pattern, replacement) in rewrites {
        text = pattern.replace_all(&text, replacement).into_owned();
    }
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
    let mut depth = 1;
    let end = rest.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    });
    &rest[..end.unwrap_or(rest.len())]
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
            char::from(b'0' + (below.take_while(|&it| is_digit(it)).count() % 10) as u8)
        }
        _ => c,
    }
}

fn is_digit(c: char) -> bool {
    c.is_numeric() && regex!(r"\d").is_match(c.encode_utf8(&mut [0; 4]))
}
