// The frame around the views, and the keys. The address after # says which view is shown.

const main = document.querySelector("main");
const tabs = [
  data.runs.length > 0 && { id: "overview", title: "Overview", view: overview },
  data.runs.length > 0 && { id: "bugs", title: "Bugs", view: gridView },
  data.evaluations.length > 0 && { id: "localization", title: "Localization", view: localization },
].filter(Boolean);

let visits = 0, lastBug = -1;

async function route() {
  const visit = ++visits, address = new URLSearchParams(location.hash.slice(1));
  const bug = data.bugs.findIndex((b) => b.id === address.get("bug"));
  const tab = tabs.find((t) => (bug < 0 ? address.has(t.id) : t.id === "bugs")) ?? tabs[0];
  const view = bug < 0 ? tab.view() : await storyView(bug, address.get("run"));
  if (visit !== visits) return;
  replace(main, view).dataset.view = bug < 0 ? tab.id : "story";
  document.querySelectorAll("#tabs a").forEach((a) => a.setAttribute("aria-current", a.hash === "#" + tab.id ? "page" : "false"));
  // Back in the grid, the reader goes on from the bug that was open.
  const row = main.querySelector(`tr[data-bug="${lastBug}"] a`);
  scrollTo(0, 0);
  if (visit > 1) (row ?? main).focus({ preventScroll: !row });
  if (bug >= 0) noteGrid();
  lastBug = bug;
}

function themeButton() {
  const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)");
  const show = (theme) => {
    root.dataset.theme = theme ?? (system.matches ? "dark" : "light");
    replace(node, root.dataset.theme === "dark" ? "Light" : "Dark");
  };
  const node = button("", () => {
    show(root.dataset.theme === "dark" ? "light" : "dark");
    remembered.set("theme", root.dataset.theme);
  }, { id: "theme", class: "quiet", title: "Change the theme" });
  system.addEventListener("change", () => show(remembered.get("theme")));
  show(remembered.get("theme"));
  return node;
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input, select")) return;
  const target = main.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (event.key === "/" && main.dataset.view === "bugs") document.getElementById("filter-text").focus();
  else if (target) target.click();
  else return;
  event.preventDefault();
});

addEventListener("hashchange", route);
document.addEventListener("marks", () => main.dataset.view === "bugs" && route());
replace(document.getElementById("tabs"), tabs.map((tab) => el("a", { href: "#" + tab.id }, tab.title)));
replace(document.getElementById("tools"), data.runs.length > 0 && marksBar(), themeButton());
route();
