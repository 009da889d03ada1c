"use strict";
// A small chart for each rising topic, and then for each group: its share of every period's documents.

function periodOf(row) {
  const { starts } = data.periods; // the last is where the last period ends
  const day = data.days[row];
  return day === null || day >= starts.at(-1) ? -1 : starts.findLastIndex((start) => start <= day);
}

class Timeline {
  constructor(charts) {
    this.charts = charts;
    this.periods = allRows.map(periodOf);
  }

  // `rows` have passed every filter but those on groups, so a share is a share of them.
  show(rows) {
    const totals = this.countByPeriod(rows);
    const used = totals.flatMap((count, period) => (count ? [period] : []));
    this.shown = totals.map((_, period) => period).slice(used[0] ?? 0, (used.at(-1) ?? -1) + 1);
    this.totals = totals;

    const rising = [...risingByName.values()].map((entry) => this.risingChart(entry, rows.filter((row) => entry.rows.has(row))));
    const parent = groups.group.get(view.group.length === 1 ? view.group[0] : groups.sub.get(view.sub[0])?.group);
    const subgroups = parent?.subgroups.length > 1 ? parent.subgroups : [];
    const members = { group: Map.groupBy(rows, (row) => groups.of(row).id), sub: Map.groupBy(rows, (row) => data.sub[row]) };
    const chartOf = (level) => (group) => this.groupChart(level, group, members[level].get(group.id) ?? []);
    const present = groups.largestFirst.filter(({ id }) => members.group.has(id));
    const others = parent ? [chartOf("group")(parent), ...subgroups.map(chartOf("sub"))] : present.map(chartOf("group"));
    this.charts.replaceChildren(...rising, ...others);

    const order = rising.length ? "rising topics first" : "nothing is rising more than chance explains";
    byId("timeline-heading").textContent = `Share of each ${data.periods.unit}: ${order}`;
  }

  countByPeriod(rows) {
    const counts = data.periods.starts.slice(1).map(() => 0);
    for (const row of rows) if (this.periods[row] >= 0) counts[this.periods[row]] += 1;
    return counts;
  }

  risingChart({ name, recent, expected, since, oneAuthor }, rows) {
    const chosen = view.rising === name;
    const choose = () => change({ rising: chosen ? "" : name, group: [], sub: [] });
    const note = element("span", "note", `▲ ${number(recent)} since ${since}, ${expected < 1 ? "<1" : number(Math.round(expected))} expected`);
    const caveat = oneAuthor ? element("span", "note", `One author filed ${number(oneAuthor)} of them`) : "";
    const title = groups.newNames.get(name) ?? name;
    const node = button("chart rising", `rising ${name}`, choose, isolated(title, "name"), note, caveat, ...this.bars(rows));
    node.style.setProperty("--colour", oneAuthor ? "var(--soft)" : "var(--no)");
    node.setAttribute("aria-pressed", chosen);
    return Object.assign(node, { title });
  }

  groupChart(level, { id, name, group = id }, rows) {
    const note = element("span", "note", counted(rows.length, "document"));
    const node = button("chart", `chart ${level} ${id}`, (event) => chooseGroup(level, id, event), isolated(name, "name"), note, ...this.bars(rows));
    node.setAttribute("aria-pressed", view[level].includes(id));
    return Object.assign(coloured(node, group), { title: name });
  }

  bars(rows) {
    if (!this.shown.length) return [];
    const counts = this.countByPeriod(rows);
    const shareOf = (period) => counts[period] / (this.totals[period] || 1);
    const peak = Math.max(...this.shown.map(shareOf));
    const startOf = (period) => isoDate(data.periods.starts[period]);
    const bars = this.shown.map((period) => {
      const bar = element("span", "");
      bar.title = `From ${startOf(period)}: ${number(counts[period])} of ${number(this.totals[period])}, ${percent(shareOf(period))}`;
      bar.style.setProperty("--share", `${(100 * shareOf(period)) / (peak || 1)}%`);
      return bar;
    });
    const dateLength = { day: 10, week: 10, year: 4 }[data.periods.unit] ?? 7;
    const [first, last] = [this.shown[0], this.shown.at(-1)].map((period) => startOf(period).slice(0, dateLength));
    const axis = [first, `peak ${percent(peak)}`, last].map((text) => element("span", "", text));
    return [element("span", "bars", ...bars), element("span", "axis", ...axis)];
  }
}
