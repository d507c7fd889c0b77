//! Reads the number that a text ends on, exactly: as a ratio of integers, never as a float.

mod notation;

use num_rational::BigRational;
use num_traits::{CheckedDiv, Signed, Zero};
use regex::Captures;
use serde_json::Value;

use crate::config::DecimalMark;
use crate::scoring::expected::alternatives;
use crate::text::{self, regex};

/// Bounds on the work that an answer such as `9^99999999` can cause.
const MAX_DIGITS: usize = 1_000;
const MAX_EXPONENT: u32 = 400;

/// Up to this many words, a text with several numbers is a range or a list, and no worked solution.
const MAX_BARE_WORDS: usize = 4;

impl DecimalMark {
    fn char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

/// How far off a number may be: by the larger of the two.
pub struct Tolerance {
    absolute: BigRational,
    relative: BigRational,
}

impl Tolerance {
    /// Each is taken as the decimal that the user wrote, which its float only comes near.
    pub fn new(absolute: f64, relative: f64) -> Self {
        let exact =
            |value: f64| decimal(&value.to_string(), DecimalMark::Point).unwrap_or_default();
        Self { absolute: exact(absolute), relative: exact(relative) }
    }

    pub fn is_zero(&self) -> bool {
        self.absolute.is_zero() && self.relative.is_zero()
    }

    fn allows(&self, given: &BigRational, wanted: &BigRational) -> bool {
        let gap = (given - wanted).abs();
        gap <= self.absolute || gap <= &self.relative * wanted.abs()
    }
}

pub struct ParsedNumber {
    value: BigRational,
    is_percent: bool,
}

impl ParsedNumber {
    pub fn last(text: &str, mark: DecimalMark) -> Option<Self> {
        Self::of(mentions(&notation::plain(text)).last()?, mark)
    }

    /// `None` unless the text is one number and no more. A leading zero makes it a code.
    pub fn whole(text: &str, mark: DecimalMark) -> Option<Self> {
        let text = notation::plain(text);
        let text = text.trim().trim_start_matches(['$', '€', '£']);
        let only = mentions(text).pop().filter(|found| found[0].len() == text.len())?;
        Self::of(&only, mark).filter(|_| !regex!(r"^0\d").is_match(&only["digits"]))
    }

    /// 15% is both 0.15 and 15, since a question often asks "how many percent".
    pub fn is(&self, wanted: &Self, tolerance: &Tolerance) -> bool {
        let share = |number: &Self| match number.is_percent {
            true => &number.value * power_of_ten(-2),
            false => number.value.clone(),
        };
        tolerance.allows(&self.value, &wanted.value)
            || self.is_percent != wanted.is_percent
                && tolerance.allows(&share(self), &share(wanted))
    }

