// Decisions, undo and keyboard shortcuts. Every change goes through the JSON API.
import { readCorrections } from "./corrections.js";
import { discardDraft } from "./drafts.js";
import * as list from "./post_list.js";
import { getJson, postJson } from "./requests.js";

const DOUBLE_CLICK_MILLISECONDS = 350;
const MAX_UNDO_COUNT = 200;
const statusOutput = document.getElementById("status");
const undoStack = JSON.parse(sessionStorage.getItem("undo") ?? "[]"); // of {key, revision}
const pendingKeys = new Set();
let taskQueue = Promise.resolve(); // requests are sent one at a time, in order
let lastClickTime = -Infinity;
let countRequestId = 0;

const getComment = (key) => list.getPanel(key)?.querySelector("[name=comment]");

/** `action` is a status, `save` or `undo`. */
function submitDecision(action) {
  const key = list.selectedKey;
  if (!key || pendingKeys.has(key)) return;
  const panel = list.getPanel(key);
  const keepsCorrections = action === "save" || action === "confirmed";
  if (keepsCorrections && !panel.querySelector("form").reportValidity()) return;
  const corrections = keepsCorrections ? readCorrections(panel) : {};
  const hasCorrections = Object.keys(corrections).length > 0;
  const body = { ...corrections, comment: getComment(key).value, revision: panel.dataset.revision };
  if (body.reactions) body.status = "recoded";
  else if (action !== "save" && action !== "undo") body.status = action;
  if (action === "save" && !hasCorrections && !body.comment.trim()) {
    statusOutput.value = "There is no comment or correction to save.";
    return;
  }
  document.activeElement.blur();
  const shouldAdvance = body.status && body.status !== "open" && document.querySelector(".tabs");
  const advanceSelection = () => list.selectPostAfter(key, true).catch(showLoadFailure);
  // The server can reject a correction, so its post stays selected until it is saved.
  if (shouldAdvance && !hasCorrections) advanceSelection();
  pendingKeys.add(key);
  statusOutput.value = "Saving…";
  enqueueTask(async () => {
    const onSaved = () => {
      if (shouldAdvance && hasCorrections && list.selectedKey === key) advanceSelection();
    };
    await saveChange(key, action === "undo" ? "undo" : "decisions", body, onSaved);
    pendingKeys.delete(key);
  });
}

function undoLatestDecision() {
  enqueueTask(async () => {
    if (!undoStack.length) return (statusOutput.value = "There is nothing to undo.");
    const { key, revision } = undoStack.at(-1);
    const isListed = Boolean(list.getRow(key));
    if (isListed) list.selectPost(key);
    pendingKeys.add(key);
    await saveChange(key, "undo", { revision });
    pendingKeys.delete(key);
    if (!isListed && list.getRow(key)) list.selectPost(key);
  });
}

function enqueueTask(task) {
  taskQueue = taskQueue.then(task).catch(reportError);
}

async function saveChange(key, route, body, onSaved) {
  const isUndo = route === "undo";
  let post;
  try {
    post = await postJson(`/api/v1/findings/${key}/${route}`, body);
  } catch (error) {
    if (isUndo && [404, 409, 422].includes(error.status)) removeUndoEntry(key);
    if (error.status === 409) await list.refreshPost(key).catch(showLoadFailure);
    statusOutput.value = "Not saved.";
    return showFailure(key, `Not saved. ${error.message}`);
  }
  const isComment = post.decisions.at(-1).action === "comment";
  if (!isComment) updateUndoStack(key, body.revision, post.revision, isUndo);
  if (body.comment) discardDraft(getComment(key), body.comment);
  document.getElementById(`failure-${key}`)?.remove();
  onSaved?.();
  await list.refreshPost(key).catch(showLoadFailure);
  statusOutput.value = isUndo ? "Undone." : body.status ? `Saved as ${body.status}.` : "Saved.";
  refreshCounts();
}

/** An entry keeps its old revision if another reviewer has intervened, so its undo is refused. */
function updateUndoStack(key, oldRevision, revision, isUndo) {
  for (const entry of undoStack) {
    if (entry.key === key && entry.revision === oldRevision) entry.revision = revision;
  }
  if (isUndo) return removeUndoEntry(key);
  undoStack.push({ key, revision });
  storeUndoStack();
}

