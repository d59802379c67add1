// A link may be older than the report, and name a solution that it no longer has.
function checkLink() {
  const notice = document.getElementById("missing");
  notice.hidden = !location.hash || document.querySelector(":target") !== null;
  notice.querySelector("code").textContent = location.hash;
  if (!notice.hidden) scrollTo(0, 0);
}
addEventListener("hashchange", checkLink);
addEventListener("load", () => {
  checkLink();
  // Plots and the tables' hints move what is below them as they appear, and not every browser makes up for that.
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  requestAnimationFrame(() => requestAnimationFrame(() => document.querySelector(":target")?.scrollIntoView()));
});
