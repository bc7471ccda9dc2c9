// Conveniences only: every page and action works without this file.
"use strict";

const main = () => document.getElementById("main");
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

// A page that has lost its server says so, and does not go on looking fine.
async function ask(url) {
  const response = await fetch(url).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response?.ok);
  return response?.ok ? response : null;
}

async function refresh() {
  const response = await ask(location.href);
  if (!response) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = fresh.title;
  for (const id of ["bar", "main"]) document.getElementById(id).replaceWith(fresh.getElementById(id));
  arrows();
}

function inUse() {
  const typed = [...main().querySelectorAll("input:not([type=hidden]), textarea")].some((one) => one.value !== one.defaultValue);
  const pointedAt = main().querySelector("details[open], .actions:hover");
  return typed || pointedAt || document.activeElement !== document.body || !getSelection().isCollapsed;
}

async function keepFresh() {
  let since = Date.now();
  while (await pause(1).then(() => main().dataset.refresh)) {
    const age = (Date.now() - since) / 1000;
    const patience = inUse() ? 300 : Math.max(main().dataset.refresh, main().querySelector("[role=status]") ? 20 : 0);
    if (document.hidden || age < patience) continue;
    await refresh();
    since = Date.now();
  }
}

async function tail(log) {
  const lines = document.getElementById("lines");
  const url = new URL(log.dataset.tail, location.href);
  let after = log.dataset.after; // empty while an earlier page of the log is being read
  for (;;) {
    await pause(1);
    if (document.hidden) continue;
    url.searchParams.set("after", after || "999999.0");
    const news = await (await ask(url))?.json();
    if (!news) continue;
    if (news.phase !== log.dataset.phase) return location.reload();
    document.getElementById("full").hidden = !news.full;
    if (!after) continue;
    after = news.after;
    if (news.html.trim()) lines.querySelector(".empty")?.remove();
    lines.insertAdjacentHTML("beforeend", news.html); // escaped by the server, as the rest of the page is
    const earlier = document.getElementById("earlier");
    while (lines.childElementCount > 5000) {
      earlier.hidden = false;
      earlier.nextElementSibling.remove();
    }
  }
}

// A grid is one stop for Tab, and the arrow keys move between its nights.
function arrows() {
  const grid = document.querySelector("[data-arrows]");
  const strips = [...(grid?.querySelectorAll(".strip:has(a)") ?? [])];
  const cells = (strip) => [...strip.querySelectorAll("a")].filter((cell) => cell.offsetWidth);
  let current = strips.length && cells(strips[0]).at(-1);
  if (!current) return;
  current.tabIndex = 0;
  grid.addEventListener("keydown", (event) => {
    const from = event.target;
    const row = strips.indexOf(from.parentElement);
    const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
    if (row < 0 || down === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const near = strips[row + down] ? cells(strips[row + down]) : [];
    const distance = (cell) => Math.abs(cell.offsetLeft - from.offsetLeft);
    const to = right ? near[near.indexOf(from) + right] : near.sort((a, b) => distance(a) - distance(b))[0];
    if (!to) return;
    current.tabIndex = -1;
    (current = to).tabIndex = 0;
    to.focus();
  });
}

// A verdict changes its own card only, so the place on the page and the other cards' notes are kept.
async function judge(event) {
  event.preventDefault();
  const form = event.target;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const sent = fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } });
  const response = await sent.catch(() => null);
  if (response?.redirected) return say(form, await response.text());
  if (!response?.ok) return say(form, "");
  const answer = await response.json();
  const id = form.id;
  form.outerHTML = answer.html; // escaped by the server
  document.getElementById(id).querySelector(".primary")?.focus({ preventScroll: true });
  for (const count of document.querySelectorAll("[data-count]")) count.textContent = answer.counts[count.dataset.count];
}

// A verdict that was refused or did not arrive: the card says so, and can be sent again.
function say(form, page) {
  const refusal = new DOMParser().parseFromString(page, "text/html").querySelector("[role=status]");
  const outcome = form.querySelector(".outcome");
  outcome.textContent = refusal?.textContent ?? "Not kept: the server did not take it. Try again, or reload the page.";
  outcome.classList.add("alarm");
  delete form.dataset.sent;
}

// The second half of a double click does nothing, though another page or card may lie under it by then.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button, a.button")) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  // Nor may a second press, while the first is on its way, queue another run.
  const again = event.timeStamp - form.dataset.sent < 5000;
  if (again || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  form.dataset.sent = event.timeStamp;
  if ("inPlace" in form.dataset) judge(event);
});

arrows();
if (main()?.dataset.refresh) keepFresh();
if (document.querySelector("[data-tail]")) tail(document.querySelector("[data-tail]"));
