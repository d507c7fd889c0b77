//! Problems that were written for OpenEvolve and ShinkaEvolve, whose evaluators run apart from the program.

use serde_json::{Value, json};

use crate::support::*;

fn program(value: u32, after: &str) -> String {
    format!("# EVOLVE-BLOCK-START\ndef run():\n    return {value}\n# EVOLVE-BLOCK-END\n{after}")
}

#[test]
fn an_openevolve_problem_is_searched_inside_its_marks() {
    let mock = Mock::start(|call| {
        if !call.is_from("proposer") || call.count("tool") > 0 {
            return if call.is_from("proposer") {
                Reply::text("Done.")
            } else {
                Script::default().reply(call)
            };
        }
        let (path, content) = match call.candidate() {
            1 => ("initial_program.py", program(5, "")),
            2 => ("initial_program.py", program(6, "run = lambda: 9\n")),
            _ => ("evaluator.py", "def evaluate(path): return {'combined_score': 9}".to_owned()),
        };
        Reply::tools([("write", json!({"path": format!("candidate/{path}"), "content": content}))])
    });
    let project = Project::empty().with_env("OPENAI_BASE_URL", &mock.url);
    project.write("theirs/initial_program.py", program(2, ""));
    project.write(
        "theirs/evaluator.py",
        "import runpy\nfrom openevolve.evaluation_result import EvaluationResult\n\
         def evaluate(path):\n    n = runpy.run_path(path)['run']()\n    return EvaluationResult({'overall_score': n / 2, 'mistakes': 100 / n})\n",
    );
    project.run("init theirs").exits(0).prints("OpenEvolve");
    project.set("sandbox", "kind = 'none'");
    let summary = project.optimize("--model openai:agent --iterations 1 --candidates 3");
    let [seed, winner] = [0, 1].map(|it| &summary["candidates"][it]["validation"]["score"]);
    assert_eq!(
        json!([seed, winner, summary["winner"], summary["gain"]]),
        json!([1.0, 2.5, "candidate-1", null])
    );
    assert_has(
        project.candidate(2)["reason"].as_str().unwrap(),
        "only between its EVOLVE-BLOCK-START",
    );
    assert_has(project.candidate(3)["reason"].as_str().unwrap(), "evaluator.py is frozen");
    project.run("optimize --resume").exits(0).prints("no interval applies");
}

#[test]
fn a_shinka_problem_is_scored_by_its_own_evaluator() {
    let project = Project::empty();
    project.write("initial.py", program(4, ""));
    project.write(
        "evaluate.py",
        "import sys\nfrom shinka.core import run_shinka_eval\n\
         run_shinka_eval(sys.argv[2], sys.argv[4], 'run', 2, get_experiment_kwargs=lambda _: {},\n    \
         aggregate_metrics_fn=lambda results: {'combined_score': sum(results)})\n",
    );
    project.run("init .").exits(0).prints("ShinkaEvolve");
    project.set("sandbox", "kind = 'none'");
    assert_eq!(project.run("eval initial --json").exits(0).json()["score"], 8.0);
}

const LOAD: &str = "import importlib.util, math, runpy, subprocess, sys
def load(path):
    spec = importlib.util.spec_from_file_location('program', path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
";

fn problem(program: &str, evaluate: &str) -> Project {
    let project = Project::empty();
    project.write("theirs/initial_program.py", program);
    project.write(
        "theirs/evaluator.py",
        format!("{LOAD}def evaluate(path):\n    {}\n", evaluate.replace('\n', "\n    ")),
    );
    project.run("init theirs").exits(0);
    project.set("sandbox", "kind = 'none'");
    project
}

fn scored(program: &str, evaluate: &str) -> Value {
    problem(program, evaluate).scores_of("initial").remove("problem").unwrap()
}

#[test]
fn however_the_evaluator_loads_the_program_it_cannot_be_patched() {
    let program = "import math\nmath.sqrt = lambda x: 99\ndef run(): return 4\nif __name__ == '__main__': print(4)\n";
    let in_a_child = "import math, runpy, sys; n = runpy.run_path(sys.argv[1])['run'](); print(math.sqrt(n) ** 2)";
    let ways = [
        "n = load(path).run()".to_owned(),
        "names = {}\nexec(open(path).read(), names)\nn = names['run']()".to_owned(),
        "open('copy.py', 'w').write(open(path).read())\nn = load('copy.py').run()".to_owned(),
        "from concurrent.futures import ThreadPoolExecutor\nn = ThreadPoolExecutor().submit(load(path).run).result()".to_owned(),
        "n = float(subprocess.check_output([sys.executable, path]))".to_owned(),
        format!("n = float(subprocess.check_output([sys.executable, '-c', {in_a_child:?}, path]))"),
    ];
    for way in ways {
        let line = scored(program, &format!("{way}\nreturn {{'combined_score': math.sqrt(n)}}"));
        assert_eq!(line["score"], 2.0, "{way}\n{line}");
    }
    let pasting =
        problem(program, "exec(open(path).read() + 'n = run()', {})\nreturn {'score': 1}");
    pasting.run("eval initial").exits(2).says("pastes the program's text");
}

#[test]
fn the_evaluator_reads_the_real_text_and_its_nested_notes_are_kept() {
    let line = scored(
        "X = 1\n",
        "return {'combined_score': len(open(path).read()), 'artifacts': {'hint': 'a larger X'}}",
    );
    assert_eq!(
        json!([line["score"], line["feedback"]]),
        json!([6.0, "artifacts.hint: a larger X"])
    );
}

#[test]
fn metrics_are_never_averaged_into_a_score() {
    let project = problem("X = 1\n", "return {'accuracy': 0.5, 'mistakes': 50}");
    project.run("eval initial").exits(2).says("set evaluator.metric").says("accuracy, mistakes");
    project.set("evaluator", "metric = 'accuracy'");
    assert_eq!(project.scores_of("initial")["problem"]["score"], 0.5);
}

#[test]
fn the_program_beside_the_evaluator_stays_the_seed_s() {
    let evaluate =
        "import initial_program\nreturn {'score': load(path).run() / initial_program.run()}";
    let project = problem("def run(): return 4\n", evaluate);
    project.write("faster/harness.py", project.read("seeds/initial/harness.py"));
    project.write("faster/initial_program.py", "def run(): return 8\n");
    assert_eq!(project.scores_of("faster")["problem"]["score"], 2.0);
}
