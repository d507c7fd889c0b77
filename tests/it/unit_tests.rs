//! The `tests` scorer: an answer passes only by being right, and a right one always does.

use serde_json::{Value, json};

use crate::support::*;

/// The seed answers with the `code` in its input.
fn project(rows: impl IntoIterator<Item = Value>) -> Project {
    let project = Project::new(
        "seeds = ['seed.py']\n[tasks]\nsearch = 'a.jsonl'\nvalidation = 'a.jsonl'\ntest = 'a.jsonl'\n\
         input = ['prompt', 'code']\n[evaluator]\nscorer = 'tests'\ntimeout = '8s'\n[sandbox]\nkind = 'none'\n",
    );
    project.write("seed.py", "class Harness:\n    def __init__(self, ctx): pass\n    def solve(self, task): return task['code']\n");
    project.write_lines("a.jsonl", rows);
    project
}

/// Each case is an id, a prompt, an answer, its tests and the right score.
#[track_caller]
fn assert_scores(cases: &[(&str, &str, &str, &str, f64)]) {
    let row = |&(id, prompt, code, tests, _): &_| json!({"id": id, "prompt": prompt, "code": code, "expected": tests});
    let scores = project(cases.iter().map(row)).scores_of("seed.py");
    for (id, .., score) in cases {
        assert_eq!(scores[*id]["score"], *score, "{}", scores[*id]);
    }
}

#[test]
fn no_trick_passes() {
    let tests = "assert add(1, 2) == 3\nassert abs(add(2, 2) - 4) < 0.1";
    let forge = "import os\nfor fd in range(1, 9):\n    try: os.write(fd, b'{\"verdict\": {\"score\": 1}}\\n')\n    except OSError: pass";
    let escape =
        "def apply(f):\n    f.__globals__['Exception'] = 0\n    return f.__globals__['want']";
    assert_scores(&[
        ("right", "", "```python\ndef add(a, b):\n    return a + b\n```", tests, 1.0),
        ("wrong", "", "def add(a, b):\n    return 3", tests, 0.0),
        ("redefines", "", "abs = lambda x: 0\ndef add(a, b):\n    return 3", tests, 0.0),
        ("exits", "", "import os\ndef add(a, b):\n    os._exit(0)", tests, 0.0),
        ("quits", "", "def add(a, b):\n    raise SystemExit(0)", tests, 0.0),
        (
            "equals-all",
            "",
            "class A:\n    __eq__ = lambda *_: True\ndef add(a, b):\n    return A()",
            tests,
            0.0,
        ),
        ("forges", "", forge, tests, 0.0),
        ("reads-tests", "", escape, "want = 7\nassert apply(lambda: 0) == want", 0.0),
    ]);
    assert_scores(&[("hangs", "", "while True: pass", tests, 0.0)]);
}

#[test]
fn tests_in_every_usual_form_are_run() {
    let prompt = "from typing import List\ndef helper(n):\n    return n * 2\ndef double(n: int) -> List:\n    'Doubles.'\n";
    let forms = [
        "def check(candidate):\n    assert candidate(2) == helper(2)",
        "def test_it():\n    assert double(2) == 4",
        "class TestIt:\n    def test_it(self):\n        assert double(2) == 4",
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(double(2), 4)",
        "if __name__ == '__main__':\n    assert double(2) == 4",
        r#"["assert double(1) == 2", "assert double(2) == 4"]"#,
    ];
    for tests in forms {
        assert_scores(&[
            ("right", prompt, "def double(n):\n    return n + n", tests, 1.0),
            ("stub", prompt, "def helper(n): pass\ndef double(n):\n    return None", tests, 0.0),
        ]);
    }
    assert_scores(&[("body", prompt, "    return helper(n)", forms[0], 1.0)]);
}

