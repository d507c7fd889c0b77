// Every candidate on every task, a page at a time.

const GRID_ROWS = 20;
const GRID_COLUMNS = 20;

const isMiss = ({ kind }) => kind !== "right";

/** Each is given the results on one task of the candidates that are chosen. */
const TASK_FILTERS = [
  [() => true, "all"],
  [(all) => all.some(({ score }) => score !== all[0].score), "where they differ"],
  [(all) => all.some((result) => result.it.isWinner && isMiss(result)), "that the winner misses"],
  [(all) => all.every(isMiss), "that none solves"],
  [(all) => all.some(({ kind }) => kind === "failed"), "with a crash or timeout"],
];

const CANDIDATE_FILTERS = [
  [() => true, "all"],
  [isNotable, "frontier and seeds"],
  [(it) => it.outcome === "verified", "passed validation"],
];

function drawGrid() {
  const splits = SPLITS.filter((split) => grids[split]);
  if (!splits.length) return byId("tasks").append(quiet("No task has been run yet."));
  const state = {
    split: splits[0],
    tasks: TASK_FILTERS[0][0],
    candidates: CANDIDATE_FILTERS[0][0],
    words: "",
  };
  const body = html("div");
  const draw = () => fill(body, gridView(state));
  const oninput = ({ target }) => {
    state.words = target.value.trim().toLowerCase();
    draw();
  };
  const key = (kind, sign) => html("span", html(`i.cell.${kind}`, sign), KIND_NAMES[kind]);
  draw();
  byId("tasks").append(
    quiet(
      "The hardest tasks come first. A cell opens the prompt, the reply and the expected answer.",
    ),
    html(
      "div.card",
      html(
        "div.controls",
        splits.length > 1 &&
          menu(
            "Split",
            splits.map((split) => [split, split]),
            state,
            "split",
            draw,
          ),
        menu("Tasks", TASK_FILTERS, state, "tasks", draw),
        menu("Candidates", CANDIDATE_FILTERS, state, "candidates", draw),
        html(
          "label",
          "Find",
          html("input", {
            type: "search",
            name: "words",
            placeholder: "id, input or expected",
            oninput,
          }),
        ),
        html(
          "p.legend",
          key("right", "✓"),
          key("partial", ".5"),
          key("wrong", "✗"),
          key("failed", "!"),
        ),
      ),
      body,
    ),
  );
}

function gridView({ split, tasks: wantsTask, candidates: wantsCandidate, words }) {
  const { tasks, rows } = grids[split];
  const chosen = byInterest.filter((it) => rows[it.id] && wantsCandidate(it));
  const found = tasks.flatMap((task, place) => {
    if (
      words &&
      ![task.id, task.input, task.expected].some((text) => text.toLowerCase().includes(words))
    )
      return [];
    const all = chosen.map((it) => resultOf(split, it, place)).filter(Boolean);
    if (!all.length || !wantsTask(all)) return [];
    return [{ task, place, mean: all.reduce((sum, { score }) => sum + score, 0) / all.length }];
  });
  if (!found.length) return quiet("No task fits these filters.");
  found.sort((one, other) => one.mean - other.mean);
  const holder = html("div.scroll");
  const page = { tasks: [], candidates: [] };
  const turner = (key, all) => (from, to) => {
    page[key] = all.slice(from, to);
    fill(holder, gridTable(split, page));
  };
  const pagers = [
    pager("tasks", found.length, GRID_ROWS, turner("tasks", found)) ||
      quiet(count(found.length, "task")),
    pager("candidates", chosen.length, GRID_COLUMNS, turner("candidates", chosen)),
  ];
  return [holder, html("div.controls", pagers)];
}

function gridTable(split, page) {
  const cells = page.tasks.map(({ place }) =>
    page.candidates.map((it) => {
      const result = resultOf(split, it, place);
      return result
        ? cell(result)
        : html("span.cell", { title: "not run", "aria-label": "not run" }, "·");
    }),
  );
  const heading = (it) =>
    html(
      "th",
      { scope: "col" },
      html(
        "a",
        { href: `#${it.id}`, "aria-label": it.id, title: it.id },
        icon(roleOf(it)),
        it.number,
      ),
    );
  const row = ({ task, mean }, at) =>
    html(
      "tr",
      html(
        "th.task",
        { scope: "row" },
        html("span.clipped", html("small", task.id), " ", task.input.slice(0, 300)),
      ),
      html("td.expected", clipped(task.expected)),
      html("td.number.mean", written("score", mean)),
      cells[at].map((one) => html("td", one)),
    );
  const header = html(
    "tr",
    html("th.task", { scope: "col" }, "Task"),
    html("th.expected", { scope: "col" }, "Expected"),
    html("th.number.mean", { scope: "col" }, "Mean"),
    page.candidates.map(heading),
  );
  return rove(
    html("table.matrix.grid", html("thead", header), html("tbody", page.tasks.map(row))),
    cells,
  );
}
