// What the charts share: scales, axes, marks and the tooltip.

/** A chart that is drawn again at each new width, so that its text keeps its size. */
function responsive(draw) {
  const holder = html("div.chart");
  let drawn = 0;
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    // In the next frame: a change of height from within the observer is an error.
    if (width && width !== drawn) requestAnimationFrame(() => fill(holder, draw((drawn = width))));
  }).observe(holder);
  return holder;
}

const icon = (role) => svg("svg", { viewBox: "-10 -10 20 20", "aria-hidden": "true" }, shape(role));

const canvas = (width, height, label, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": label }, children);

/** A span that holds `values` with some air, and round ticks within it. */
function span(values, isLog = false) {
  const warp = isLog ? Math.log10 : (value) => value;
  const [first, last] = [Math.min(...values), Math.max(...values)];
  // A trifling difference must not fill the axis.
  const slack = Math.max(0, Math.abs(last) / 20 - (last - first)) / 2;
  const [least, most] = [first - slack, last + slack];
  const air = (warp(most) - warp(least) || 1) * 0.08;
  const [low, high] = [warp(least) - air, warp(most) + air];
  const share = (value) => (warp(value) - low) / (high - low);
  const ticks = isLog && most >= 10 * least ? decades(low, high) : rounds(least, most);
  const fits = (tick) => share(tick) >= 0 && share(tick) <= 1 && (tick >= 0 || least < 0);
  return { share, ticks: ticks.filter(fits) };
}

function rounds(least, most) {
  if (least === most) return [least];
  const rough = (most - least) / 6;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough);
  return Array.from({ length: 9 }, (_, at) => (Math.floor(least / step) + at) * step);
}

function decades(low, high) {
  const powers = Array.from({ length: Math.ceil(high - low) + 2 }, (_, at) => Math.floor(low) + at);
  return powers.flatMap((power) => (high - low > 2.5 ? [1] : [1, 3]).map((it) => it * 10 ** power));
}

function tickText(value, name, maximumSignificantDigits = 5) {
  const notation = Math.abs(value) >= 10000 ? "compact" : "standard";
  const text = (value || 0).toLocaleString("en-US", { notation, maximumSignificantDigits });
  return name === "dollars" ? `$${text}` : text;
}

/** Axes for two spans, each with a `name` and a `title`, and the place of a value on each. */
function frame(width, height, across, up) {
  const widest = Math.max(3, ...up.ticks.map((tick) => tickText(tick, up.name).length));
  const [left, right, top, bottom] = [26 + 6.5 * widest, width - 12, 8, height - 40];
  const x = (value) => left + across.share(value) * (right - left);
  const y = (value) => bottom - up.share(value) * (bottom - top);
  const longest = Math.max(...across.ticks.map((tick) => tickText(tick, across.name).length));
  const every = Math.ceil((across.ticks.length * (longest * 6.5 + 10)) / (right - left));
  const turned = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
  const axes = svg(
    "g.axes",
    { "aria-hidden": "true" },
    up.ticks.map((tick) => [
      svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text.end", { x: left - 6, y: y(tick) + 4 }, tickText(tick, up.name)),
    ]),
    across.ticks.map((tick, at) => [
      svg("line.base", { x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4 }),
      at % every === 0 && svg("text", { x: x(tick), y: bottom + 17 }, tickText(tick, across.name)),
    ]),
    svg("line.base", { x1: left, x2: right, y1: bottom, y2: bottom }),
    svg("text", { x: (left + right) / 2, y: height - 5 }, across.title),
    svg("text", { transform: turned }, up.title),
  );
  return { x, y, axes };
}

/** How a candidate is drawn. Shape repeats what colour says. */
function roleOf(it) {
  if (it.isWinner) return "winner";
  if (it.isSeed) return "seed";
  if (it.isOnFrontier) return "frontier";
  if (["verified", "scored"].includes(it.outcome)) return "other";
  return it.outcome === "unfinished" ? "unfinished" : "refused";
}

function shape(role) {
  const paths = {
    winner: "M0-9 2.5-3.4 8.6-2.8 4 1.3 5.3 7.3 0 4.2-5.3 7.3-4 1.3-8.6-2.8-2.5-3.4Z",
    seed: "M-5-5H5V5H-5Z",
    refused: "M-4-4 4 4M4-4-4 4",
  };
  if (paths[role]) return svg(`path.mark.${role}`, { d: paths[role] });
  return svg(`circle.mark.${role}`, { r: role === "frontier" ? 5.5 : 4 });
}

const ROLE_NAMES = {
  winner: "winner",
  frontier: "frontier",
  seed: "seed",
  other: "other candidates",
  refused: "stopped by a stage",
  unfinished: "unfinished",
};

function legend(shown) {
  const roles = Object.keys(ROLE_NAMES).filter((role) => shown.some((it) => roleOf(it) === role));
  return html(
    "p.legend",
    roles.map((role) => html("span", icon(role), ROLE_NAMES[role])),
  );
}

/** A link to a candidate. Pointing at it lights the same candidate in every chart. */
function mark(it, x, y, about, ...children) {
  const point = ({ currentTarget }) => showTip(it, about, currentTarget.getBoundingClientRect());
  return svg(
    "a.point",
    {
      href: `#${it.id}`,
      transform: `translate(${x} ${y})`,
      "data-candidate": it.id,
      "aria-label": `${it.id}: ${about}`,
      onpointerenter: point,
      onfocus: point,
      onpointerleave: hideTip,
      onblur: hideTip,
    },
    svg("circle.halo", { r: 11 }),
    shape(roleOf(it)),
    children,
  );
}

function showTip(it, about, near) {
  hideTip();
  const tip = fill(
    byId("tip"),
    html("strong", it.id),
    badges(it),
    html("p", about),
    quiet(it.detail.headline),
  );
  tip.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(8, Math.min(near.left - 20, room)) + scrollX}px`;
  tip.style.top = `${near.bottom + scrollY + 6}px`;
  for (const twin of document.querySelectorAll(`.point[data-candidate="${it.id}"]`)) {
    twin.classList.add("lit");
  }
}

function hideTip() {
  byId("tip").hidden = true;
  document.querySelectorAll(".point.lit").forEach((point) => point.classList.remove("lit"));
}
