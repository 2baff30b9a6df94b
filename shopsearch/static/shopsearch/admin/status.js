// Polls the Status page, and requires confirmation for a rebuild.

const REFRESH_MS = 3000;
const page = document.getElementById("search-status");

page.addEventListener("submit", (event) => {
  const confirmationText = event.submitter?.dataset.confirm;
  if (confirmationText && !confirm(confirmationText)) event.preventDefault();
});

const isInUse = () => page.querySelector(":focus-visible, :active") || !getSelection().isCollapsed;

async function refreshStatus() {
  const startTime = performance.now();
  try {
    if (document.hidden) return;
    const html = await (await fetch(location.href)).text();
    const replacement = new DOMParser().parseFromString(html, "text/html").getElementById(page.id);
    if (replacement && !isInUse()) page.replaceChildren(...replacement.children);
  } finally {
    // Back off in proportion to the response time, since counting a large catalog is slow.
    setTimeout(refreshStatus, Math.max(REFRESH_MS, 10 * (performance.now() - startTime)));
  }
}

setTimeout(refreshStatus, REFRESH_MS);
