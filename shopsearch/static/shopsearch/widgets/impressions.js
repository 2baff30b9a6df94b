// Marks the result cards that stayed in the viewport, which the next turn reports as `seen`.

const MIN_VISIBLE_RATIO = 0.7;
const MIN_VISIBLE_MS = 1000;

export function initImpressions({ root }) {
  const timers = new Map();
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio } of entries) {
        clearTimeout(timers.get(target));
        if (intersectionRatio < MIN_VISIBLE_RATIO) continue;
        const markSeen = () => {
          const isCovered = document.hidden || root.querySelector("dialog[open]");
          if (isCovered) timers.set(target, setTimeout(markSeen, MIN_VISIBLE_MS));
          else target.toggleAttribute("data-ss-seen", true);
        };
        timers.set(target, setTimeout(markSeen, MIN_VISIBLE_MS));
      }
    },
    { threshold: MIN_VISIBLE_RATIO },
  );

  function observeCards() {
    observer.disconnect();
    timers.forEach(clearTimeout);
    timers.clear();
    for (const card of root.querySelectorAll(
      "[data-ss-grid] > [data-ss-product]:not([data-ss-seen])",
    )) {
      observer.observe(card);
    }
  }

  root.addEventListener("shopsearch:idle", observeCards);
  observeCards();
}
