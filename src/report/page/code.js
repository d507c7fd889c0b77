// Code and diffs, highlighted.

const MOST_LINES = 2000;
/** The largest table that a line diff may fill. Past it, the changed region is shown whole. */
const MOST_DIFF_CELLS = 4e6;
const CONTEXT_LINES = 3;

const KEYWORDS =
  "and as assert async await break class continue def del elif else except False finally for from " +
  "global if import in is lambda None nonlocal not or pass raise return True try while with yield";
const PYTHON = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<string>"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
    /(?<number>\b\d[\w.]*)/,
    new RegExp(`(?<keyword>\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`),
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** Each line of a file as a list of nodes. */
function highlighted(name, source) {
  const lines = [[]];
  const add = (text, kind) =>
    text.split("\n").forEach((part, at) => {
      if (at) lines.push([]);
      if (part) lines.at(-1).push(kind ? html(`span.${kind}`, part) : part);
    });
  let done = 0;
  for (const match of name.endsWith(".py") ? source.matchAll(PYTHON) : []) {
    add(source.slice(done, match.index));
    add(
      match[0],
      Object.keys(match.groups).find((kind) => match.groups[kind]),
    );
    done = match.index + match[0].length;
  }
  add(source.slice(done));
  return lines;
}

const SIGNS = { added: "+", removed: "−", same: "" };
const codeCells = (kind, number, nodes) => [
  html(`td.line.${kind}`, number),
  html(`td.source.${kind}`, { "data-sign": SIGNS[kind] }, nodes),
];
const gapRow = (columns, text) => html("tr", html("td.gap", { colspan: columns }, text));

function listing(name, rows) {
  const more = rows.length - MOST_LINES;
  const body = html(
    "div.lines",
    { tabindex: 0 },
    html("table", html("tbody", rows.slice(0, MOST_LINES))),
  );
  return html(
    "div.code",
    html("p.file", name),
    body,
    more > 0 && quiet(`${count(more, "more line")} not shown.`),
  );
}

function fileView(name, source) {
  const lines = highlighted(name, source.trimEnd());
  return listing(
    name,
    lines.map((nodes, at) => html("tr", codeCells("same", at + 1, nodes))),
  );
}

/** `diff.patch`, a listing for each file. */
function patchView(patch) {
  return patch
    .split(/^diff --git /m)
    .filter(Boolean)
    .map((part) => {
      const [header, ...hunks] = part.split(/^(?=@@ )/m);
      const names = header.split("\n")[0];
      const name = names.slice(2, (names.length - 1) / 2);
      const note = /^(new|deleted) file|^Binary/m.exec(header)?.[0].toLowerCase();
      const rows = hunks.flatMap((hunk, at) => [at > 0 && gapRow(2, "⋯"), ...hunkRows(name, hunk)]);
      return listing([name, note && html("span.badge", note)], rows);
    });
}

function hunkRows(name, hunk) {
  const [range, ...all] = hunk.replace(/\n$/, "").split("\n");
  const lines = all.filter((line) => !line.startsWith("\\"));
  // Each side is highlighted whole, as a string may run over several lines.
  const side = (without, sign) => ({
    number: Number(range.split(sign)[1]?.match(/\d+/)),
    lines: highlighted(
      name,
      lines
        .filter((it) => it[0] !== without)
        .map((it) => it.slice(1))
        .join("\n"),
    ),
  });
  const [old, now] = [side("+", "-"), side("-", "+")];
  const take = (from) => [from.number++, from.lines.shift()];
  return lines.map((line) => {
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "same";
    if (kind === "same") take(old);
    return html("tr", codeCells(kind, ...take(kind === "removed" ? old : now)));
  });
}

/** The places of the lines that two files have in common, as pairs in order. */
function commonLines(left, right) {
  let [head, tail] = [0, 0];
  const shorter = Math.min(left.length, right.length);
  while (head < shorter && left[head] === right[head]) head++;
  while (head + tail < shorter && left.at(-1 - tail) === right.at(-1 - tail)) tail++;
  const [rows, columns] = [left.length - head - tail, right.length - head - tail];
  const common = Array.from({ length: head }, (_, at) => [at, at]);
  if (rows * columns <= MOST_DIFF_CELLS) {
    const isSame = (row, column) => left[head + row] === right[head + column];
    const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
    for (let row = rows - 1; row >= 0; row--) {
      for (let column = columns - 1; column >= 0; column--) {
        longest[row][column] = isSame(row, column)
          ? longest[row + 1][column + 1] + 1
          : Math.max(longest[row + 1][column], longest[row][column + 1]);
      }
    }
    for (let [row, column] = [0, 0]; row < rows && column < columns; ) {
      if (isSame(row, column)) common.push([head + row++, head + column++]);
      else if (longest[row + 1][column] >= longest[row][column + 1]) row++;
      else column++;
    }
  }
  for (let at = tail; at > 0; at--) common.push([left.length - at, right.length - at]);
  return common;
}

/** Two versions of a file in two columns. Either may be undefined. */
function splitView(name, ...sources) {
  const [left, right] = sources.map((source) => source?.replace(/\n$/, "").split("\n") ?? []);
  const rows = [];
  let [l, r] = [0, 0];
  for (const [nextLeft, nextRight] of [...commonLines(left, right), [left.length, right.length]]) {
    while (l < nextLeft || r < nextRight) {
      rows.push({
        isChanged: true,
        places: [l < nextLeft ? l++ : null, r < nextRight ? r++ : null],
      });
    }
    if (l < left.length) rows.push({ isChanged: false, places: [l++, r++] });
  }
  const painted = sources.map((source) => highlighted(name, source ?? ""));
  const cells = ({ isChanged, places }) =>
    places.map((place, side) => {
      if (place == null) return codeCells("same");
      return codeCells(
        isChanged ? ["removed", "added"][side] : "same",
        place + 1,
        painted[side][place],
      );
    });
  const isNear = (at) =>
    rows
      .slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1)
      .some((row) => row.isChanged);
  const shown = rows.map((row, at) =>
    isNear(at) ? html("tr", cells(row)) : at > 0 && isNear(at - 1) && gapRow(4, "⋯"),
  );
  return html("div.split", listing(name, shown.filter(Boolean)));
}
