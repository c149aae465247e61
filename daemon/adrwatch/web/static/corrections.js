// Reads the changed fields of a post's panel as the fields of a decision request.
function isChanged(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return !field.selectedOptions[0].defaultSelected;
  return field.value.trim() !== field.defaultValue.trim();
}

function readValue(field) {
  if (field.type === "checkbox") return field.checked;
  if (!field.value.trim()) return null;
  return field.type === "number" ? field.valueAsNumber : field.value.trim();
}

function readChanges(root, includesUnchanged = false) {
  const fields = [...(root?.querySelectorAll("input, select") ?? [])].filter(
    (field) => isChanged(field) || (includesUnchanged && field.value),
  );
  return Object.fromEntries(fields.map((field) => [field.name, readValue(field)]));
}

export function readCorrections(panel) {
  const stored = [...panel.querySelectorAll(".finding.stored")].map((row) => {
    const { cleared, ...changes } = readChanges(row);
    return cleared ? { term: null } : changes;
  });
  const added = [...panel.querySelectorAll(".finding.added")]
    .map((row) => ({ drug: readValue(row.querySelector("[name=drug]")), ...readChanges(row) }))
    .filter(({ term }) => term);
  const reactions = [...stored, ...added];
  const isReviewed = panel.querySelector("[name=details_reviewed]")?.checked;
  const details = readChanges(panel.querySelector(".case-details > div"), isReviewed);
  const serious = panel.querySelector("[name=post_serious]");
  return {
    ...(reactions.some((changes) => Object.keys(changes).length) && { reactions }),
    ...(Object.keys(details).length && { details }),
    ...(serious && isChanged(serious) && { serious: serious.checked }),
  };
}

// Typing in the last row for a new reaction appends another.
document.addEventListener("input", ({ target }) => {
  const row = target.closest(".finding.added");
  if (target.name !== "term" || !row || row.nextElementSibling.matches(".added")) return;
  const emptyRow = row.cloneNode(true);
  emptyRow.querySelector("[name=term]").value = "";
  emptyRow.querySelector("[name=serious]").checked = false;
  row.after(emptyRow);
});
