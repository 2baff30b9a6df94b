// The annotation page: each key press submits one answer and shows the next item.
const form = document.getElementById("ss-annotation");
const figures = [...form.querySelectorAll("figure")];
const buttons = [...form.querySelectorAll("button")];
const message = form.querySelector(".ss-message");
const POLL_INTERVAL_MS = 3000;
const IMAGE_TIMEOUT_MS = 3000;

let state = { products: [] };
let isBusy = false;
let isFitting = false;
let timer;

async function postForm(url, fields) {
  const body = new FormData(form);
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  const response = await fetch(url, { method: "POST", body, redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// Input is ignored until the images load, so that no unseen product is labeled.
function preloadImage(product) {
  const image = new Image();
  if (product.image) image.src = product.image;
  const timeout = new Promise((resolve) => setTimeout(resolve, IMAGE_TIMEOUT_MS));
  return Promise.race([image.decode().catch(() => {}), timeout]);
}

function renderState() {
  for (const [position, figure] of figures.entries()) {
    const product = state.products[position];
    figure.hidden = !product;
    if (!product) continue;
    figure.dataset.id = product.id;
    figure.querySelector("img").src = product.image ?? "";
    figure.querySelector("figcaption").textContent = product.title;
  }
  for (const button of buttons) {
    button.disabled = button.value === "undo" ? !state.undo : !state.products.length;
  }
  message.textContent = state.message;
  form.querySelector(".ss-recommendation").textContent = state.advice ?? "";
  for (const [name, text] of Object.entries(state.statistics ?? {})) {
    form.querySelector(`[data-statistic="${name}"]`).textContent = text;
  }
  const table = form.querySelector("table");
  table.hidden = !state.annotators?.length;
  table.tBodies[0].replaceChildren();
  for (const cells of state.annotators ?? []) {
    const row = table.tBodies[0].insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
}

async function requestFit() {
  if (isFitting) return;
  isFitting = true;
  await postForm(form.dataset.fit, {}).catch(() => {});
  isFitting = false;
}

// Refresh the statistics, unless an answer was submitted during the request.
async function pollState() {
  const previousState = state;
  const nextState = await postForm(form.dataset.turn, {}).catch(() => null);
  if (nextState && !isBusy && state === previousState) await applyState(nextState);
}

async function applyState(nextState) {
  const previousState = state;
  await Promise.all(nextState.products.map(preloadImage));
  if (state !== previousState && !isBusy) return;
  state = nextState;
  renderState();
  if (state.fit) requestFit();
  clearTimeout(timer);
  if (state.wait || state.behind) timer = setTimeout(pollState, POLL_INTERVAL_MS);
}

async function sendAction(action) {
  if (isBusy) return;
  isBusy = true;
  form.ariaBusy = "true";
  clearTimeout(timer);
  const [first = "", second = ""] = state.products.map((product) => product.id);
  try {
    await applyState(await postForm(form.dataset.turn, { action, first, second }));
  } catch {
    message.textContent = form.dataset.failed;
  }
  isBusy = false;
  form.ariaBusy = "false";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sendAction(event.submitter.value);
});

for (const [position, figure] of figures.length === 2 ? figures.entries() : []) {
  figure.addEventListener("click", () => sendAction(position ? "right" : "left"));
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.closest("input, select, textarea")) return;
  const key = event.key.toLowerCase();
  const button = buttons.find((candidate) =>
    candidate.ariaKeyShortcuts.toLowerCase().split(" ").includes(key),
  );
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

sendAction("show");