    fn of(found: &Captures<'_>, mark: DecimalMark) -> Option<Self> {
        let part = |name| found.name(name).map(|part| part.as_str());
        if part("root").or(part("factor")).is_some() {
            return None;
        }
        let exponent = |text: &str| {
            text.parse().ok().filter(|power: &i32| power.unsigned_abs() <= MAX_EXPONENT)
        };
        let mut value = decimal(&found["digits"], mark)?;
        if let Some(under) = part("under") {
            value = value.checked_div(&decimal(under, mark)?)?;
        }
        if let Some((over, parts)) = part("over").zip(part("parts")) {
            value += decimal(over, mark)?.checked_div(&decimal(parts, mark)?)?;
        }
        if let Some(power) = part("power") {
            let power =
                exponent(power).filter(|_| !value.is_zero() && found["digits"].len() < 20)?;
            value = value.pow(power);
        }
        if let Some(tens) = part("e").or(part("tens")) {
            value *= power_of_ten(exponent(tens)?);
        }
        value *= power_of_ten(match part("scale").map(str::to_lowercase).as_deref() {
            None => 0,
            Some("thousand" | "千" | "천") => 3,
            Some("万" | "萬" | "만") => 4,
            Some("lakh" | "lakhs") => 5,
            Some("crore" | "crores") => 7,
            Some("亿" | "億" | "억") => 8,
            Some("billion" | "млрд") => 9,
            Some("trillion") => 12,
            Some(word) if word.starts_with("milliard") => 9,
            Some(_million) => 6,
        });
        let value = if part("minus").is_some() { -value } else { value };
        Some(Self { value, is_percent: part("percent").is_some() })
    }
}

/// The numbers of a text in plain notation. Digits that are part of a word or a unit, as in `H2O`
/// and `m^2`, count only where there are no others.
fn mentions(text: &str) -> Vec<Captures<'_>> {
    let pattern = regex!(
        r"(?x)
        (?<word>\p{Cased}(?:_\{?|\^-?)?)?
        (?<root>(?:\\sqrt|√)\s*[{(]?)?
        (?:(?-u:\B)(?<minus>-)\p{Sc}?)?
        (?<digits>
            [1-9]\d{0,2}(?:[\x20']\d{3}(?-u:\b))+(?:[.,]\d+)?
          | \d+(?:[.,]\d+)*
          | (?-u:\B)\.\d+
        )
        (?:\x20(?:and\x20)?(?<over>\d{1,2})/(?<parts>\d+) | /(?<under>\d+(?:\.\d+)?))?
        (?:[eE](?<e>[-+]?\d+) | \s*[×x*]\s*10\^(?<tens>[-+]?\d+) | \^(?<power>[-+]?\d+))?
        (?:\x20?(?<scale>(?i:
            thousand|billion|trillion|lakhs?|crores?|млн|млрд|milliard(?:s|en?)?
          | million(?:s|en)?|millón|millones|milh(?:ão|ões)|milion[ei]
        )\b|[千천万萬만亿億억]))?
        (?<percent>\x20?(?:%|(?i:per\x20?cent)\b))?
        (?<factor>\.?\\overline\{?\d+|\s*(?:\\pi|π|(?:\\sqrt|√)\s*[{(]?\d*))?"
    );
    let mut all: Vec<_> = pattern.captures_iter(text).collect();
    if all.iter().any(|found| found.name("word").is_none()) {
        all.retain(|found| found.name("word").is_none());
    }
    all
}

/// Digits with their separators. `None` of a list, a date or a version, such as `1,2,3`.
fn decimal(digits: &str, usual: DecimalMark) -> Option<BigRational> {
    let mark = shown_mark(digits).unwrap_or(usual).char();
    let (whole, fraction) = digits.rsplit_once(mark).unwrap_or((digits, ""));
    // Groups of three, or India's groups of two before the last.
    let grouped = regex!(r"^(?:\d*|[1-9]\d{0,2}(?:[., ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})$");
    let bare: String = whole.chars().filter(char::is_ascii_digit).chain(fraction.chars()).collect();
    let is_sound = grouped.is_match(whole) && !whole.contains(mark) && bare.len() <= MAX_DIGITS;
    let integer = BigRational::from_integer(is_sound.then(|| bare.parse().ok())??);
    Some(integer * power_of_ten(-i32::try_from(fraction.len()).ok()?))
}

/// The decimal mark that these digits can only have.
fn shown_mark(digits: &str) -> Option<DecimalMark> {
    let (last, other) = match digits.chars().rfind(|c| ".,".contains(*c))? {
        '.' => (DecimalMark::Point, DecimalMark::Comma),
        _ => (DecimalMark::Comma, DecimalMark::Point),
    };
    match digits.matches(last.char()).count() {
        1 => (!has_two_readings(digits)).then_some(last),
        _ => Some(other),
    }
}

fn has_two_readings(digits: &str) -> bool {
    regex!(r"^[1-9]\d{0,2}[.,]\d{3}$").is_match(digits)
}

fn power_of_ten(exponent: i32) -> BigRational {
    BigRational::from_integer(10.into()).pow(exponent)
}

/// Why this expected text gives no one number, if that is so.
pub fn objection(expected: &str, mark: DecimalMark) -> Option<&'static str> {
    let text = notation::plain(expected);
    let all = mentions(&text);
    let concludes = regex!(r"(?i)####|=|answer|\n").is_match(text.trim());
    let is_bare = text.split_whitespace().count() <= MAX_BARE_WORDS && !concludes;
    match all.last().map(|last| ParsedNumber::of(last, mark)) {
        None => Some("holds no number"),
        Some(None) => Some(
            "does not end on a number that can be read; write it as 1234.5, or use scorer = \"exact\"",
        ),
        Some(_) if is_bare && (all.len() > 1 || text.contains('\\')) => {
            Some("is not one number; write it as 1234.5, or use scorer = \"exact\"")
        }
        Some(_) => None,
    }
}

/// In a file where some rows show a decimal comma, `1,234` may have one too.
pub fn in_doubt(expected: &[&Value]) -> Option<(usize, String)> {
    let digits = |value: &Value| {
        let text = notation::plain(alternatives(value).first()?.as_str()?);
        mentions(&text).last().map(|found| found["digits"].to_owned())
    };
    let all: Vec<_> = expected.iter().map(|value| digits(value).unwrap_or_default()).collect();
    let comma = all.iter().find(|number| shown_mark(number) == Some(DecimalMark::Comma))?;
    let place = all.iter().position(|number| has_two_readings(number))?;
    let problem = format!(
        "can be read in two ways, as another row has `{}`; set evaluator.decimal_mark to \",\" or \".\"",
        text::headline(comma, 40)
    );
    Some((place, problem))
}
