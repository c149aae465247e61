// The rows and panels of the posts: selection, loading of further pages, and the saved position.
import { restoreDrafts } from "./drafts.js";
import { getDocument } from "./requests.js";

const SAVED_KEY_COUNT = 100;
const endMessage = document.getElementById("end");
const narrowLayout = matchMedia("(max-width: 860px)");
let loadedPageCount = 1;
let pageRequest = null;

/** Null when the list is empty, or after its last post was decided. */
export let selectedKey = null;

export const getRow = (key, root = document) => root.getElementById(`row-${key}`);
export const getPanel = (key, root = document) => root.getElementById(`panel-${key}`);
const getNextLink = (root = document) => root.querySelector("a[rel=next]");

function listKeys(root = document) {
  return [...root.querySelectorAll(".row")].map((row) => row.dataset.key);
}

export function selectPost(key, shouldScroll = true) {
  const keys = listKeys();
  if (!keys.length) return;
  document.querySelector(".row[aria-current]")?.removeAttribute("aria-current");
  for (const panel of document.querySelectorAll(".panel:not([hidden])")) {
    panel.hidden = panel !== getPanel(key);
  }
  selectedKey = key;
  endMessage.hidden = Boolean(key || getNextLink());
  if (!key) return;
  getRow(key).setAttribute("aria-current", "true");
  getPanel(key).hidden = false;
  const followingKeys = keys.slice(keys.indexOf(key)).slice(0, SAVED_KEY_COUNT);
  history.replaceState({ followingKeys, loadedPageCount }, "");
  if (!shouldScroll) return;
  getPanel(key).scrollIntoView({ block: "start" });
  if (!narrowLayout.matches) getRow(key).scrollIntoView({ block: "nearest" });
}

/** Select the post after `key`, loading the next page if necessary. */
export async function selectPostAfter(key, allowsEnd) {
  const findNextKey = () => listKeys()[listKeys().indexOf(key) + 1];
  if (!findNextKey() && allowsEnd) selectPost(null);
  const initialKey = selectedKey;
  while (!findNextKey() && getNextLink()) await loadNextPage();
  if (selectedKey === initialKey) selectPost(findNextKey() ?? initialKey);
}

export async function moveSelection(step) {
  const keys = listKeys();
  if (step > 0) return selectPostAfter(selectedKey ?? keys.at(-1), false);
  selectPost(selectedKey ? keys[Math.max(keys.indexOf(selectedKey) - 1, 0)] : keys.at(-1));
}

export function loadNextPage() {
  pageRequest ??= appendNextPage().finally(() => (pageRequest = null));
  return pageRequest;
}

async function appendNextPage() {
  const link = getNextLink();
  const page = await getDocument(link.href);
  for (const key of listKeys(page).filter((each) => !getRow(each))) {
    link.before(getRow(key, page));
    endMessage.before(preparePanel(getPanel(key, page)));
  }
  link.replaceWith(getNextLink(page) ?? "");
  loadedPageCount += 1;
}

function preparePanel(panel) {
  panel.hidden = true;
  restoreDrafts(panel);
  return panel;
}

/** Reload a post and its listed copies. A post that is not listed is inserted at the selection. */
export async function refreshPost(key) {
  const page = await getDocument(`/posts/${key}`);
  const focusedComment = document.activeElement.closest("[name=comment]");
  if (!getRow(key)) {
    const list = document.querySelector(".rows");
    list.querySelector(".empty")?.remove();
    list.insertBefore(getRow(key, page), getRow(selectedKey) ?? getNextLink());
    endMessage.before(preparePanel(getPanel(key, page)));
  }
  for (const each of listKeys(page).filter((each) => getRow(each))) {
    const [row, panel] = [getRow(each, page), preparePanel(getPanel(each, page))];
    row.classList.add("refreshed");
    getRow(each).replaceWith(row);
    getPanel(each).replaceWith(panel);
  }
  selectPost(selectedKey, false);
  if (focusedComment) getPanel(focusedComment.dataset.draft).querySelector("textarea").focus();
}

/** After a reload or Back, select the same post or, if it has left the list, its successor. */
export async function restorePosition() {
  const { followingKeys = [], loadedPageCount: savedPageCount = 0 } = history.state ?? {};
  // New posts can move the saved one to the following page.
  const maxPageCount = savedPageCount && savedPageCount + 1;
  try {
    while (!getRow(followingKeys[0]) && getNextLink() && loadedPageCount < maxPageCount) {
      await loadNextPage();
    }
  } finally {
    const key = followingKeys.find((each) => getRow(each)) ?? listKeys()[0];
    selectPost(key, key !== listKeys()[0]);
  }
}
