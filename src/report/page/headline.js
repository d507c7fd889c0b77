// Under the verdict: its interval as a picture, and the figures that a reader asks for next.

function drawHeadline() {
  const gain = winner !== baseline ? summary.gain : null;
  if (gain?.low != null)
    fill(
      byId("interval"),
      responsive((width) => intervalChart(width, gain)),
    );
  const { dollars, tokens, task_runs } = summary.spent;
  const tried = candidates.filter((it) => !it.isSeed);
  const verified = tried.filter((it) => it.outcome === "verified").length;
  const spending = `${count(task_runs, "task run")}, ${tickText(tokens, "tokens", 3)} tokens`;
  const isPaid = [winner, baseline].some((it) => SPLITS.some((split) => it?.[split]?.dollars));
  const cost = isPaid ? "dollars" : "tokens";
  const figures = new Set(["score", cost, "seconds", COSTS.includes(mainCost) ? cost : mainCost]);
  fill(
    byId("tiles"),
    winner && [...figures].map((name) => winnerTile(name, gain)),
    tile(
      `Spent on ${count(tried.length, "candidate")}`,
      money(dollars),
      `${verified} passed validation; ${spending}`,
    ),
  );
}

// As someone who serves the harness would ask for them.
const TILE_TITLES = {
  dollars: "Cost of 1,000 requests",
  tokens: "Tokens a request",
  seconds: "Seconds a request",
};

const tile = (name, value, note) =>
  html("div.card", html("dt", name), html("dd", html("b", value), html("small", note)));

function winnerTile(name, gain) {
  const split = SPLITS.findLast((split) => winner[split] && baseline[split]);
  const scaled = (value) => (name === "dollars" && value != null ? 1000 * value : value);
  const shown = (value) => signed(name, scaled(value));
  const [before, after] = [baseline, winner].map((it) =>
    written(name, scaled(figure(it[split], name))),
  );
  const title = `${TILE_TITLES[name] ?? capital(name)}, on ${split}`;
  if (winner === baseline) return tile(title, after, ["the seed, ", link(winner)]);
  const change = name !== "score" && gain?.objectives[name];
  const usual =
    name === "seconds"
      ? "It varies with the load on the model."
      : ["from ", link(baseline), " to ", link(winner)];
  const note =
    change?.low != null
      ? `${shown(change.delta)} (95% interval ${shown(change.low)} to ${shown(change.high)})`
      : usual;
  return tile(title, [html("span.quiet", `${before} → `), after], note);
}

function intervalChart(width, { delta, low, high }) {
  const { share } = span([0, low, high]);
  const x = (value) => 20 + share(value) * (width - 40);
  const text = (kind, value, y, words) => svg(`text${kind}`, { x: x(value), y }, words);
  const isRoomy = x(high) - x(low) > 100;
  return canvas(
    width,
    66,
    "The gain on the test tasks, with its 95% interval",
    svg(
      "g.axes",
      svg("line", { x1: 0, x2: width, y1: 33, y2: 33 }),
      svg("line.zero", { x1: x(0), x2: x(0), y1: 18, y2: 48 }),
      text("", 0, 12, "no gain"),
      isRoomy && [low, high].map((end) => text("", end, 60, signed("score", end))),
    ),
    svg("line.range", { x1: x(low), x2: x(high), y1: 33, y2: 33 }),
    svg("circle.estimate", { cx: x(delta), cy: 33, r: 7 }),
    text(".label.middle", delta, 60, signed("score", delta)),
  );
}
