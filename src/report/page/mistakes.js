// The search tasks that a candidate missed and, where answers are labels, what it took for what.

const MOST_LABELS = 100;
const LONGEST_LABEL = 80;
/** With more, a square table is mostly empty, and the mistakes are listed instead. */
const MOST_LABELS_IN_A_SQUARE = 16;

const plain = (label) => label.trim().toLowerCase();

/** Expected answers are labels if they are short and repeat. */
const labels = (() => {
  const tasks = grids.search?.tasks ?? [];
  const all = [...new Set(tasks.map((task) => task.expected))];
  all.sort(new Intl.Collator("en", { numeric: true }).compare);
  const repeats = all.length > 1 && all.length <= Math.min(MOST_LABELS, tasks.length * 0.75);
  return repeats && all.every((label) => label.length <= LONGEST_LABEL) ? all : null;
})();

function mistakesView(it) {
  const results = resultsOf("search", it);
  if (!results.length) return null;
  const missed = results
    .filter(({ kind }) => kind !== "right")
    .sort((one, other) => one.score - other.score);
  const list = html("div.misses", { "aria-live": "polite" });
  const row = (result) => [
    cell(result),
    clipped(result.task.input),
    saidBriefly(result),
    clipped(result.task.expected),
  ];
  const show = (some, caption) =>
    fill(
      list,
      caption &&
        html(
          "p",
          caption,
          " ",
          button("button", "Show every miss", () => show(missed)),
        ),
      some.length > 0 &&
        pagedTable("tasks", ["Trace", "Input", "Answer", "Expected"], some, row, 6),
    );
  show(missed);
  return [
    html("h4", `Missed ${missed.length || "none"} of ${count(results.length, "search task")}`),
    labels && results[0].said != null && confusion(results, show),
    list,
  ];
}

function confusion(results, show) {
  const known = new Map(labels.map((label) => [plain(label), label]));
  const answerOf = ({ kind, task, said }) => {
    if (kind === "failed") return "(failed)";
    if (kind === "right") return task.expected;
    // The scorer may refuse a spelling that differs only in case. That is no hit.
    const label = known.get(plain(said));
    return label == null || label === task.expected ? "(other)" : label;
  };
  const key = (expected, answer) => JSON.stringify([expected, answer]);
  const groups = Map.groupBy(results, (result) => key(result.task.expected, answerOf(result)));
  const tally = (expected, answer) => {
    const some = groups.get(key(expected, answer));
    const caption = `Expected “${expected}”, answered “${answer}”.`;
    const kind = expected === answer ? "right" : "wrong";
    return some && button(`button.cell.${kind}`, some.length, () => show(some, caption));
  };
  if (labels.length > MOST_LABELS_IN_A_SQUARE) {
    const largest = [...groups].sort((one, other) => other[1].length - one[1].length);
    const pairs = largest
      .map(([pair]) => JSON.parse(pair))
      .filter(([expected, answer]) => expected !== answer);
    const rows = pagedTable(
      "confusions",
      ["Tasks", "Expected", "Answered"],
      pairs,
      (pair) => [tally(...pair), ...pair],
      6,
    );
    return pairs.length > 0 && html("div.confusion", rows);
  }
  const given = new Set(results.map(answerOf));
  const answers = [
    ...new Set([...labels, ...["(other)", "(failed)"].filter((it) => given.has(it))]),
  ];
  const row = (label) =>
    html(
      "tr",
      html("th", { scope: "row" }, label),
      answers.map((answer) => html("td", tally(label, answer))),
    );
  const header = answers.map((answer) =>
    html("th.upright", { scope: "col" }, html("span", answer)),
  );
  return html(
    "div.scroll.confusion",
    html(
      "table.matrix",
      html("thead", html("tr", html("th.corner", "expected ↓ answered →"), header)),
      html("tbody", labels.map(row)),
    ),
  );
}
