"use strict";
// The groups as they stand after the reader's edits.
// In the view an edit is "group 3 New name", "sub 17 New name", or "merge 2 5", by which group 5 joins group 2.

class Groups {
  constructor(written) {
    this.written = written;
    this.group = new Map(data.groups.map((group) => [group.id, structuredClone(group)]));
    this.sub = new Map([...this.group.values()].flatMap(({ subgroups }) => subgroups.map((sub) => [sub.id, sub])));
    this.mergedInto = new Map();
    this.newNames = new Map();
    this.edits = written.map((line) => this.apply(line)).filter(Boolean);
    this.largestFirst = [...this.group.values()].sort((a, b) => b.size - a.size);
  }

  subOf(row) {
    return this.sub.get(data.sub[row]);
  }

  of(row) {
    return this.group.get(this.subOf(row).group);
  }

  afterMerges(id) {
    return this.mergedInto.has(id) ? this.afterMerges(this.mergedInto.get(id)) : id;
  }

  nextBestOf(row) {
    const group = this.group.get(this.afterMerges(data.second[row]));
    return group === this.of(row) ? undefined : group;
  }

  // Returns the edit with its `section` of edits.yaml and its `words`, or null if it speaks of no group here.
  apply(line) {
    const [, kind, id, value] = line.match(/^(group|sub|merge) (\d+) (.+)$/s) ?? [];
    const edit = kind === "merge" ? this.merge(Number(id), Number(value)) : kind && this.rename(kind, Number(id), value);
    return edit ? { line, ...edit } : null;
  }

  rename(level, id, name) {
    const part = this[level].get(id);
    if (!part) return null;
    const words = [isolated(part.name), " is now ", isolated(name)];
    const lone = part.subgroups?.length === 1 && part.subgroups[0];
    if (lone?.name === part.name) lone.name = name;
    this.newNames.set(part.name, name);
    part.name = name;
    return { section: level === "group" ? "rename" : "rename_subgroups", id, name, words };
  }

  merge(...ids) {
    const [kept, joining] = ids.map((id) => this.group.get(this.afterMerges(id)));
    if (!kept || !joining || kept === joining) return null;
    for (const sub of joining.subgroups) sub.group = kept.id;
    kept.subgroups = [...kept.subgroups, ...joining.subgroups].sort((a, b) => b.size - a.size);
    kept.size += joining.size;
    this.group.delete(joining.id);
    this.mergedInto.set(joining.id, kept.id);
    return { section: "merge", ids: [kept.id, joining.id], words: [isolated(joining.name), " joins ", isolated(kept.name)] };
  }
}

let groups = new Groups([]);
