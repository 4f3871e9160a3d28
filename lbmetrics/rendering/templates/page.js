"use strict";
{
  const [task, status, text, count] = ["task", "status", "text", "count"].map((id) => document.getElementById(id));
  const rows = [...document.querySelectorAll(".row")].map((node) => ({ node, words: node.textContent.toLowerCase() }));

  document.getElementById("filters").addEventListener("input", () => {
    for (const { node, words } of rows) {
      node.hidden =
        (task.value !== "" && node.dataset.task !== task.value) ||
        (status.value !== "" && !node.dataset.status.split(" ").includes(status.value)) ||
        !words.includes(text.value.toLowerCase());
    }
    count.textContent = `${rows.filter(({ node }) => !node.hidden).length} shown`;
  });
}
