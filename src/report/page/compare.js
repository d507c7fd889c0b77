// Two candidates side by side: figures, the tasks on which they differ, and code.

function drawCompare() {
  if (candidates.length < 2) return byId("compare").append(quiet("This takes two candidates."));
  const left = baseline ?? candidates[0];
  byId("compare").append(html("div.card", { id: "pair", tabindex: -1 }));
  showPair({ left, right: byInterest.find((it) => it !== left) });
}

function comparePair(left, right) {
  showPair({ left, right });
  byId("pair").focus({ preventScroll: true });
  byId("compare").scrollIntoView();
}

function showPair(state) {
  const body = html("div");
  const draw = () =>
    fill(
      body,
      [pairFigures, pairTasks, pairCode].map((view) => view(state.left, state.right)),
    );
  const choices = candidates.map((it) => [
    it,
    `${it.id} (${it.isWinner ? "winner" : it.isSeed ? "seed" : it.outcome})`,
  ]);
  draw();
  fill(
    byId("pair"),
    html(
      "div.controls",
      menu("Left", choices, state, "left", draw),
      menu("Right", choices, state, "right", draw),
    ),
    body,
  );
}

function pairFigures(left, right) {
  const row = (split, name) => {
    const [one, other] = [left, right].map((it) => figure(it[split], name));
    const change = one != null && other != null ? signed(name, other - one) : "–";
    const title = `${capital(figureTitle(name))}, on ${split}`;
    return (one ?? other) != null && [title, written(name, one), written(name, other), change];
  };
  const costSplit = SPLITS.findLast((split) => left[split] && right[split]) ?? "search";
  const rows = [
    ...SPLITS.map((split) => row(split, "score")),
    ...figureNames.slice(1).map((name) => row(costSplit, name)),
  ];
  return (
    rows.some(Boolean) &&
    table(["Figure", `#${left.id}`, `#${right.id}`, "#Change"], rows.filter(Boolean))
  );
}

function pairTasks(left, right) {
  const both = resultsOf("search", left)
    .map((ours) => [ours, resultOf("search", right, ours.place)])
    .filter(([, theirs]) => theirs);
  if (!both.length) return quiet("They were scored on no search task in common.");
  const gap = ([ours, theirs]) => theirs.score - ours.score;
  const decided = both.filter(gap).sort((one, other) => gap(other) - gap(one));
  const wins = decided.filter((pair) => gap(pair) > 0).length;
  const side = (result) => html("span.answered", cell(result), saidBriefly(result));
  const row = (pair) => [
    clipped(pair[0].task.input),
    clipped(pair[0].task.expected),
    ...pair.map(side),
  ];
  return [
    html(
      "h4",
      `${right.id} wins ${wins}, loses ${decided.length - wins} and ties ${both.length - decided.length} of the search tasks`,
    ),
    decided.length > 0 &&
      html(
        "div.differences",
        pagedTable("tasks", ["Input", "Expected", left.id, right.id], decided, row),
      ),
  ];
}

function pairCode(left, right) {
  const lacking = [left, right].find((it) => !it.detail.code);
  if (lacking) return leftOut(`The code of ${lacking.id} was`, lacking);
  const empty = [left, right].find((it) => !it.detail.code.length);
  if (empty) return quiet(`The history holds no code of ${empty.id}.`);
  const [ours, theirs] = [left, right].map((it) => new Map(pairsOf(it.detail.code)));
  const names = [...new Set([...ours.keys(), ...theirs.keys()])].sort();
  const changed = names.filter((name) => ours.get(name) !== theirs.get(name));
  const views = changed.map((name) => splitView(name, ours.get(name), theirs.get(name)));
  return [html("h4", "Code"), changed.length ? views : quiet("Their code is the same.")];
}
