import { initDialogs } from "./dialogs.js";
import { SearchController } from "./search.js";
import { initButtons } from "./widgets/buttons.js";
import { initFilters } from "./widgets/filters.js";
import { initImpressions } from "./widgets/impressions.js";
import { initPhotoPicker } from "./widgets/photo.js";
import { initSketchRendering } from "./widgets/rendering.js";
import { initResults } from "./widgets/results.js";
import { initSketchPad } from "./widgets/sketch.js";
import { initTextInput } from "./widgets/text-input.js";

const WIDGET_INITIALIZERS = [
  initButtons,
  initTextInput,
  initFilters,
  initResults,
  initImpressions,
  initSketchPad,
  initSketchRendering,
  initPhotoPicker,
  initDialogs,
];

export function initSearch(root) {
  const search = new SearchController(root);
  for (const initWidget of WIDGET_INITIALIZERS) initWidget(search);
  root.dataset.ssSearch = "ready";
}
