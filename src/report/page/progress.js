// How the search went: its progress, what each stage stopped, and where the money and time went.

function drawCourse() {
  const card = (title, ...body) => html("div.card", html("h3", title), body);
  byId("course").append(
    card("Best so far", progress()),
    card("Family tree", familyTree()),
    html(
      "div.pair",
      html(
        "div.column",
        card("What each stage stopped", stages()),
        card("Where the time went", time()),
      ),
      card("Spending", spending()),
    ),
  );
}

function progress() {
  if (!candidates.some((it) => it.search)) return quiet("No candidate is scored yet.");
  const price =
    summary.spent.dollars > 0 ? ["dollars", "dollars spent"] : ["tokens", "tokens spent"];
  // Events can be lost, as on a full disk. The order of the candidates cannot.
  const [moments, measures] = milestones.length
    ? [milestones, [price, ["task_runs", "task runs"]]]
    : [
        candidates.map((it) => ({ candidate: it.id, tried: it.number + 1 })),
        [["tried", "candidates"]],
      ];
  const lines = ["search", "validation"].map((split) => ({
    split,
    records: records(moments, split),
  }));
  const scores = lines.flatMap((line) => line.records.map((record) => record.score));
  if (!scores.length) return quiet("No candidate has a search score yet.");
  const up = { ...span(scores), name: "score", title: "best score" };
  const chart = ([name, title]) =>
    responsive((width) => progressChart(width, lines, name, title, moments.at(-1), up));
  const key = ({ split }) => html("span", html(`i.line.${split}`), split);
  return [html("p.legend", lines.map(key)), html("div.panels", measures.map(chart))];
}

/** Each moment at which a split's best score rose. A candidate that was stopped sets no record. */
function records(moments, split) {
  // A candidate's first moment is its gate 1, and its last is its gate 2.
  const chosen = new Map(
    (split === "search" ? moments.toReversed() : moments).map((it) => [it.candidate, it]),
  );
  const found = [];
  for (const moment of moments.filter((it) => chosen.get(it.candidate) === it)) {
    const it = candidateOf.get(moment.candidate);
    const score = ["scored", "verified"].includes(it?.outcome) ? it[split]?.score : null;
    // In a race, scores are of different tasks, so the line follows whoever took the lead.
    const isRecord = isRace ? it?.isSeed || it?.detail.took_lead : score > found.at(-1)?.score;
    if (score != null && (!found.length || isRecord)) found.push({ it, moment, score });
  }
  return found;
}

function progressChart(width, lines, name, title, last, up) {
  const height = 210;
  const { x, y, axes } = frame(width, height, { ...span([0, last[name]]), name, title }, up);
  const steps = ({ split, records: [first, ...rest] }) => {
    const rises = rest.map(({ moment, score }) => `H${x(moment[name])}V${y(score)}`).join("");
    const d = first && `M${x(first.moment[name])} ${y(first.score)}${rises}H${x(last[name])}`;
    return svg(`path.steps.${split}`, { d });
  };
  const marks = lines.flatMap(({ split, records }) =>
    records.map(({ it, moment, score }) => {
      const spent = name === "dollars" ? money(moment[name]) : `${whole(moment[name])} ${title}`;
      return mark(
        it,
        x(moment[name]),
        y(score),
        `${written("score", score)} on ${split}, after ${spent}`,
      );
    }),
  );
  return rove(
    canvas(width, height, `The best score against ${title}`, axes, lines.map(steps), marks),
    [marks],
  );
}

function stages() {
  const tried = candidates.filter((it) => !it.isSeed && it.outcome !== "unfinished");
  if (!tried.length) return quiet("No candidate but the seeds has an outcome.");
  const stageOf = (it) =>
    ({
      duplicate: "Checks",
      invalid: "Checks",
      blocked: it.detail.is_reviewed ? "Review" : "Checks",
      cut: "Search",
      failed: "Search",
      scored: "Adjudication",
      unconfirmed: "Validation",
    })[it.outcome];
  let left = tried.length;
  const rows = ["Checks", "Review", "Search", "Adjudication", "Validation"].map((stage) => {
    const stopped = tried.filter((it) => stageOf(it) === stage);
    const kinds = [...Map.groupBy(stopped, (it) => it.outcome)].map(
      ([outcome, all]) => `${all.length} ${outcome === "scored" ? "not picked" : outcome}`,
    );
    const entered = left;
    left -= stopped.length;
    return [
      stage,
      entered,
      bar(entered / tried.length),
      kinds.join(", ") || html("span.quiet", "none"),
    ];
  });
  const verified = ["Passed", left, bar(left / tried.length, "good"), ""];
  return table(["Stage", "#Entered", "", "Stopped"], [...rows, verified]);
}

const stageTitle = (name) => capital(name.replace(/(\d)$/, " $1"));

function time() {
  const total = Object.values(seconds).reduce((sum, part) => sum + part, 0);
  if (!total) return quiet("No stage has ended yet.");
  const clock = (part) => (part < 120 ? `${part.toFixed(1)} s` : `${whole(part / 60)} min`);
  const row = ([name, part]) => [stageTitle(name), bar(part / total), clock(part)];
  return [
    table(["Stage", "", "#Time"], [...Object.entries(seconds).map(row), ["All", "", clock(total)]]),
    quiet("Stages that ran side by side share that time."),
  ];
}

function spending() {
  const isPaid = summary.spent.dollars > 0;
  const measure = isPaid ? "dollars" : "tokens";
  const row = (name, tally) => [
    html("span.wrapped", name),
    bar(tally[measure] / summary.spent[measure]),
    ...(isPaid ? [money(tally.dollars)] : []),
    whole(tally.tokens),
    [
      whole(tally.calls),
      tally.cached_calls > 0 && html("small", ` +${whole(tally.cached_calls)} cached`),
    ],
  ];
  const byStage = Object.entries(summary.spent.by_stage).map(([name, tally]) =>
    row(stageTitle(name), tally),
  );
  const byModel = Object.entries(summary.spent.by_model).map((entry) => row(...entry));
  if (!byStage.length) return quiet("No model was called.");
  const columns = ["By stage", "", ...(isPaid ? ["#Dollars"] : []), "#Tokens", "#Calls"];
  return table(columns, [...byStage, [html("span.subhead", "By model")], ...byModel]);
}
