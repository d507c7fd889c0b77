"""A planner, a builder and an adversarial evaluator, who share files and no conversation."""

from __future__ import annotations

import json
from typing import Any

import prompts
from roles import Json, Role, listed

NOTES = "/tmp/trio"


class Harness:
    def __init__(self, ctx: Any) -> None:
        self.ctx = ctx
        self.packets = ctx.knob("packets", 3, [1, 2, 3, 5])
        self.rounds = ctx.knob("rounds", 2, [1, 2, 3])
        self.threshold = ctx.knob("threshold", 1.0, [0.6, 0.8, 1.0])
        self.turns = ctx.knob("turns", 20, [10, 20, 40])
        stages = ["plan", "challenge", "contract", "gates", "evaluate", "last_pass"]
        self.has = {stage: ctx.knob(stage, True, [True, False]) for stage in stages}

    def solve(self, instruction: str) -> Json:
        self.note("task", instruction)
        self.built, failures, gates = 0, [], []
        packets = self.plan() or [instruction]
        self.ctx.progress("Plan:" + bullets(packets))
        for number, packet in enumerate(packets, 1):
            contract = self.agree(packet)
            terms = [*contract["criteria"], *(f"gate: {it}" for it in listed(contract, "gates"))]
            self.ctx.progress(f"Contract {number} of {len(packets)}:" + bullets(terms))
            gates += listed(contract, "gates")
            failures += self.build(contract, [])
        if self.has["last_pass"]:
            self.note("packet", instruction)
            whole = {"criteria": [prompts.WHOLE], "gates": gates}
            self.note("contract", whole)
            failures = self.check(whole)
            self.ctx.progress(verdict("Last pass", failures))
            if failures:
                failures = self.build(whole, failures)
        return {"done": not failures, "rounds": self.built, "failures": failures}

    def plan(self) -> list[Any]:
        if not self.has["plan"]:
            return []
        request = prompts.PLAN.format(packets=self.packets)
        packets = listed(self.ask("planner", request), "packets")
        self.note("spec", packets)
        if self.has["challenge"]:
            objections = listed(self.ask("evaluator", prompts.CHALLENGE, "spec"), "objections")
            if objections:
                self.note("objections", objections)
                packets = (
                    listed(self.ask("planner", request, "spec", "objections"), "packets") or packets
                )
                self.note("spec", packets)
        return packets

    def agree(self, packet: Any) -> Json:
        self.note("packet", packet)
        contract: Json = {"criteria": [packet], "gates": []}
        steps = [("builder", prompts.OFFER, []), ("evaluator", prompts.AGREE, ["contract"])]
        self.note("contract", contract)
        for role, request, notes in steps if self.has["contract"] else []:
            offer = self.ask(role, request, "packet", *notes)
            contract = offer if listed(offer, "criteria") else contract
            self.note("contract", contract)
        return contract

    def build(self, contract: Json, failures: list[str]) -> list[str]:
        """What still fails when the rounds are over."""
        for _ in range(self.rounds):
            self.built += 1
            self.note("failures", failures)
            builder = Role(self.ctx, "builder", self.turns, may_edit=True)
            builder.ask(self.brief(prompts.BUILD, "packet", "contract", "failures"))
            failures = self.check(contract)
            self.ctx.progress(verdict(f"Round {self.built}", failures))
            if not failures:
                break
        return failures

    def check(self, contract: Json) -> list[str]:
        """No model judges work that fails a gate."""
        builder = Role(self.ctx, "builder", 0, may_edit=True)
        gates = dict.fromkeys(map(str, listed(contract, "gates"))) if self.has["gates"] else {}
        ran = {gate: builder.run(gate) for gate in gates}
        failures = [f"`{gate}` failed:\n{output}" for gate, (ok, output) in ran.items() if not ok]
        return failures or (self.judge(contract["criteria"]) if self.has["evaluate"] else [])

    def judge(self, criteria: list[Any]) -> list[str]:
        """A pass on bad evidence is the evaluator's fault, so it gets one more try."""
        evaluator = Role(self.ctx, "evaluator", self.turns)
        failures: list[str] = []
        request = self.brief(prompts.JUDGE, "packet", "contract")
        for _ in range(2):
            results = listed(evaluator.ask(request), "results")
            results = [it if isinstance(it, dict) else {} for it in results] + [{}] * len(criteria)
            failures, doubts = [], []
            for criterion, result in zip(criteria, results):
                if result.get("passed") is not True:
                    problem = result.get("problem") or "It was not shown."
                    failures.append(f"{problem} (Criterion: {criterion})")
                elif doubt := evaluator.evidence.doubt(result.get("evidence")):
                    doubts.append(f"{doubt} (Criterion: {criterion})")
            failures += doubts
            if not doubts:
                break
            request = prompts.JUDGE_AGAIN.format(doubts=bullets(doubts))
        return failures if 1 - len(failures) / len(criteria) < self.threshold else []

    def ask(self, role: str, request: str, *notes: str) -> Json:
        return Role(self.ctx, role, self.turns).ask(self.brief(request, *notes))

    def note(self, name: str, value: Any) -> None:
        text = value if isinstance(value, str) else json.dumps(value, indent=1)
        self.ctx.write(f"{NOTES}/{name}", text)

    def brief(self, request: str, *notes: str) -> str:
        paths = [f"{NOTES}/{name}" for name in ("task", *notes)]
        return "".join(f"## {path}\n\n{self.ctx.read(path)}\n\n" for path in paths) + request


def bullets(items: list[Any]) -> str:
    return "".join(f"\n  - {item}" for item in items)


def verdict(what: str, failures: list[str]) -> str:
    return f"{what} failed:{bullets(failures)}" if failures else f"{what} passed."
