"""Improve the code around a fixed language model, and learn how sure you can be of the gain.

    result = metaharness.optimize(app=classify, data=rows, editable=["prompts/*.md"], budget=5)
    print(result.gain, result.winner.diff)
    result.apply()

Each function runs the `metaharness` command in the current folder, so its runs are the command's
too. `metaharness.testing` runs a harness in this process, for pytest and the debugger.
"""

from ._api import compare, evaluate, load_run, optimize
from ._errors import Error, InputError, Interrupted, RunError
from ._figures import Difference, Scores
from ._measured import Compared, Comparison, Evaluation
from ._result import Applied, Candidate, Result
from ._runner.calls import ModelError
from ._runner.context import Context

__all__ = [
    "Applied",
    "Candidate",
    "Compared",
    "Comparison",
    "Context",
    "Difference",
    "Error",
    "Evaluation",
    "InputError",
    "Interrupted",
    "ModelError",
    "Result",
    "RunError",
    "Scores",
    "compare",
    "evaluate",
    "load_run",
    "optimize",
]
