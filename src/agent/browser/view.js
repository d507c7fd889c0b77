// The fields of `View`, with the visible text of the elements that match `selector`.
(selector) => {
  const root = document.documentElement;
  const matches = [...document.querySelectorAll(selector)];
  // Of an element that is not drawn, `innerText` gives all the text.
  const drawn = matches.filter((it) => it.checkVisibility({ opacityProperty: true }));
  const text = drawn.map((it) => it.innerText ?? it.textContent).join("\n");
  return {
    url: location.href,
    title: document.title.toWellFormed(),
    status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
    text: matches.length ? text.slice(0, 1000000).toWellFormed() : null,
    window: root?.clientWidth ?? innerWidth,
    overflow: root ? Math.max(0, root.scrollWidth - root.clientWidth) : 0,
    is_loaded: document.readyState === "complete",
  };
}
