import json
import os
import signal
import subprocess
import sys
import threading

import metaharness
import pytest


def test_a_closure_scores_a_search_whose_winner_is_applied(project, search, capfd):
    callers = set()

    def scorer(answer, expected):
        callers.add((os.getpid(), threading.current_thread()))
        return {"score": answer == expected, "metrics": {"length": len(answer)}}

    result = metaharness.optimize(scorer=scorer, **search)
    assert callers == {(os.getpid(), threading.main_thread())}
    assert "candidate-1 passed validation" in capfd.readouterr().err
    assert result.winner.test.score == 1 and result.winner in result.frontier
    assert result.gain.delta == pytest.approx(1 - result.baseline.test.score)
    assert result.gain.significant and result.json["gain"]["shown"]
    assert result.baseline.test.metrics == {"length": 4}
    assert "-Odd or even?\n+Count." in result.winner.diff
    assert f"Gain:   {result.gain.delta:+.3f}" in repr(result)
    assert repr(result.winner).startswith("<candidate-1: search 1.000, validation 1.000, test")
    assert "<b>" not in result._repr_html_()
    assert metaharness.load_run().gain == result.gain

    assert result.apply(dry_run=True).files == ["prompts/p.md"]
    assert (project / "prompts/p.md").read_text() == "Odd or even?\n"
    result.apply()
    assert (project / "prompts/p.md").read_text().startswith("Count.")
    exported = {path.name for path in result.export("../shipped").rglob("*")}
    assert "parity.py" in exported and not exported & {"examples.jsonl", "metaharness.toml"}


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_leaves_a_run_that_resumes_only_with_its_own_scorer(search, provider):
    scored = []

    def scorer(answer, expected):
        scored.append(answer)
        if len(scored) == 15:
            signal.raise_signal(signal.SIGINT)
        return answer == expected

    with pytest.raises(metaharness.Interrupted, match="resume=") as stop:
        metaharness.optimize(scorer=scorer, **search)
    with pytest.raises(metaharness.InputError, match="evaluator"):
        metaharness.optimize(scorer=lambda answer: 1, resume=stop.value.run, **search)
    result = metaharness.optimize(scorer=scorer, resume=stop.value.run, **search)
    assert (result.run, result.winner.test.score) == (stop.value.run, 1)
    assert result.baseline.search.failures == result.baseline.validation.failures == 0
    asked = [json.dumps(it["messages"]) for it in provider.requests if it["model"] == "fixed"]
    assert len(asked) == len(set(asked))


def test_a_scorer_that_always_fails_is_an_error_and_never_a_score(search):
    with pytest.raises(metaharness.RunError, match="ZeroDivisionError") as failure:
        metaharness.optimize(scorer=lambda answer, expected: 1 / 0, **search)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    with pytest.raises(metaharness.RunError, match="returned None"):
        metaharness.optimize(scorer=lambda answer, expected: None, **search)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"app": lambda text: text}, "Move it out of this script or notebook"),
        ({"editable": "absent/*"}, "matches none of the files"),
        ({"data": "absent.csv"}, "absent.csv"),
        ({"data": ["a", "b"]}, "each row of `data` must be a dict"),
        ({"data": None}, "`app` needs `data`"),
        ({"expected": "verdict"}, "verdict"),
        ({"scorer": "exactly"}, "unknown variant `exactly`"),
        ({"scorer": lambda a, b, c, d: 1}, "the scorer needs `d`"),
        ({"settings": {"sandbox": {"memroy": 1}}}, "unknown field `memroy`"),
        ({"budgte": 5}, "unexpected argument '--budgte'"),
    ],
)
def test_a_mistake_is_an_exception_with_the_command_s_message(project, search, wrong, message):
    with pytest.raises(metaharness.InputError, match=message):
        metaharness.optimize(**{**search, **wrong})
    assert not (project / "runs").exists()


def test_the_command_does_not_outlive_its_caller(project, rows):
    script = f"""
import os, metaharness
scorer = lambda answer: os.kill(os.getpid(), 9)
metaharness.optimize(data={rows}, scorer=scorer, fixed_model="openai:m", no_docker=True, run="r")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    status = [sys.executable, "-m", "metaharness", "status", "r", "--watch"]
    subprocess.run(status, check=True, timeout=600)
    with pytest.raises(metaharness.InputError, match="has not finished"):
        metaharness.load_run("r")


def test_a_run_is_read_back_from_mlflow(search, tmp_path):
    mlflow = pytest.importorskip("mlflow")
    result, store = metaharness.optimize(**search), f"sqlite:///{tmp_path}/mlflow.db"
    run_id = result.log_to_mlflow("parity", store)
    client = mlflow.MlflowClient(store)
    logged = client.get_run(run_id)
    assert (logged.info.status, logged.data.params["winner"]) == ("FINISHED", "candidate-1")
    assert logged.data.metrics["gain.delta"] == result.gain.delta
    files = {file.path for file in client.list_artifacts(run_id)}
    assert files == {"report.html", "summary.json", "winner.diff"}
