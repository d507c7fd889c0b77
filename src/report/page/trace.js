// One candidate's work on one task, in a dialog.

const KIND_NAMES = { right: "right", partial: "partly right", wrong: "wrong", failed: "failed" };

function passage(label, text) {
  const kind = /^(reply|answer)/.test(label)
    ? "said"
    : /error|fail|refused|gave up/.test(label)
      ? "bad"
      : "told";
  // It may scroll, so the keyboard must be able to reach it.
  const body = text === "" ? quiet("(empty)") : html("pre", { tabindex: 0 }, text);
  return html(`div.passage.${kind}`, html("h4", label), body);
}

const passagesView = (places) => pairsOf(places).map(([label, text]) => passage(label, text));

const attachment = (url) =>
  url.startsWith("data:image/")
    ? html("img.attachment", { src: url, alt: "An image of this task" })
    : html("p", html("a", { href: url, download: "document.pdf" }, "Save this task's PDF"));

function openTrace({ split, it, place, task, row, score, kind, said }) {
  const dialog = byId("trace");
  const trace = row.traces[place];
  const feedback = texts[row.feedback[place]];
  const command = html("code", `metaharness show ${it.id} --run ${summary.run} --task ${task.id}`);
  const missing = quiet(
    "This trace was left out, to keep this file small. ",
    split === "search" ? [command, " prints it."] : "It is in the run's sealed folder.",
  );
  fill(
    dialog,
    html(
      "div.heading",
      html("h3", { id: "trace-title" }, `${it.id} on ${split} task `, html("bdi", task.id)),
      html(`span.badge.${kind}`, `${KIND_NAMES[kind]}: ${written("score", score)}`),
      button("button.close", "Close", () => dialog.close()),
    ),
    passage("input", task.input),
    task.files.map((place) => attachment(texts[place])),
    html(
      "div.pair",
      passage(kind === "failed" ? "failure" : "answer", said ?? "(left out)"),
      passage("expected", task.expected),
    ),
    feedback != null && passage("feedback", feedback),
    html("h3", "What the harness did"),
    !trace
      ? missing
      : trace.length
        ? passagesView(trace)
        : quiet("It made no call and logged nothing."),
  );
  dialog.showModal();
  dialog.scrollTop = 0;
}

/** A result as a small button that opens its trace. A sign repeats what its colour says. */
function cell(result) {
  const { it, task, score, kind } = result;
  const brief = score.toLocaleString("en-US", { maximumSignificantDigits: 2, notation: "compact" });
  const sign =
    { right: "✓", failed: "!", wrong: score === 0 && "✗" }[kind] || brief.replace(/^0\./, ".");
  const label = `${it.id} on ${task.id}: ${KIND_NAMES[kind]}, ${written("score", score)}`;
  const attributes = {
    type: "button",
    title: label,
    "aria-label": label,
    onclick: () => openTrace(result),
  };
  return html(`button.cell.${kind}`, attributes, sign);
}

const clipped = (text) => html("span.clipped", (text ?? "(left out)").slice(0, 300));

/** The answer, or the last line of the error, where a traceback names it. */
const saidBriefly = ({ kind, said }) =>
  clipped(kind === "failed" ? said?.trim().split("\n").at(-1) : said);