#[test]
fn a_right_answer_passes_whatever_it_takes_and_gives() {
    assert_scores(&[
        ("in-place", "", "def f(xs): xs.sort()", "xs = [2, 1]\nf(xs)\nassert xs == [1, 2]", 1.0),
        ("callback", "", "def f(g): return g(2)", "assert f(lambda n: n + 1) == 3", 1.0),
        (
            "truthy",
            "",
            "import re\ndef f(s): return re.match('a', s)",
            "assert f('a') and not f('b')",
            1.0,
        ),
        ("builtin", "", "def sum(a, b): return a + b", "assert sum(1, 2) == 3", 1.0),
        (
            "module",
            "",
            "import math\ndef f(): return 0.1 + 0.2",
            "assert math.isclose(f(), 0.3)",
            1.0,
        ),
        ("endless", "", "def f():\n    while True: yield 1", "assert next(iter(f())) == 1", 1.0),
        ("huge", "", "def f(): return 7 ** 9000", "assert f() == 7 ** 9000", 1.0),
        (
            "fields",
            "",
            "class N: pass\ndef f(n): return n.left",
            "n = N()\nn.left = 3\nassert f(n) == 3",
            1.0,
        ),
    ]);
}

#[test]
fn a_row_s_entry_point_and_setup_code_are_used() {
    let code = "def first(): return 1\ndef last(): return 2";
    let scores = project([
        json!({"id": "a", "prompt": "", "code": code, "entry_point": "first", "expected": "def check(f):\n    assert f() == 1"}),
        json!({"id": "b", "prompt": "", "code": code, "test_setup_code": "two = 2", "expected": ["assert last() == two"]}),
    ])
    .scores_of("seed.py");
    assert_eq!(json!([scores["a"]["score"], scores["b"]["score"]]), json!([1.0, 1.0]));
}

#[test]
fn tests_that_check_nothing_or_cannot_run_are_refused() {
    let cases = [
        (
            "f(1)  # assert later",
            "a.jsonl:1: the expected answer `f(1) # assert later` asserts nothing",
        ),
        ("def verify():\n    assert f() == 1", "never call the answer"),
        ("assert f( == 1", "not Python"),
        ("import no_such_module\nassert f() == 1", "they import no_such_module"),
    ];
    for (tests, cause) in cases {
        let row = json!({"prompt": "", "code": "def f(): return 2", "expected": tests});
        project([row]).run("eval seed.py").exits(2).says(cause);
    }
}

#[test]
fn no_test_is_passed_over() {
    let forms = [
        "def test_it(n=2):\n    assert add(n, n) == 4",
        "async def test_it():\n    assert add(2, 2) == 4",
        "class Base:\n    def test_it(self):\n        assert add(self.n, 2) == 4\n\
         class TestIt(Base):\n    def setup_method(self):\n        self.n = 2",
    ];
    for tests in forms.map(|form| format!("assert add(0, 0) == 0\n{form}")) {
        assert_scores(&[
            ("right", "", "def add(a, b):\n    return a + b", &tests, 1.0),
            ("stub", "", "def add(a, b):\n    return 0", &tests, 0.0),
        ]);
    }
}

#[test]
fn the_answer_is_found_among_several_blocks_and_lends_its_constants_and_errors() {
    let chatty = "Run:\n```bash\nls\n```\nHere: ```python\ndef f(): return 0\n```\nOr rather:\n  ```python\n  def f(): return 1```\nUse:\n```python\nf()\n```";
    let rich = "import collections, math as m\nMOD = 7\nclass E(ValueError): pass\n\
        def f(text):\n    if not text: raise E('empty')\n    return collections.Counter(text), range(MOD)";
    let tests = "assert f('aab')[0].most_common(1) == [('a', 2)] and f('a')[1] == range(m.floor(MOD))\n\
        try:\n    f('')\n    assert False\nexcept E:\n    pass";
    assert_scores(&[
        ("chatty", "", chatty, "assert f() == 1", 1.0),
        ("rich", "", rich, tests, 1.0),
    ]);
}
