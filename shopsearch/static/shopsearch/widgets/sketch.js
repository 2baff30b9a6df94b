// The sketch canvas, for touch, stylus and mouse. Strokes are stored as points, so undo is exact.

const PEN_WIDTH = 0.011; // Widths, as fractions of the canvas.
const ERASER_WIDTH = 0.07;

export function initSketchPad(search) {
  const dialog = search.root.querySelector("#ss-sketch");
  const form = dialog.querySelector("form");
  const canvas = dialog.querySelector("canvas");
  const context = canvas.getContext("2d");
  const [undoButton, clearButton, submitButton] = ["undo", "clear", "submit"].map((name) =>
    dialog.querySelector(`[data-ss-${name}]`),
  );
  const undoStack = [[]]; // One stroke list per state, so that clearing can be undone too.
  let activePointerId = null;

  const getStrokes = () => undoStack.at(-1);

  function drawStrokes() {
    context.fillStyle = "white";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.lineCap = context.lineJoin = "round";
    for (const { color, width, points } of getStrokes()) {
      context.strokeStyle = color;
      context.lineWidth = width * canvas.width;
      context.beginPath();
      context.moveTo(...points[0]);
      points.forEach(([x, y], index) => {
        const [nextX, nextY] = points[index + 1] ?? [x + 0.01, y];
        context.quadraticCurveTo(x, y, (x + nextX) / 2, (y + nextY) / 2);
      });
      context.stroke();
    }
    undoButton.ariaDisabled = undoStack.length === 1;
    clearButton.ariaDisabled = submitButton.ariaDisabled = getStrokes().length === 0;
    dialog.toggleAttribute("data-ss-inked", getStrokes().length > 0);
  }

  function getPointerPosition({ clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [((clientX - left) / width) * canvas.width, ((clientY - top) / height) * canvas.height];
  }

  function updateUndoStack(nextStrokes) {
    if (nextStrokes) undoStack.push(nextStrokes);
    else if (undoStack.length > 1) undoStack.pop();
    drawStrokes();
  }

  canvas.addEventListener("pointerdown", (event) => {
    const STYLUS_ERASER_BUTTON = 5;
    // Ignore additional pointers, such as a palm, during a stroke.
    if (activePointerId !== null || ![0, STYLUS_ERASER_BUTTON].includes(event.button)) return;
    activePointerId = event.pointerId;
    canvas.setPointerCapture(activePointerId);
    const ink = form.querySelector("[name=ink]:checked").value;
    const isErasing = ink === "eraser" || event.button === STYLUS_ERASER_BUTTON;
    const style = isErasing
      ? { color: "white", width: ERASER_WIDTH }
      : { color: ink, width: PEN_WIDTH };
    updateUndoStack([...getStrokes(), { ...style, points: [getPointerPosition(event)] }]);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.pointerId !== activePointerId) return;
    const coalescedEvents = event.getCoalescedEvents?.() ?? [];
    getStrokes()
      .at(-1)
      ?.points.push(
        ...(coalescedEvents.length ? coalescedEvents : [event]).map(getPointerPosition),
      );
    drawStrokes();
  });
  canvas.addEventListener("lostpointercapture", (event) => {
    if (event.pointerId === activePointerId) activePointerId = null;
  });

  undoButton.addEventListener("click", () => updateUndoStack());
  clearButton.addEventListener("click", () => getStrokes().length && updateUndoStack([]));
  dialog.addEventListener("keydown", (event) => {
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) updateUndoStack();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (getStrokes().length) search.uploadImage(form, canvas);
  });
  // The file input is the alternative for shoppers who cannot use a pointer.
  form.elements.image.addEventListener("change", ({ target }) => {
    if (target.files[0]) search.uploadImage(form, target.files[0]);
    target.value = "";
  });
  drawStrokes();
}
