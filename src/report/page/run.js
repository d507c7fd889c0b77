// The run, as the other files ask about it, and how its figures are written.

const { summary, objectives, milestones, seconds, details, rulings, grids, texts } = JSON.parse(
  byId("data").textContent,
);

const SPLITS = ["search", "validation", "test"];

const detailsOf = new Map(details.map((detail) => [detail.candidate_id, detail]));
const candidates = summary.candidates.map((standing) => ({
  ...standing,
  id: standing.candidate_id,
  number: Number(standing.candidate_id.split("-")[1]),
  outcome: standing.outcome ?? "unfinished",
  detail: detailsOf.get(standing.candidate_id),
  isSeed: standing.iteration === 0,
  isWinner: standing.candidate_id === summary.winner,
  isOnFrontier: summary.frontier.includes(standing.candidate_id),
}));
const candidateOf = new Map(candidates.map((it) => [it.id, it]));
const [winner, baseline] = [summary.winner, summary.baseline].map((id) => candidateOf.get(id));

const isRace = candidates.some((it) => it.raced);
const isNotable = (it) => it.isWinner || it.isSeed || it.isOnFrontier;
const rank = (it) => 4 * it.isWinner + 2 * (it === baseline) + isNotable(it);
const searchScore = (it) => it.search?.score ?? -Number.MAX_VALUE;
const byInterest = [...candidates].sort(
  (one, other) => rank(other) - rank(one) || searchScore(other) - searchScore(one),
);

const COSTS = ["tokens", "dollars", "seconds"];
const metrics = [...new Set(candidates.flatMap((it) => Object.keys(it.search?.metrics ?? {})))];
const isPriced = candidates.some((it) => it.search?.dollars > 0);
const figureNames = ["score", ...COSTS.filter((it) => it !== "dollars" || isPriced), ...metrics];
const mainCost = Object.keys(objectives).find((name) => name !== "score") ?? "tokens";

function figure(figures, name) {
  const value =
    name === "score" || COSTS.includes(name) ? figures?.[name] : figures?.metrics?.[name];
  return typeof value === "number" ? value : null;
}

const whole = (number) => Math.round(number).toLocaleString("en-US");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const figureTitle = (name) => (COSTS.includes(name) ? `${name} per task` : name);

function money(dollars) {
  if (dollars == null) return "unknown";
  const digits = { maximumSignificantDigits: 3 };
  return `$${dollars >= 0.1 || !dollars ? dollars.toFixed(2) : dollars.toLocaleString("en-US", digits)}`;
}

function written(name, value) {
  if (value == null) return "–";
  if (name === "dollars") return money(value);
  return name === "tokens" || Math.abs(value) >= 1000 ? whole(value) : value.toFixed(3);
}

const signed = (name, value) => (value < 0 ? "−" : "+") + written(name, Math.abs(value));

function scoreWithError(figures) {
  const error = figures?.score_error;
  return [
    written("score", figures?.score),
    error != null && html("small", ` ±${error.toFixed(3)}`),
    isRace && figures && html("small", ` on ${figures.tasks}`),
  ];
}

const link = (it) => html("a.name", { href: `#${it.id}` }, it.id);

function badges(it) {
  const roles = [it.isWinner && "winner", it.isSeed && "seed"].filter(Boolean);
  if (it.isOnFrontier && !it.isWinner) roles.push("frontier");
  return (roles.length ? roles : [it.outcome]).map((role) => html(`span.badge.${role}`, role));
}

/** A candidate's result on the task at `place` in a split's grid; null if it did not run it. */
function resultOf(split, it, place) {
  const { rows, full, tasks } = grids[split];
  const row = rows[it.id];
  const score = row?.scores[place];
  if (score == null) return null;
  row.failedAt ??= new Set(row.failed);
  // Scores travel in single precision.
  const isFull = score >= full - 1e-6 * Math.max(1, Math.abs(full));
  const earned = isFull ? "right" : score > 0 ? "partial" : "wrong";
  const kind = row.failedAt.has(place) ? "failed" : earned;
  return {
    split,
    it,
    place,
    task: tasks[place],
    row,
    score,
    kind,
    said: texts[row.answers[place]],
  };
}

function resultsOf(split, it) {
  const tasks = grids[split]?.tasks ?? [];
  return tasks.map((_, place) => resultOf(split, it, place)).filter(Boolean);
}

/** Texts that travel by turns, such as names and contents, as pairs. */
const pairsOf = (places) =>
  places.flatMap((place, at) => (at % 2 ? [] : [[texts[place], texts[places[at + 1]]]]));

const leftOut = (what, it) =>
  quiet(`${what} left out, to keep this file small. See `, html("code", it.detail.path), ".");