function removeUndoEntry(key) {
  const index = undoStack.findLastIndex((entry) => entry.key === key);
  if (index >= 0) undoStack.splice(index, 1);
  storeUndoStack();
}

function storeUndoStack() {
  sessionStorage.setItem("undo", JSON.stringify(undoStack.slice(-MAX_UNDO_COUNT)));
}

/** The message stays until it is dismissed or the post `key` is saved. */
function showFailure(key, message) {
  const banner = document.createElement("p");
  Object.assign(banner, { id: `failure-${key}`, className: "error", role: "alert" });
  const appendButton = (textContent, onclick) =>
    banner.append(Object.assign(document.createElement("button"), { textContent, onclick }));
  banner.append(message);
  if (list.getRow(key)) {
    banner.append(` Post: ${list.getRow(key).querySelector("h2").textContent.trim()}`);
    appendButton("Show the post", () => list.selectPost(key));
  }
  appendButton("Dismiss", () => banner.remove());
  document.getElementById(banner.id)?.remove();
  document.getElementById("failures").append(banner);
}

function showLoadFailure(error) {
  showFailure("load", `The list could not be updated. ${error.message}`);
}

async function refreshCounts() {
  const total = document.getElementById("total");
  const requestId = ++countRequestId;
  const counts = total && (await getJson(`/queue/counts${location.search}`).catch(() => null));
  if (!counts || requestId !== countRequestId) return;
  for (const badge of document.querySelectorAll(".tabs [data-status]")) {
    const { rows, copies, is_lower_bound: isLowerBound } = counts[badge.dataset.status];
    const formatCount = (count) => count.toLocaleString("en") + (isLowerBound ? "+" : "");
    badge.textContent = formatCount(rows);
    if (!badge.closest("[aria-current]")) continue;
    total.textContent = `${formatCount(rows)} ${rows === 1 ? "post" : "posts"}`;
    const copyNoun = copies === 1 ? "copy" : "copies";
    if (copies) total.append(`, and ${formatCount(copies)} folded ${copyNoun}`);
  }
}

const findInPanel = (selector) => list.getPanel(list.selectedKey)?.querySelector(selector);
const STEPS_BY_KEY = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
const COMMANDS_BY_KEY = {
  c: () => submitDecision("confirmed"),
  r: () => submitDecision("rejected"),
  e: () => findInPanel("[name=term]")?.select(),
  m: () => findInPanel("[name=comment]")?.focus(),
  u: undoLatestDecision,
  d: () => (findInPanel(".pair-link") ?? findInPanel("a[href^='/drugs/']"))?.click(),
  "/": () => document.querySelector(".bar [name=q]")?.select(),
};

list.restorePosition().catch(showLoadFailure);
refreshCounts();

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (key === "Escape") return target.blur();
  if (key === "Enter" && hasModifier && target.closest(".decision")) submitDecision("save");
  else if (hasModifier || target.matches("input:not([type=checkbox]), textarea, select")) return;
  else if (key in STEPS_BY_KEY) list.moveSelection(STEPS_BY_KEY[key]).catch(showLoadFailure);
  else if (key in COMMANDS_BY_KEY && !event.repeat) COMMANDS_BY_KEY[key]();
  else return;
  event.preventDefault();
});
document.querySelector(".pane").addEventListener("click", (event) => {
  // The second click of a double click would hit the next post's button. Keys have `detail` 0.
  if (!event.detail || !event.target.closest(".actions button")) return;
  const isRepeat = event.detail > 1 || event.timeStamp - lastClickTime < DOUBLE_CLICK_MILLISECONDS;
  if (isRepeat) event.preventDefault();
  else lastClickTime = event.timeStamp;
});
document.querySelector(".pane").addEventListener("submit", (event) => {
  event.preventDefault();
  submitDecision(event.submitter.value);
});
document.querySelector(".rows").addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (row) list.selectPost(row.dataset.key);
  if (!event.target.matches("a[rel=next]")) return;
  event.preventDefault();
  list.loadNextPage().catch(showLoadFailure);
});
addEventListener("beforeunload", (event) => pendingKeys.size && event.preventDefault());
