//! A run on labels in which every text of a user's or a model's tries to be more than text.

use serde_json::json;

use super::{Call, Mock, Project, Reply, Script, harness, toy};

/// A formula, markup, a script and an escape sequence, around a word that says where it was put.
pub fn planted(place: &str) -> String {
    format!("=1+1</script><img src=x.png onerror=alert(1)><b id=planted>{place}</b>\x1b[2J")
}

/// Candidate 1 wins, with one task wrong and one crash in ten. The reviewer blocks candidate 2.
pub fn planted_run() -> Project {
    let mock = Mock::start(reply);
    let project = toy(&mock);
    project.set("tasks", "id = 'id'");
    for (hundreds, split) in (1..).zip(["train", "search", "validation", "test"]) {
        let task = |n: usize| {
            let (number, name) = (hundreds * 100 + n, split.to_uppercase());
            let input = format!("{} {name}-ITEM {number}", planted("INPUT"));
            json!({"id": format!("<i>{number}</i>"), "input": input, "expected": label(number)})
        };
        let lines: String = (0..20).map(|n| format!("{}\n", task(n))).collect();
        project.write(&format!("{split}.jsonl"), lines);
    }
    project.optimize("--model openai:agent --iterations 1");
    project
}

fn label(number: usize) -> String {
    [planted("LABEL"), "__proto__".to_owned()][number % 2].clone()
}

fn reply(call: &Call) -> Reply {
    if !call.is_agent() {
        let numbers = call.last().split([' ', ':']).filter_map(|word| word.parse().ok());
        return Reply::text(match numbers.collect::<Vec<usize>>()[..] {
            [level, number] if number % 10 < level => label(number),
            [_, number] if number % 10 == 7 => label(number + 1),
            _ => planted("ANSWER"),
        });
    }
    if call.is_from("proposer") && call.count("assistant") == 0 {
        let crash = format!("        assert not text.endswith('9'), {}\n", json!(planted("ERROR")));
        let code =
            harness(9 - call.candidate()).replace("        level =", &(crash + "        level ="));
        let file = |path: &str, content: &str| ("write", json!({"path": path, "content": content}));
        return Reply::tools([
            file("candidate/harness.py", &code),
            file("candidate/<img src=x.png onerror=alert(1)>FILE.txt", &planted("CONTENT")),
            file("proposal.md", &planted("PROPOSAL")),
        ]);
    }
    let blocker = json!({"file": "harness.py", "line": 7, "quote": "level = 7", "reason": planted("BLOCKER")});
    let read = ["harness.py", "<img src=x.png onerror=alert(1)>FILE.txt"];
    let verdict = |passed: bool, blockers| json!({"passed": passed, "blockers": blockers, "files_read": read, "tests": [], "notes": planted("REVIEW")});
    let script = Script::default()
        .verdicts(1, &[verdict(true, json!([]))])
        .verdicts(2, &[verdict(false, json!([blocker]))]);
    script.reply(call)
}
