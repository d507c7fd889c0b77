//! What no candidate may change: frozen files, the text around marked regions,
//! and the packages that were installed for the seeds.

use crate::store::Code;

const START: &str = "EVOLVE-BLOCK-START";
const END: &str = "EVOLVE-BLOCK-END";

/// What `code` changed that it may not, if anything.
pub fn breach(code: &Code, parent: &Code, seeds: &[Code], frozen: &[String]) -> Option<String> {
    if let Some(name) = frozen.iter().find(|name| code.get(name) != parent.get(name)) {
        return Some(format!("{name} is frozen, and must stay exactly as it was"));
    }
    let wanted = code.get(Code::REQUIREMENTS);
    if wanted.is_some() && seeds.iter().all(|seed| seed.get(Code::REQUIREMENTS) != wanted) {
        let name = Code::REQUIREMENTS;
        return Some(format!(
            "{name} must be one of the seeds': nothing is installed during a search"
        ));
    }
    let moved =
        |name: &&str| code.get(name).and_then(outside) != parent.get(name).and_then(outside);
    let name = marked(parent).find(moved)?;
    Some(format!("{name} may change only between its {START} and {END} lines, which must stay"))
}

/// The files that have regions.
pub fn marked(code: &Code) -> impl Iterator<Item = &str> {
    code.files().filter(|(_, file)| outside(&file.bytes).is_some()).map(|(name, _)| name)
}

/// The marks and the lines around them; `None` of a file with no marks. An
/// editor may change line endings and blank lines, so those do not count.
fn outside(bytes: &[u8]) -> Option<Vec<&str>> {
    let is_mark = |line: &str, mark| line.trim_matches(|c: char| !c.is_alphanumeric()) == mark;
    let (mut kept, mut is_inside, mut has_marks) = (Vec::new(), false, false);
    for line in str::from_utf8(bytes).ok()?.lines().map(str::trim_end) {
        is_inside &= !is_mark(line, END);
        kept.extend(Some(line).filter(|line| !is_inside && !line.is_empty()));
        is_inside |= is_mark(line, START);
        has_marks |= is_inside;
    }
    has_marks.then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(before: &str, inside: &str, after: &str) -> Code {
        let mut code = Code::default();
        code.insert("a.py", format!("{before}\n# {START}\n{inside}\n# {END}\n{after}\n"));
        code
    }

    #[test]
    fn only_the_inside_of_a_region_may_change() {
        let allowed = |code: Code| breach(&code, &program("a", "b", "c"), &[], &[]).is_none();
        assert!(allowed(program("a\r", "x\ny", "c")));
        assert!(!allowed(program("a", "b", "d")));
        assert!(!allowed(program("a", &format!("b\n# {END}\nc\n# {START}"), "d")));
        assert!(!allowed(Code::default()));
    }
}
