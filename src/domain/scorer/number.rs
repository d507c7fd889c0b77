//! Reads the number that a text ends on.

use std::sync::LazyLock;

use regex::Regex;

/// A sign that is no hyphen, digits in groups of three or not, an exponent, a denominator.
static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let sign = r"(?:(?:^|[^\w)])(?<minus>[-−])[$€£]?)?";
    let digits = r"(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\B\.[0-9]+";
    let rest = r"(?:[eE][-+]?[0-9]+)?)(?:/(?<under>[1-9][0-9]*)\b)?";
    Regex::new(&format!("{sign}(?<digits>(?:{digits}){rest}")).ok()
});

pub fn last(text: &str) -> Option<f64> {
    let found = NUMBER.as_ref()?.captures_iter(text).last()?;
    let size: f64 = found["digits"].replace(',', "").parse().ok()?;
    let under = found.name("under").map_or(Ok(1.0), |under| under.as_str().parse()).ok()?;
    Some(if found.name("minus").is_some() { -size } else { size } / under)
}

/// Whether it ends on something like `1,5`, which [`last`] would read as 5.
pub fn ends_on_decimal_comma(text: &str) -> bool {
    let text = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let before = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let whole = before.strip_suffix(',').unwrap_or_default();
    whole.ends_with(|c: char| c.is_ascii_digit()) && text.len() - before.len() != 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_as_people_write_them() {
        let cases = [
            ("4 + 4 = 8\n#### 1,200", 1200.0),
            ("It costs -$3.50.", -3.5),
            ("10-3", 3.0),
            ("about .5", 0.5),
            ("So.5", 5.0),
            ("3/4 of it", 0.75),
            ("−2e3", -2000.0),
        ];
        for (text, number) in cases {
            assert_eq!(last(text), Some(number), "{text}");
        }
        assert_eq!(last("none"), None);
        assert_eq!(["1,5 €", "1,500", "1, 5"].map(ends_on_decimal_comma), [true, false, false]);
    }
}
