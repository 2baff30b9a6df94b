// Suggestions while typing, as an ARIA combobox.

const DEBOUNCE_MS = 80;
const THUMBNAIL_WIDTH = 160;

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

// Selecting the option opens `url` if there is one, and otherwise searches for `text`.
function createOption(className, { text, url }, ...children) {
  const option = createElement("li", { className }, ...children);
  Object.assign(option.dataset, { text }, url && { url });
  return option;
}

function createTextOption(text, query) {
  const prefixLength = text.toLowerCase().startsWith(query.toLowerCase()) ? query.length : 0;
  const suffix = createElement("b", {}, text.slice(prefixLength));
  return createOption("", { text }, text.slice(0, prefixLength), suffix);
}

function createCategoryOption({ text, label, facet_label: facetLabel }) {
  const children = [createElement("span", {}, label), " ", createElement("small", {}, facetLabel)];
  return createOption("ss-suggested-category", { text }, ...children);
}

function createProductOption({ title, url, image, price }) {
  const thumbnail = createElement(image ? "img" : "i", { alt: "" });
  if (image) thumbnail.src = image.replace(/width=\d+$/, `width=${THUMBNAIL_WIDTH}`);
  const children = [thumbnail, createElement("span", {}, title)];
  if (price) children.push(" ", createElement("b", {}, price.text));
  return createOption("ss-suggested-product", { text: title, url }, ...children);
}

export function initSuggestions(form, formIndex) {
  const input = form.querySelector("[type=search]");
  const list = form.querySelector("[role=listbox]");
  let timer;
  let activeRequest = null;
  let activeIndex = -1;

  list.id = `ss-suggestions-${formIndex}`;
  input.setAttribute("aria-controls", list.id);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });

  function highlightOption(position) {
    activeIndex = position;
    for (const [optionIndex, option] of [...list.children].entries())
      option.ariaSelected = optionIndex === activeIndex;
    if (activeIndex < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[activeIndex].id);
    list.children[activeIndex]?.scrollIntoView({ block: "nearest" });
  }

  function showOptions(options) {
    for (const [optionIndex, option] of options.entries()) {
      Object.assign(option, { id: `${list.id}-${optionIndex}`, role: "option" });
    }
    list.replaceChildren(...options);
    list.hidden = !options.length;
    input.ariaExpanded = !list.hidden;
    highlightOption(-1);
  }

  function closeList() {
    clearTimeout(timer);
    activeRequest?.abort();
    showOptions([]);
  }

  async function fetchSuggestions(q) {
    activeRequest = new AbortController();
    const { signal } = activeRequest;
    const { ssSuggest, ssIndex: index, ssLanguage, ssAnew } = form.dataset;
    const query = new URLSearchParams({ q, limit: 4, ...(index && { index }) });
    const headers = ssLanguage ? { "Accept-Language": ssLanguage } : {};
    // Suggestions are optional, so request errors are ignored.
    const body = await fetch(`${ssSuggest}?${query}`, { signal, headers })
      .then((response) => response.json())
      .catch(() => ({}));
    if (signal.aborted) return;
    const { suggestions = [], categories = [], products = [] } = body;
    const options = suggestions.map(({ text }) => createTextOption(text, q));
    // Text refines the current search by default, so also offer to start a new one.
    if (form.closest("[data-ss-search]")?.querySelector(".ss-chip"))
      options.push(createElement("li", { className: "ss-new-search" }, ssAnew));
    options.push(...categories.slice(0, 2).map(createCategoryOption));
    showOptions([...options, ...products.map(createProductOption)]);
  }

  function selectOption(option) {
    closeList();
    if (option.matches(".ss-new-search"))
      return form.dispatchEvent(new Event("shopsearch:new-search"));
    if (option.dataset.url) return location.assign(option.dataset.url);
    input.value = option.dataset.text;
    form.requestSubmit();
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    activeRequest?.abort();
    highlightOption(-1);
    if (input.value.trim().length < 2) closeList();
    else timer = setTimeout(() => fetchSuggestions(input.value), DEBOUNCE_MS);
  });
  input.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const positionCount = list.children.length + 1; // The options plus the input.
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) highlightOption(((activeIndex + 1 + step + positionCount) % positionCount) - 1);
    else if (event.key === "Enter" && activeIndex >= 0) selectOption(list.children[activeIndex]);
    else if (event.key === "Escape") closeList();
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]");
    if (option) selectOption(option);
  });
  input.addEventListener("blur", closeList);
  form.addEventListener("submit", closeList);
}
