import csv
import functools
import json

import metaharness
import pytest
from metaharness._data import as_files
from metaharness._scorer import PythonScorer, wanted_arguments


def test_each_kind_of_data_gives_the_same_tasks(project, job, rows):
    pandas, datasets = pytest.importorskip("pandas"), pytest.importorskip("datasets")
    with (project / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    numbered = datasets.Dataset.from_list(rows).class_encode_column("label")
    tables = [rows, iter(rows), project / "rows.csv", pandas.DataFrame(rows), numbered]
    measured = [metaharness.evaluate(**{**job, "data": table}) for table in tables]
    assert len({(it.score, it.scores.tasks, it.interval) for it in measured}) == 1
    assert 0 < measured[0].score < 1


def test_a_frame_s_gaps_dates_and_long_numbers_keep_their_meaning():
    pandas = pytest.importorskip("pandas")
    columns = {
        "id": [2**60 + 1, 2],
        "day": pandas.to_datetime(["2026-03-15", None]),
        "x": [0.1, None],
    }
    lines = as_files(pandas.DataFrame(columns))["examples.jsonl"].splitlines()
    assert [json.loads(line) for line in lines] == [
        {"id": 2**60 + 1, "day": "2026-03-15", "x": 0.1},
        {"id": 2, "day": None, "x": None},
    ]


def test_given_splits_stay_as_they_are(job, rows):
    data = {"train": rows[:53], "test": rows[53:]}
    assert metaharness.evaluate(**{**job, "data": data}, split="test").scores.tasks == 7


def test_models_are_compared_with_an_async_scorer_that_reads_the_input(job):
    async def scorer(answer, *, input):
        return answer == ["even", "odd"][int(input.split()[1]) % 2]

    compared = metaharness.compare(models=["default", "openai:careful"], scorer=scorer, **job)
    usual, careful = compared.harnesses
    assert (usual.against_first, careful.scores.score) == (None, 1)
    assert careful.against_first.delta == pytest.approx(1 - usual.scores.score)


def test_two_prompts_are_compared(project, job):
    (project / "better.md").write_text("Count.\n{text}")
    (project / "prompts/p.md").write_text("Odd or even? {text}")
    compared = metaharness.compare(
        "app", "better.md", **{**job, "app": None}, prompt="prompts/p.md"
    )
    assert compared.harnesses[1].against_first.delta > 0


@pytest.mark.parametrize(
    ("scorer", "arguments"),
    [
        (lambda got, wanted: 1, (["answer", "expected"], [])),
        (lambda expected, answer: 1, (["expected", "answer"], [])),
        (lambda input, output, strict=True: 1, (["input", "answer"], [])),
        (lambda answer, strict=True, input=None: 1, (["answer"], ["input"])),
        (lambda *values: 1, (["answer", "expected"], [])),
    ],
)
def test_a_scorer_s_arguments_go_by_name_and_then_by_order(scorer, arguments):
    assert wanted_arguments(scorer) == arguments


def test_scorers_differ_by_their_code_and_their_constants():
    def within(limit):
        return lambda answer, expected: abs(answer - expected) < limit

    def close(answer, expected, limit):
        return abs(answer - expected) < limit

    scorers = [
        within(1),
        within(1),
        within(2),
        *(functools.partial(close, limit=it) for it in (1, 2)),
    ]
    commands = [tuple(PythonScorer(scorer).settings()["command"]) for scorer in scorers]
    assert commands[0] == commands[1] and len(set(commands)) == 4
