// What a step does to its element. Each throws where a visitor could not do it.
function (name, argument) {
  const it = this instanceof Element ? this : this.parentElement;
  const changed = () => {
    for (const kind of ["input", "change"]) it.dispatchEvent(new Event(kind, { bubbles: true }));
  };
  const actions = {
    // The point to click at.
    locate() {
      const box = [...it.getClientRects()].find((box) => box.width && box.height);
      const point = box && [box.x + box.width / 2, box.y + box.height / 2];
      const top = point && it.getRootNode().elementFromPoint(...point);
      if (top && (it.contains(top) || top.closest("label")?.control === it)) return point;
      // A styled box is often hidden behind its label.
      const label = it.labels?.[0]?.getBoundingClientRect();
      if (label?.width && ["checkbox", "radio"].includes(it.type))
        return [label.x + label.width / 2, label.y + label.height / 2];
      throw new Error(top ? `it is covered by a <${top.localName}>` : "it is not on the screen");
    },
    focus: () => it.focus(),
    // Selects what it holds, for the next key to replace.
    clear() {
      const isField = it.matches("textarea, input:not([type=button], [type=submit], [type=checkbox], [type=radio])");
      if (it.readOnly || !(isField || it.isContentEditable)) throw new Error("it takes no text");
      it.focus();
      isField ? it.select() : getSelection().selectAllChildren(it);
    },
    // Sets a field that is chosen in and not typed in, and says whether it is one.
    pick() {
      if (!/^(date|time|month|week|color|range)/.test(it.type ?? "")) return false;
      // Through the prototype, or React would not notice.
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(it, argument);
      if (it.value !== argument) throw new Error(`a field of type ${it.type} does not take that value`);
      changed();
      return true;
    },
    select() {
      if (!(it instanceof HTMLSelectElement)) throw new Error("it is no <select>; click it, and then its option");
      const is = (text) => text.trim().toLowerCase() === argument.trim().toLowerCase();
      const options = [...it.options].filter((option) => !option.disabled);
      const option = options.find((option) => is(option.label)) ?? options.find((option) => is(option.value));
      if (!option) throw new Error("it has no such option");
      it.focus();
      option.selected = true;
      changed();
    },
  };
  if (!it.checkVisibility({ visibilityProperty: true })) throw new Error("it is not visible");
  if (it.matches(":disabled")) throw new Error("it is disabled");
  it.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return actions[name]();
}
