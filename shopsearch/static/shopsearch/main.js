// Entry point. The search modules load only on pages that contain a search.

import { initSuggestions } from "./widgets/suggestions.js";

document.querySelectorAll("[data-ss-suggest]").forEach(initSuggestions);

const root = document.querySelector("[data-ss-search]");
if (root) import("./start.js").then(({ initSearch }) => initSearch(root));
