// Score against cost on each split, on shared axes, so that a fall from one to the next shows.

const MOST_ERROR_BARS = 40;

function drawFrontier() {
  const scored = candidates.filter((it) => it.search);
  if (!scored.length) return byId("frontier").append(quiet("No candidate is scored yet."));
  const state = { across: mainCost, up: "score", isLog: false };
  const panels = html("div.panels");
  const draw = () => fill(panels, frontierPanels(scored, state));
  const names = [...new Set([...figureNames, mainCost])].map((name) => [name, figureTitle(name)]);
  const scales = [
    [false, "linear"],
    [true, "logarithmic"],
  ];
  draw();
  byId("frontier").append(
    quiet(
      "Candidates are built on the search tasks, validation chooses the winner, and the test measures it. ",
      "A lead over the seed that shrinks from one to the next is overfitting, or luck. ",
      "Bars are one standard error.",
      isRace &&
        " This search was a race: each candidate ran only some search and validation tasks, and only the finalists' validation tasks are the same.",
    ),
    html(
      "div.card",
      html(
        "div.controls",
        menu("Up", names, state, "up", draw),
        menu("Across", names, state, "across", draw),
        menu("Scale", scales, state, "isLog", draw),
        legend(scored),
      ),
      panels,
      frontierTable(),
    ),
  );
}

function frontierPanels(scored, { across, up, isLog }) {
  const splits = SPLITS.filter((split) => split !== "test" || summary.test_tasks > 0);
  const pointsOn = (split) =>
    scored
      .map((it) => ({
        it,
        x: figure(it[split], across),
        y: figure(it[split], up),
        error: (up === "score" && it[split]?.score_error) || 0,
      }))
      .filter(({ x, y }) => x != null && y != null);
  const all = splits.flatMap(pointsOn);
  if (!all.length) return quiet("No candidate has both of these figures.");
  const xs = all.map(({ x }) => x);
  const ys = all.flatMap(({ y, error }) => [y - error, y + error]);
  const canLog = xs.every((x) => x > 0);
  const note = isLog && !canLog ? " (linear: some are not above zero)" : "";
  const axes = [
    { ...span(xs, isLog && canLog), name: across, title: figureTitle(across) + note },
    { ...span(ys), name: up, title: figureTitle(up) },
  ];
  return splits.map((split) => {
    const points = pointsOn(split);
    const size = points.length && Math.max(...points.map(({ it }) => it[split].tasks));
    const most = points.some(({ it }) => it[split].tasks < size) ? "up to " : "";
    return html(
      `figure.${split}`,
      html("figcaption", capital(split), " ", html("small", size > 0 && most + count(size, "task"))),
      responsive((width) => frontierPanel(width, split, points, axes)),
    );
  });
}

function frontierPanel(width, split, points, [across, up]) {
  const height = 270;
  const { x, y, axes } = frame(width, height, across, up);
  const front = points.filter(({ it }) => it.isOnFrontier).sort((one, other) => one.x - other.x);
  const errorBar = (point) => {
    const [low, high] = [-1, 1].map((way) => y(point.y + way * point.error));
    const d = `M${x(point.x) - 3} ${low}h6m-3 0V${high}m-3 0h6`;
    return svg(`path.error.${roleOf(point.it)}`, { d });
  };
  const barred = points.filter(
    ({ it, error }) => error && (isNotable(it) || points.length <= MOST_ERROR_BARS),
  );
  // The most notable get their labels first, and are drawn last.
  const ordered = [...points].sort((one, other) => rank(other.it) - rank(one.it));
  const labelled = [];
  const marks = ordered.map((point) => {
    const [left, top] = [x(point.x), y(point.y)];
    const isClear = labelled.every(([l, t]) => Math.abs(l - left) > 26 || Math.abs(t - top) > 13);
    const isLabelled = isClear && isNotable(point.it) && labelled.push([left, top]) > 0;
    const about = `${written(up.name, point.y)} ${up.title} and ${written(across.name, point.x)} ${figureTitle(across.name)} on ${split}`;
    return mark(
      point.it,
      left,
      top,
      about,
      isLabelled && svg("text.label", { x: 9, y: -6 }, point.it.number),
    );
  });
  const notable = ordered.filter(({ it }) => isNotable(it)).length;
  const chart = canvas(
    width,
    height,
    `${up.title} against ${across.title} on ${split}`,
    axes,
    svg("polyline.front", {
      points: front.map((point) => `${x(point.x)},${y(point.y)}`).join(" "),
    }),
    svg(points.length > MOST_ERROR_BARS ? "g.crowd" : "g", marks.slice(notable).reverse()),
    barred.map(errorBar),
    marks.slice(0, notable).reverse(),
    !points.length &&
      svg("g.axes", svg("text.absent", { x: width / 2 + 20, y: height / 2 - 20 }, "Not run yet")),
  );
  return rove(chart, [marks]);
}

function frontierTable() {
  const notable = byInterest.filter((it) => isNotable(it) && it.search);
  const row = (it) => [
    html("span.tagged", link(it), badges(it)),
    ...SPLITS.map((split) => scoreWithError(it[split])),
    written(mainCost, figure(it.validation ?? it.search, mainCost)),
    html("span.clipped", it.detail.headline),
  ];
  const scores = SPLITS.map((split) => `#${capital(split)}`);
  const columns = ["Candidate", ...scores, `#${capital(figureTitle(mainCost))}`, "Hypothesis"];
  return pagedTable("candidates", columns, notable, row);
}
