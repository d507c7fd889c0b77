//! Compares texts word by word.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::{self, regex};

/// Whether `expected` begins and ends at word boundaries of `answer`: "no" is not in "know", nor
/// "5" in "3.5" or "-5". Both are folded.
pub fn contains(answer: &str, expected: &str) -> bool {
    let bounds: HashSet<_> = answer.split_word_bound_indices().map(|(at, _)| at).collect();
    let is_numeral = |c| "〇零一二三四五六七八九十百千万".contains(c);
    let is_bound = |at: usize| {
        let (before, after) = answer.split_at(at);
        let near = &before[before.floor_char_boundary(at.saturating_sub(16))..];
        let parts_a_number = regex!(r"(?:^|[^\w)])-$|\d/$").is_match(near)
            && after.starts_with(char::is_numeric)
            || near.ends_with(char::is_numeric) && regex!(r"^/\d").is_match(after)
            || near.ends_with(is_numeral) && after.starts_with(is_numeral);
        let parts_a_name =
            near.ends_with(char::is_alphabetic) && regex!(r"^(?:\+\+|#\B)").is_match(after);
        // Unicode's rules keep these whole: "Paris's", "Ankara'da", "l'Italie", "answer:yes",
        // "_Paris_", and a Korean noun with its particle.
        let parts_words = regex!(r"^(?:'(?:s|[dnty]?[aeıiuü]\p{L}{0,3})\b|:\p{L}|_+\b)")
            .is_match(after)
            || regex!(r"^(?:입니다|이다|이에요|예요|에서|으로|[은는이가을를의에와과도로])\b")
                .is_match(after)
            || regex!(r"(?:\b(?:[cdjlmnst]|qu)'|\p{L}:|\b_+)$").is_match(near);
        after.is_empty()
            || !parts_a_number && !parts_a_name && (bounds.contains(&at) || parts_words)
    };
    // Matches may overlap, and the first need not be the whole one.
    let starts = answer.char_indices().filter(|(at, _)| answer[*at..].starts_with(expected));
    starts.map(|(at, _)| at).any(|at| is_bound(at) && is_bound(at + expected.len()))
}

/// Token F1, as SQuAD's script counts it for English and MLQA's for other languages.
pub fn f1(answer: &str, expected: &str) -> f64 {
    let language = Language::of(&format!("{answer} {expected}"));
    let (given, mut wanted) = (language.tokens(answer), language.tokens(expected));
    if wanted.is_empty() {
        return f64::from(text::fold(answer) == text::fold(expected));
    }
    let total = given.len() + wanted.len();
    let mut take = |word: &&String| {
        wanted.iter().position(|other| other == *word).map(|at| wanted.swap_remove(at)).is_some()
    };
    2.0 * given.iter().filter(&mut take).count() as f64 / total as f64
}

#[derive(Clone, Copy)]
enum Language {
    /// Loses ASCII's punctuation, and its articles.
    English,
    /// Loses all of Unicode's punctuation.
    Other,
}

impl Language {
    /// The reference scripts are told the language. Here the letters and the marks show it.
    fn of(text: &str) -> Self {
        let foreign = regex!(r"[[\p{L}--[\p{Latin}\p{Common}]]¿¡«»‹›„\u3000-\u303f\uff00-\uffef]");
        if foreign.is_match(text) { Self::Other } else { Self::English }
    }

    fn tokens(self, text: &str) -> Vec<String> {
        let text = text::compose(&caseless::default_case_fold_str(&text::visible(text)));
        let bare = match self {
            Self::English => {
                let bare = regex!(r"[[:punct:]]").replace_all(&text, "");
                regex!(r"\b(?:a|an|the)\b").replace_all(&bare, " ").into_owned()
            }
            Self::Other => regex!(r"[[:punct:]\p{P}]").replace_all(&text, "").into_owned(),
        };
        // In a script that has no spaces between words, each character is a token.
        let unspaced = regex!(
            r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\p{L}]\p{M}*"
        );
        unspaced.replace_all(&bare, " $0 ").split_whitespace().map(str::to_owned).collect()
    }
}
