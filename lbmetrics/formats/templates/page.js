"use strict";
// The filters live in the address, after the "#", so that links can set them and Back restores them.
// Users' text only ever becomes text nodes.
(async () => {
  const AT_ONCE = 100;
  const [section, form, count, list, more] = ["rows", "filters", "count", "list", "more"].map((id) =>
    document.getElementById(id),
  );
  const bytes = Uint8Array.from(atob(section.dataset.cards), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { runs, pair, cards } = await new Response(unpacked).json();

  const element = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };
  const mean = (rows) => rows.reduce((total, row) => total + row.points, 0) / rows.length;
  const labelNames = [...new Set(cards.flatMap((card) => Object.keys(card.labels)))];
  const inOrder = new Intl.Collator("en", { numeric: true }).compare;

  function addSelect(name, values, blank) {
    const options = [...(blank ? [new Option(blank, "")] : []), ...values.map((value) => new Option(value, value))];
    form.append(element("label", {}, name, element("select", { name, id: name }, ...options)));
  }
  if (runs.length > 1) {
    addSelect("run", runs);
    addSelect("against", runs, "No other run");
  }
  for (const name of labelNames) {
    addSelect(name, [...new Set(cards.flatMap((card) => card.labels[name] ?? []))].sort(inOrder), "All");
  }
  form.append(element("label", {}, "text", element("input", { name: "text", id: "text", type: "search" })));

  // An entry is one row or, when two runs are set against each other, all their rows for one changed question.
  function entriesOf(run, against) {
    if (!against || against === run) {
      return cards.filter((card) => card.run === run).map((card) => [[card]]).sort((a, b) => mean(a[0]) - mean(b[0]));
    }
    const questions = new Map();
    for (const card of cards.filter((card) => card.run === run || card.run === against)) {
      if (!questions.has(card.question)) questions.set(card.question, [[], []]);
      questions.get(card.question)[card.run === run ? 0 : 1].push(card);
    }
    const change = ([ours, theirs]) => Math.abs(mean(ours) - mean(theirs));
    return [...questions.values()].filter((sides) => change(sides) > 1e-9).sort((a, b) => change(b) - change(a));
  }

  function cardNode(card) {
    const fields = card.fields.flatMap(([name, text]) => [
      element("dt", {}, name),
      element("dd", /\p{Script=Han}/u.test(text) ? { lang: "zh-Hans" } : {}, text), // for Chinese glyph forms
    ]);
    const repeat = card.labels.repeat ? `, repeat ${card.labels.repeat}` : "";
    return element("div", {}, element("h3", {}, `${card.run}${repeat}: ${card.points.toFixed(1)}`), element("dl", {}, ...fields));
  }

  function entryNode(sides) {
    const [[first]] = sides;
    const scores = sides.map((rows) => mean(rows).toFixed(1) + (rows.length > 1 ? ` (mean of ${rows.length})` : ""));
    const worse = sides.reduce((a, b) => (mean(b) < mean(a) ? b : a));
    const causes = new Set(worse.flatMap((card) => card.labels.cause ?? []));
    const badges = [...(first.labels.length ?? []), ...(first.labels.language ?? []), ...causes];
    const heading = element("summary", {}, element("b", {}, scores.join(" against ")), ` ${first.title}`);
    heading.append(...badges.map((text) => element("span", { className: "badge" }, text)));
    const columns = sides.map((rows) => element("div", {}, ...rows.map(cardNode)));
    return element("details", { className: "row" }, heading, element("div", { className: "sides" }, ...columns));
  }

  let entries = [];
  function showMore() {
    list.append(...entries.slice(list.childElementCount, list.childElementCount + AT_ONCE).map(entryNode));
    more.hidden = list.childElementCount === entries.length;
  }

  function show() {
    const wanted = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    if (!wanted.run) [wanted.run = runs[0], wanted.against] = pair;
    for (const control of form.elements) control.value = wanted[control.name] ?? "";
    const text = (wanted.text ?? "").toLowerCase();
    const matches = (card) =>
      labelNames.every((name) => !wanted[name] || card.labels[name]?.includes(wanted[name])) &&
      (!text || card.fields.some(([, value]) => value.toLowerCase().includes(text)));
    const all = entriesOf(wanted.run, wanted.against);
    entries = all.filter((sides) => sides.flat().some(matches));
    const unit = wanted.against && wanted.against !== wanted.run ? "changed questions" : "rows";
    count.textContent = `${entries.length.toLocaleString("en")} of ${all.length.toLocaleString("en")} ${unit}.`;
    list.replaceChildren();
    showMore();
  }

  // Tabs and line breaks are what a spreadsheet reads. The quote keeps a run's name from being taken as a formula.
  async function copy(button) {
    const table = button.parentElement.querySelector("table");
    const plain = (text) => text.replace(/\s+/g, " ").trim().replace(/^(?=[=@"]|[+-](?![\d.†]+$))/, "'");
    const lines = [...table.tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent));
    const headers = [...table.tBodies[0].rows[0].cells].map((cell) => cell.dataset.label);
    try {
      await navigator.clipboard.writeText([headers, ...lines].map((cells) => cells.map(plain).join("\t")).join("\n"));
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(table);
      button.textContent = "Selected: now press Ctrl+C";
    }
  }
  for (const button of document.querySelectorAll(".copy")) button.addEventListener("click", () => copy(button));

  function goToRows() {
    show();
    section.scrollIntoView();
  }
  form.addEventListener("input", () => {
    history.replaceState(null, "", `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
    show();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", showMore);
  addEventListener("hashchange", () => (location.hash ? goToRows() : show()));
  // A second click on one link changes no address, and so fires no "hashchange".
  addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && goToRows());
  show();
})();
