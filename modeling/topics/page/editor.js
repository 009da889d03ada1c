"use strict";
// The form that renames and merges, the list of edits so far, and the edits.yaml that takes them to the next run.

class Editor {
  constructor(dialog) {
    this.dialog = dialog;
    byId("edit-cancel").addEventListener("click", () => dialog.close());
    byId("edit-target").addEventListener("change", () => (byId("edit-name").disabled = byId("edit-target").value !== ""));
    dialog.querySelector("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    byId("save-edits").addEventListener("click", () => saveFile("edits.yaml", "application/yaml", [editsFile(groups.edits)]));
  }

  open(level, part) {
    Object.assign(this, { level, part });
    const others = level === "group" ? groups.largestFirst.filter((group) => group !== part) : [];
    byId("edit-heading").textContent = `${level === "group" ? "Group" : "Sub-group"} ${part.id}`;
    byId("edit-target").replaceChildren(new Option("No other group", ""), ...others.map(({ id, name }) => new Option(`${id} ${name}`, id)));
    byId("edit-target").parentElement.hidden = !others.length;
    Object.assign(byId("edit-name"), { value: part.name, disabled: false });
    this.dialog.showModal();
    byId("edit-name").select();
  }

  submit() {
    const { level, part } = this;
    const [name, target] = [byId("edit-name").value.trim(), byId("edit-target").value];
    this.dialog.close();
    if (target) {
      change({ edit: [...view.edit, `merge ${target} ${part.id}`] });
    } else if (name && name !== part.name) {
      const start = `${level} ${part.id} `;
      change({ edit: [...view.edit.filter((line) => !line.startsWith(start)), start + name] });
    }
  }

  show() {
    const item = ({ line, words }) => {
      const undo = button("chip", `undo ${line}`, () => change({ edit: toggled(view.edit, line) }), "Undo");
      const sentence = element("span", "", ...words);
      undo.ariaLabel = `Undo: ${sentence.textContent}`;
      return element("li", "", sentence, undo);
    };
    byId("edits").hidden = !groups.edits.length;
    byId("edits").querySelector("ul").replaceChildren(...groups.edits.map(item));
  }
}

// The template, filled with the edits that this run had and then with the new ones.
function editsFile(edits) {
  const rules = structuredClone(data.edits.rules);
  for (const { section, id, name, ids } of edits) {
    if (ids) rules.merge.push(ids);
    else rules[section][id] = name;
  }
  // JSON is YAML too, once the characters that only YAML minds are escaped.
  const escaped = (letter) => `\\u${letter.charCodeAt().toString(16).padStart(4, "0")}`;
  const yaml = (value) => JSON.stringify(value).replace(/[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
  const lines = (section) => Array.isArray(rules[section])
    ? rules[section].map((item) => `  - ${yaml(item)}\n`)
    : Object.entries(rules[section]).map(([key, value]) => `  ${section === "seed" ? yaml(key) : key}: ${yaml(value)}\n`);
  return data.edits.template.replace(/^(\w+):.*\n/gm, (heading, section) => heading + lines(section).join(""));
}
