// The list of rows, and its filters. They live in the address, after the "#", so that links can set them and Back
// restores them.
(async () => {
  const AT_ONCE = 100;
  const NO_TEXT = "This row's text did not fit into the page. A page of fewer runs or columns has room for more.";
  const ids = ["rows", "filters", "pair", "count", "clear", "list", "more"];
  const [section, form, pairBox, count, clear, list, more] = ids.map((id) => document.getElementById(id));
  const bytes = Uint8Array.from(atob(section.dataset.cards), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { runs, pair, pairs, cards } = await new Response(unpacked).json();

  const mean = (rows) => rows.reduce((total, row) => total + row.points, 0) / rows.length;
  const change = ([ours, theirs]) => mean(ours) - mean(theirs);
  const labelNames = [...new Set(cards.flatMap((card) => Object.keys(card.labels)))];
  const hasRepeats = cards.some((card) => Number(card.labels.repeat?.[0]) > 1);
  const repeatOf = (card) => (hasRepeats && card.labels.repeat ? [`repeat ${card.labels.repeat}`] : []);

  function addSelect(name, choices) {
    const options = choices.map(([value, text]) => new Option(text, value));
    form.append(element("label", {}, name, element("select", { name, id: name }, ...options)));
  }
  if (runs.length > 1) {
    addSelect("run", runs);
    addSelect("against", [["", "No other run"], ...runs]);
    addSelect("change", [["", "Worse or better"], ["worse", "Worse"], ["better", "Better"]]);
  }
  for (const name of labelNames) {
    const values = [...new Set(cards.flatMap((card) => card.labels[name] ?? []))].sort(inOrder);
    addSelect(name, [["", "All"], ...values.map((value) => [value, value])]);
  }
  const search = element("input", { name: "text", id: "text", type: "search" });
  form.append(element("label", {}, "reply holds", search));

  // An entry is one row or, when two runs are set against each other, all their rows for one changed question.
  function entriesOf(run, against) {
    if (!against) {
      return cards.filter((card) => card.run === run).map((card) => [[card]]).sort((a, b) => mean(a[0]) - mean(b[0]));
    }
    const questions = new Map();
    for (const card of cards.filter((card) => card.run === run || card.run === against)) {
      if (!questions.has(card.question)) questions.set(card.question, [[], []]);
      questions.get(card.question)[card.run === run ? 0 : 1].push(card);
    }
    const size = (sides) => Math.abs(change(sides));
    return [...questions.values()].filter((sides) => size(sides) > 1e-9).sort((a, b) => size(b) - size(a));
  }

  function cardNode(card) {
    const fields = Object.entries(card.fields ?? { text: NO_TEXT }).flatMap(([name, text]) => [
      element("dt", {}, name),
      element("dd", /\p{Script=Han}/u.test(text) ? { lang: "zh-Hans" } : {}, text), // for Chinese glyph forms
    ]);
    const heading = element("h3", {}, `${[card.run, ...repeatOf(card)].join(", ")}: ${card.points.toFixed(1)}`);
    return element("div", {}, heading, element("dl", {}, ...fields));
  }

  function entryNode(sides) {
    const [[first]] = sides;
    const scores = sides.map((rows) => mean(rows).toFixed(1) + (rows.length > 1 ? ` (mean of ${rows.length})` : ""));
    const worse = sides.reduce((a, b) => (mean(b) < mean(a) ? b : a));
    const causes = new Set(worse.flatMap((card) => card.labels.cause ?? []));
    const repeat = sides.length === 1 ? repeatOf(first) : [];
    const badges = [...repeat, ...(first.labels.length ?? []), ...(first.labels.language ?? []), ...causes];
    const heading = element("summary", {}, element("b", {}, scores.join(" against ")), ` ${first.title}`);
    heading.append(...badges.map((text) => element("span", { className: "badge" }, text)));
    const columns = sides.map((rows) => element("div", {}, ...rows.map(cardNode)));
    return element("details", { className: "row" }, heading, element("div", { className: "sides" }, ...columns));
  }

  function pairTable({ headers, rows, links }) {
    const kindOf = (column) => (column ? "number" : "");
    const cellNode = (text, column, link) => {
      const cell = element("td", { className: kindOf(column) }, column ? text : element("a", { href: link }, text));
      cell.dataset.label = headers[column];
      return cell;
    };
    const head = headers.map((text, column) => element("th", { scope: "col", className: kindOf(column) }, text));
    const body = rows.map((row, n) => element("tr", {}, ...row.map((text, column) => cellNode(text, column, links[n]))));
    const parts = [element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)];
    const table = element("table", { className: "figures stacks" }, ...parts);
    makeSortable(table);
    return element("div", { className: "scroll" }, table);
  }

  // The table keeps its order while the two runs stay the same.
  let shownPair;
  function showPair(run, against, isOpen) {
    const names = JSON.stringify([run, against]);
    if (names !== shownPair) pairBox.replaceChildren(...pairNodes(run, against));
    shownPair = names;
    pairBox.querySelector("details")?.toggleAttribute("open", isOpen);
  }

  function pairNodes(run, against) {
    if (!against) return [];
    const names = element("p", {}, "A is ", element("b", {}, run), ", and B is ", element("b", {}, against), ".");
    const grid = pairs.find(([a, b]) => a === run && b === against)?.[2];
    if (!grid) return [names, element("p", {}, "This page has no test of these two. Run lbmetrics compare on them.")];
    const [, , , difference, interval, p] = grid.rows[0];
    const test = runs.length > 2 ? `uncorrected p ${p}, for these two runs alone` : `p ${p}`;
    const overall = `Overall, A - B is ${difference} (${interval ? `95% interval ${interval}, ` : ""}${test}).`;
    const key =
      "These figures are on the questions that both runs have. The other rows' p has Holm's correction over those rows. " +
      (runs.length > 2 ? "Elsewhere on this page, p is corrected for the number of runs too, and can be larger. " : "") +
      "W/T/L counts the questions on which A wins, ties and loses.";
    const parts = [element("summary", {}, overall), pairTable(grid), element("p", { className: "hint" }, key)];
    return [names, element("details", {}, ...parts)];
  }

  let entries = [];
  function showMore() {
    list.append(...entries.slice(list.childElementCount, list.childElementCount + AT_ONCE).map(entryNode));
    more.hidden = list.childElementCount === entries.length;
  }

  // An address may ask for what this page lacks, as when it was made for an earlier run.
  function lackingSentences(wanted) {
    const isLacking = ([name, value]) => {
      const control = form.elements.namedItem(name);
      return value && !(control ? control === search || control.value === value : name === "run" && value === runs[0][0]);
    };
    return Object.entries(wanted).filter(isLacking).map(([name, value]) => ` No row has the ${name} “${value}”.`);
  }

  function show() {
    const wanted = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    if (!wanted.run && !wanted.against) [wanted.run, wanted.against] = pair;
    wanted.run ||= runs[0][0];
    const against = wanted.against === wanted.run ? "" : wanted.against;
    for (const control of form.elements) control.value = wanted[control.name] ?? "";
    if (runs.length > 1) form.elements.change.disabled = !against;
    const text = (wanted.text ?? "").toLowerCase();
    const lacking = lackingSentences(wanted);
    const labels = labelNames.filter((name) => wanted[name]);
    const matches = (card) =>
      labels.every((name) => card.labels[name]?.includes(wanted[name])) &&
      (!text || card.fields?.reply?.replace(/ \[\.\.\. [\d,]+ characters \.\.\.\] /, "\n").toLowerCase().includes(text));
    const sign = against ? { worse: -1, better: 1 }[wanted.change] : undefined;
    const all = entriesOf(wanted.run, against);
    const isChosen = (sides) => (!sign || Math.sign(change(sides)) === sign) && sides.flat().some(matches);
    entries = lacking.length ? [] : all.filter(isChosen);
    const unit = against ? "changed questions" : "rows";
    count.textContent = `${entries.length.toLocaleString("en")} of ${all.length.toLocaleString("en")} ${unit}.`;
    count.append(...lacking);
    const chosenRuns = ["run", "against"].map((name) => [name, form.elements.namedItem(name)?.value]);
    clear.hash = String(new URLSearchParams(chosenRuns.filter(([, value]) => value))) || "all";
    showPair(wanted.run, against, !labels.length && !text); // with a filter, the rows are what was asked for
    list.replaceChildren();
    showMore();
  }

  // With the focus on the section, Tab leads to its first filter.
  function goToRows() {
    show();
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }

  // Each change is a step for Back, except that the keystrokes of one search share theirs.
  function applyFilters(isSearch) {
    const address = `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
    history[isSearch && history.state?.isSearch ? "replaceState" : "pushState"]({ isSearch }, "", address);
    show();
  }
  search.addEventListener("input", () => applyFilters(true));
  form.addEventListener("change", ({ target }) => {
    if (target === search) history.replaceState(null, ""); // this search is over
    else applyFilters(false);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    const shown = list.childElementCount;
    showMore();
    list.children[shown].querySelector("summary").focus();
  });
  addEventListener("hashchange", () => (location.hash ? goToRows() : show()));
  // A second click on one link changes no address, and so fires no "hashchange".
  addEventListener("click", ({ target }) => target.hash && target.hash === location.hash && goToRows());
  if (location.hash) goToRows();
  else show();
})();
