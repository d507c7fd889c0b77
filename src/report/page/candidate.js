// The list of candidates, and the detail of the chosen one.

const OUTCOME_MEANINGS = {
  verified: "Its search result held on the validation tasks.",
  scored: "It was scored on the search tasks, and not sent on to validation.",
  unconfirmed: "Its search result did not hold on the validation tasks.",
  cut: "It was stopped early, on the search tasks.",
  failed: "It failed on the search tasks.",
  blocked: "It was blocked before it was scored.",
  invalid: "It did not pass the checks.",
  duplicate: "Its code is that of an earlier candidate.",
  unfinished: "It had no outcome when this page was written.",
};

const DECIDERS = {
  adjudicator: "The adjudicator picked",
  numbers: "The numbers picked",
  fallback: "The adjudicator's answer could not be used, so the numbers picked",
};

function drawCandidates() {
  if (!candidates.length) return byId("candidates").append(quiet("There is no candidate yet."));
  const state = { order: byInterest };
  const list = html("div", { id: "roster" });
  const entry = (it) =>
    html(
      "a.entry",
      { href: `#${it.id}`, "data-candidate": it.id },
      html(
        "span",
        html("strong", it.id),
        badges(it),
        html("span.number", it.search && written("score", it.search.score)),
      ),
      html("span.clipped.quiet", it.detail.headline),
    );
  const draw = () => {
    const entries = state.order.map(entry);
    fill(list, rove(html("nav", { "aria-label": "Candidates" }, entries), [entries]));
    markChosen();
  };
  const orders = [
    [byInterest, "winner first"],
    [candidates, "as proposed"],
  ];
  const side = html(
    "div.side",
    html("div.controls", menu("Order", orders, state, "order", draw), html("small", "search")),
    list,
  );
  byId("candidates").append(
    html("div.card.master", side, html("article", { id: "story", tabindex: -1 })),
  );
  draw();
  showCandidate(byInterest[0]);
}

function markChosen() {
  const [roster, chosen] = [byId("roster"), byId("story").dataset.candidate];
  for (const entry of roster.querySelectorAll(".entry")) {
    entry.ariaCurrent = entry.dataset.candidate === chosen;
    const offset = entry.dataset.candidate === chosen && entry.offsetTop - roster.scrollTop;
    if (offset < 0 || offset > roster.clientHeight - 50) roster.scrollTop += offset - 50;
  }
}

function showCandidate(it) {
  const { record: place, diff, code, transcripts } = it.detail;
  const record = place == null ? null : JSON.parse(texts[place]);
  const parent = candidateOf.get(it.parent);
  const part = (title, body) => body && [html("h4", title), body];
  const origin = parent ? [`Iteration ${it.iteration}, from `, link(parent), ". "] : "A seed. ";
  const changes =
    diff == null ? leftOut("The diff was", it) : texts[diff] && patchView(texts[diff]);
  const files = () =>
    code ? pairsOf(code).map((file) => fileView(...file)) : leftOut("The code was", it);
  const setting = ({ name, value }) => html("code", `${name} = ${JSON.stringify(value)}`);
  const rival = parent ?? winner;
  byId("story").dataset.candidate = it.id;
  fill(
    byId("story"),
    html(
      "div.heading",
      html("h3", it.id),
      badges(it),
      rival &&
        rival !== it &&
        button("button.close", `Compare with ${rival.id}`, () => comparePair(rival, it)),
    ),
    quiet(origin, !it.isSeed && OUTCOME_MEANINGS[it.outcome]),
    record?.reason && passage("why it was stopped", record.reason),
    figuresTable(it),
    record
      ? part(it.isSeed ? "Origin" : "Hypothesis", record.proposal && prose(record.proposal))
      : leftOut("Its hypothesis and review were", it),
    part("Settings", record?.knobs.length > 0 && html("p.settings", record.knobs.map(setting))),
    parent && part(`Change from ${parent.id}`, changes),
    record?.returns.map(({ outcome, reason }) =>
      passage(`an earlier draft was sent back as ${outcome}`, reason),
    ),
    record?.review && reviewView(record.review),
    part("Adjudication", rulingView(it)),
    mistakesView(it),
    code?.length !== 0 && fold("All of its code", files),
    transcripts.map((transcript) => transcriptView(transcript, it)),
  );
  markChosen();
}

function figuresTable(it) {
  const splits = SPLITS.filter((split) => it[split]);
  const others = figureNames.slice(1);
  const row = (split) => [
    capital(split),
    scoreWithError(it[split]),
    ...others.map((name) => written(name, figure(it[split], name))),
    `${it[split].failures} of ${it[split].tasks}`,
  ];
  const columns = ["Per task", "#Score", ...others.map((name) => `#${capital(name)}`), "#Failed"];
  return splits.length > 0 && table(columns, splits.map(row));
}

function reviewView({ passed, overridden, blockers, dismissed, notes, tests, crashes }) {
  const finding = (prefix) => (blocker) =>
    html(
      "blockquote",
      html("p", prefix, blocker.reason),
      html("p.file", `${blocker.file}:${blocker.line}`),
      html("pre", blocker.quote),
    );
  const crash = ({ input, error, parent_too }) =>
    passage(
      `failed on a probe${parent_too ? ", as its parent does" : ""}`,
      `${JSON.stringify(input)}\n\n${error}`,
    );
  const probes = () => html("pre", tests.map((input) => JSON.stringify(input)).join("\n"));
  return [
    html(
      "h4",
      "Review",
      html(`span.badge.${passed ? "right" : "blocked"}`, passed ? "passed" : "blocked"),
      overridden && html("span.badge.partial", "overridden by the operator"),
    ),
    notes && prose(notes),
    blockers.map(finding("")),
    dismissed.map(finding("Dismissed, as its quote is not in the file: ")),
    crashes.map(crash),
    tests.length > 0 && fold(`The reviewer's ${count(tests.length, "probe")}`, probes),
  ];
}

function rulingView(it) {
  const ruling = it.search && rulings.find(({ iteration }) => iteration === it.iteration);
  if (!ruling) return null;
  const pick =
    ruling.pick === it.id
      ? "this candidate"
      : link(candidateOf.get(ruling.pick) ?? { id: ruling.pick });
  return [
    html("p.prose", `${DECIDERS[ruling.by]} `, pick, ": ", ruling.reason),
    ruling.transcript && transcriptView(ruling.transcript, it),
  ];
}

function transcriptView({ name, passages }, it) {
  return fold(`Transcript: ${name}`, () =>
    passages ? passagesView(passages) : leftOut("This transcript was", it),
  );
}
