// Records product views and handles "Show more".

export function initResults(search) {
  const { root, form } = search;

  function appendCards(responseDocument) {
    const grid = root.querySelector("[data-ss-grid]");
    const renderedIds = new Set([...grid.children].map((card) => card.dataset.ssProduct));
    const items = [...responseDocument.querySelectorAll(".ss-card, [data-ss-related]")].filter(
      (item) => !renderedIds.has(item.dataset.ssProduct),
    );
    grid.append(...items);
    const paging = responseDocument.querySelector("[data-ss-paging]");
    paging.querySelector("[data-ss-previous]")?.remove();
    root.querySelector("[data-ss-status]").textContent = paging.firstElementChild.textContent;
    root.querySelector("[data-ss-paging]").replaceWith(paging);
    const firstCard = items.find((item) => item.dataset.ssProduct);
    firstCard?.querySelector("a[href], button").focus({ preventScroll: true });
    search.saveScrollState();
  }

  function handleClick(event) {
    const link = event.target.closest("a[href]");
    const product = link?.closest("[data-ss-product]")?.dataset.ssProduct;
    if (product && event.button < 2) {
      search.saveScrollState();
      search.recordEvent({ kind: "view", product });
    } else if (link?.dataset.ssMore && event.type === "click") {
      event.preventDefault();
      // A pending action is about to replace these results.
      if (search.queue.pendingActions.length) return;
      search.dispatch(
        form,
        { more: link.dataset.ssMore },
        { fragments: [], onSuccess: appendCards },
      );
    }
  }

  root.addEventListener("click", handleClick);
  root.addEventListener("auxclick", handleClick);
}
