// The family tree. Iterations run left to right, and a lane is held while its candidate has children to come.

function familyTree() {
  if (!candidates.length) return quiet("There is no candidate yet.");
  return [legend(candidates), responsive((width) => treeChart(width, lanes()))];
}

function lanes() {
  const lastChild = new Map(candidates.map((it) => [it.parent, it.iteration]));
  const until = (it) => lastChild.get(it.id) ?? it.iteration;
  const [laneOf, holders] = [new Map(), []];
  // Within an iteration, the longest line is first to choose.
  const ordered = [...candidates].sort(
    (one, other) => one.iteration - other.iteration || until(other) - until(one),
  );
  for (const it of ordered) {
    const isFree = (holder) => until(holder) < it.iteration;
    const inherited = holders.findIndex(
      (holder) => holder.id === it.parent && until(holder) === it.iteration,
    );
    const lane = [inherited, holders.findIndex(isFree), holders.length].find((lane) => lane >= 0);
    holders[lane] = it;
    laneOf.set(it.id, lane);
  }
  return laneOf;
}

function treeChart(room, laneOf) {
  const last = Math.max(...candidates.map((it) => it.iteration));
  const step = Math.max(100, Math.min(260, (room - 120) / Math.max(last, 1)));
  const x = (iteration) => 28 + iteration * step;
  const y = (id) => 50 + laneOf.get(id) * 36;
  const [width, height] = [
    Math.max(room, x(last) + 80),
    Math.max(...candidates.map((it) => y(it.id))) + 16,
  ];
  const line = new Set();
  for (let it = winner; it && !line.has(it); it = candidateOf.get(it.parent)) line.add(it);
  const edge = (it) => {
    const [from, to, end] = [y(it.parent), y(it.id), x(it.iteration)];
    const start = x(candidateOf.get(it.parent).iteration);
    const d = `M${start} ${from}H${end - 32}C${end - 16} ${from} ${end - 24} ${to} ${end} ${to}`;
    return svg(line.has(it) ? "path.edge.winning" : "path.edge", { d });
  };
  const node = (it) => {
    const result = it.search ? written("score", it.search.score) : it.outcome;
    const label = svg(
      "text.label",
      { x: 9, y: -7 },
      it.number,
      svg("tspan.quiet", { dx: 5 }, result),
    );
    return mark(it, x(it.iteration), y(it.id), it.search ? `${result} on search` : result, label);
  };
  const heading = (_, at) => svg("text", { x: x(at), y: 14 }, at ? `iteration ${at}` : "seeds");
  const children = candidates.filter((it) => candidateOf.has(it.parent));
  const marks = candidates.map(node);
  const chart = canvas(
    width,
    height,
    "Each candidate, joined to its parent, with its search score",
    svg("g.axes", Array.from({ length: last + 1 }, heading)),
    children.sort((one, other) => line.has(one) - line.has(other)).map(edge),
    marks,
  );
  chart.style.minWidth = `${width}px`;
  return html("div.scroll", rove(chart, [marks]));
}
