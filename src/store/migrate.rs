//! Reads the `run.json` of an earlier format as the current one. The file is rewritten only when
//! its run is resumed.

use serde_json::{Value, json};

use crate::types::{Caveat, FORMAT_VERSION, HeldOutExposure, Manifest, Split};

pub fn manifest(version: u32, bytes: &[u8]) -> serde_json::Result<Manifest> {
    let mut manifest: Value = serde_json::from_slice(bytes)?;
    if version < 2 {
        for caveat in manifest["caveats"].as_array_mut().into_iter().flatten() {
            *caveat = json!(caveat_of(caveat.as_str().unwrap_or_default()));
        }
        if manifest["model"].is_object() {
            manifest["model"]["price"] = manifest["price"].take();
        }
    }
    Ok(Manifest { version: FORMAT_VERSION, ..serde_json::from_value(manifest)? })
}

/// Format 1 stored a caveat as its sentence.
fn caveat_of(sentence: &str) -> Caveat {
    if sentence.starts_with("The score was not protected") {
        return Caveat::SelfReportedScore;
    }
    let word = |place| sentence.split(' ').nth(place).unwrap_or_default();
    let inputs = word(4).parse().unwrap_or(0);
    let exposures = HeldOutExposure::ALL.map(|by| Caveat::Exposed { by });
    let overlaps = Split::ALL.map(|split| Caveat::SharedInputs { split, inputs });
    let others = [Caveat::SeedEdited, Caveat::InheritedHeldOut { run: word(1).to_owned() }];
    let mut known = exposures.into_iter().chain(overlaps).chain(others);
    known
        .find(|caveat| caveat.to_string() == sentence)
        .unwrap_or_else(|| Caveat::Text { text: sentence.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentences_of_format_1_become_types_and_none_is_lost() {
        let sentences = [
            "The held-out set was not protected: a manual proposer can read any file.",
            "The test split shares 3 inputs with an earlier split, so its scores may be too high.",
            "The score was not protected: the evaluator imports the candidate, which could tamper with it.",
            "Something else.",
        ];
        let caveats = [
            Caveat::Exposed { by: HeldOutExposure::ManualProposer },
            Caveat::SharedInputs { split: Split::Test, inputs: 3 },
            Caveat::SelfReportedScore,
            Caveat::Text { text: "Something else.".to_owned() },
        ];
        assert_eq!(sentences.map(caveat_of), caveats);
    }
}
