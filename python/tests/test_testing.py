import metaharness
import pytest
from metaharness import testing

HARNESS = """\
from words import PREFIX

class Harness:
    def __init__(self, ctx):
        self.ctx, self.mark = ctx, ctx.knob("mark", ".", [".", "!"])

    def learn(self, examples):
        self.ctx.log(len(examples))

    def solve(self, text):
        return self.ctx.llm(PREFIX + text, max_tokens=4) + self.mark
"""


def write_seed(folder, prefix):
    folder.mkdir()
    (folder / "harness.py").write_text(HARNESS)
    (folder / "words.py").write_text(f"PREFIX = {prefix!r}")
    return folder


def test_a_harness_gets_the_replies_in_turn_and_its_calls_are_kept(project):
    seed = write_seed(project / "seed", "Say: ")
    (seed / "knobs.json").write_text('{"mark": "!"}')
    ctx = testing.Context(["a", metaharness.ModelError("too long")])
    harness = testing.load(seed, ctx, [{"input": 1, "expected": 1}])
    assert isinstance(ctx, metaharness.Context) and ctx.logs == [1]
    assert harness.solve("x") == "a!"
    assert (ctx.calls[0]["messages"][0]["content"], ctx.calls[0]["max_tokens"]) == ("Say: x", 4)
    with pytest.raises(metaharness.ModelError):
        harness.solve("y")
    with pytest.raises(AssertionError, match="no reply is left"):
        harness.solve("z")
    with pytest.raises(OSError, match="no task's container"):
        ctx.exec("ls")


def test_two_harnesses_keep_their_own_modules(project):
    ctx = testing.Context(lambda messages: messages[0]["content"])
    harnesses = [testing.load(write_seed(project / name, name), ctx) for name in "ab"]
    assert [harness.solve("1") for harness in harnesses] == ["a1.", "b1."]


def test_real_calls_are_checked_and_cached_as_in_a_sandbox(project, provider):
    seed = write_seed(project / "seed", "Count. ")
    for _ in range(2):
        with testing.Context(model="openai:fixed") as ctx:
            assert testing.load(seed, ctx).solve("3") == "odd."
            with pytest.raises(metaharness.ModelError, match="from 0 to 2"):
                ctx.llm("x", temperature=9)
    assert len(provider.requests) == 1


def test_a_model_that_cannot_be_called_says_why():
    with pytest.raises(metaharness.InputError, match="ANTHROPIC_API_KEY"):
        testing.Context(model="anthropic:any").llm("x")
