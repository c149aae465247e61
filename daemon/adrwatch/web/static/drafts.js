// Keeps the text of each `data-draft` field in local storage until it is saved.
const getStorageKey = (field) => `draft:${field.dataset.draft}`;

export function restoreDrafts(root) {
  for (const field of root.querySelectorAll("[data-draft]")) {
    field.value = localStorage.getItem(getStorageKey(field)) ?? "";
  }
}

/** Remove `savedText` from the draft, and keep what was typed while it was being saved. */
export function discardDraft(field, savedText) {
  if (field.value.startsWith(savedText)) field.value = field.value.slice(savedText.length);
  storeDraft(field);
}

function storeDraft(field) {
  if (field.value) localStorage.setItem(getStorageKey(field), field.value);
  else localStorage.removeItem(getStorageKey(field));
}

document.addEventListener("input", ({ target }) => target.dataset.draft && storeDraft(target));
restoreDrafts(document);
