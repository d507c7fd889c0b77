// The syntax error in a module, or null. Imports are resolved after parsing and before running,
// so one that cannot be resolved stops a sound module between the two.
(source) =>
  new Promise((resolve) => {
    window.onerror = (_message, _file, line, _column, error) =>
      resolve(error instanceof SyntaxError ? { line, message: String(error) } : null);
    const script = document.createElement("script");
    script.type = "module";
    script.onerror = () => resolve(null);
    script.textContent = 'import "unresolvable";' + source.replace(/^#!/, "//");
    document.head.append(script);
  })
