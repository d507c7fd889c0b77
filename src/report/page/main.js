// Draws the page, and follows its links.

/** An address such as `report.html#candidate-4` opens at that candidate. */
function follow() {
  const it = candidateOf.get(location.hash.slice(1));
  if (!it) return;
  hideTip();
  showCandidate(it);
  byId("story").focus({ preventScroll: true });
  const isBesideList = byId("story").offsetLeft > byId("roster").offsetLeft + 100;
  byId(isBesideList ? "candidates" : "story").scrollIntoView();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

drawHeadline();
drawFrontier();
drawCourse();
drawCandidates();
drawGrid();
drawCompare();

addEventListener("hashchange", follow);
addEventListener("click", (event) => {
  const place = event.target.closest("a[href^='#']")?.getAttribute("href");
  // A link to where the address already points changes nothing, so it sends no event.
  if (place === location.hash) follow();
  // In a notebook's frame, a link would lead to that place in the notebook's own page.
  if (place && location.protocol === "about:") {
    event.preventDefault();
    location.hash = place;
  }
});
addEventListener("keydown", ({ key }) => key === "Escape" && hideTip());
byId("theme").addEventListener("click", switchTheme);
// The backdrop is the only part of the dialog that lies outside its box.
byId("trace").addEventListener("click", ({ target, currentTarget: dialog, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
  if (target === dialog && isOutside) dialog.close();
});
// The charts take their height two frames on, and move all that is below them.
requestAnimationFrame(() => requestAnimationFrame(follow));
