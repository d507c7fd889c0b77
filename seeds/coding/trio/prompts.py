"""What each role is, and what each step asks of it."""

ROLES = {
    "planner": "You plan a change to a project. You can read and run it, but not edit it.",
    "builder": "You are a careful programmer. You build what is agreed, and run it to see it work.",
    "evaluator": "You try to break another programmer's work. You can read and run the project,"
    " but write only in /tmp. Believe nothing that you have not run.",
}

PLAN = """Read the project. Write a spec for the task in at most {packets} small packets, in the
order to build them. One is enough for a small task. Answer objections, if any. End with:
{{"packets": ["what to build, and how it must behave", ...]}}"""

CHALLENGE = """Challenge the spec. What does the task ask that it misses or gets wrong? End with:
{"objections": ["...", ...]}, an empty list if it is sound."""

OFFER = """Propose a contract for the packet; do not build it yet. Each criterion is a behaviour
that a command or a browser can show. Gates are commands that must exit with 0, such as the build
and the project's tests. Apart from a build, they must leave the project unchanged. End with:
{"criteria": ["...", ...], "gates": ["command", ...]}"""

AGREE = """The builder offers this contract. Tighten what is vague, add the edge cases that the task
implies, and ask for nothing that the task does not. End with the contract that you will hold it to:
{"criteria": ["...", ...], "gates": ["command", ...]}"""

BUILD = """Build the packet so that it meets the contract, and fix any failures listed above.
End with: {"summary": "..."}"""

JUDGE = """Try to break the work, criterion by criterion. Judge a web page by using it in the
browser. As evidence, paste a line of a page or of a command's output, exactly. It must hold
something that the project gave and your command does not: print real values, never PASS or OK. A
criterion without such a line counts as failed. End with an entry for each, in order:
{"results": [{"passed": true, "evidence": "...", "problem": "if it failed"}, ...]}"""

JUDGE_AGAIN = """This evidence was not accepted:{doubts}

Run the project, and print what it really gives. Keep the value that you expect out of the command.
End with the results again, for every criterion."""

WHOLE = "The whole of the task is done, and what worked before still works."
