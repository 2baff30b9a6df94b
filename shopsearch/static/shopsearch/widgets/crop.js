// A crop rectangle whose corners move by dragging, arrow keys or a tap on the image.

const MIN_CROP_SIZE = 0.1;
const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const KEY_STEP = 0.02;

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Return `frame`, the crop edges as fractions of the image, and a `reset` function. */
export function createCropper(container) {
  const frameElement = container.querySelector("[data-ss-frame]");
  const corners = [...container.querySelectorAll("[data-ss-corner]")];
  const frame = {};
  let drag = null;

  const getEdges = (corner) => corner.dataset.ssCorner.split(" ");

  function updateFrame(values) {
    Object.assign(frame, values);
    frameElement.style.inset = [frame.top, 1 - frame.right, 1 - frame.bottom, frame.left]
      .map((fraction) => `${fraction * 100}%`)
      .join(" ");
  }

  function moveCorner(corner, x, y) {
    const [xEdge, yEdge] = getEdges(corner);
    const { left, top, right, bottom } = frame;
    updateFrame({
      [xEdge]:
        xEdge === "left" ? clamp(x, 0, right - MIN_CROP_SIZE) : clamp(x, left + MIN_CROP_SIZE, 1),
      [yEdge]:
        yEdge === "top" ? clamp(y, 0, bottom - MIN_CROP_SIZE) : clamp(y, top + MIN_CROP_SIZE, 1),
    });
  }

  function translateFrame({ left, top, right, bottom }, x, y) {
    const [dx, dy] = [clamp(x, -left, 1 - right), clamp(y, -top, 1 - bottom)];
    updateFrame({ left: left + dx, right: right + dx, top: top + dy, bottom: bottom + dy });
  }

  function getPointerPosition({ clientX, clientY }) {
    const { left, top, width, height } = container.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  function findNearestCorner(x, y) {
    const getDistance = (corner) => {
      const [xEdge, yEdge] = getEdges(corner);
      return Math.hypot(frame[xEdge] - x, frame[yEdge] - y);
    };
    return corners.toSorted((a, b) => getDistance(a) - getDistance(b))[0];
  }

  container.addEventListener("pointerdown", (event) => {
    container.setPointerCapture(event.pointerId);
    const corner = event.target.closest("[data-ss-corner]");
    drag = { corner, start: getPointerPosition(event), frame: { ...frame }, moved: false };
  });
  container.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const [x, y] = getPointerPosition(event);
    const [dx, dy] = [x - drag.start[0], y - drag.start[1]];
    drag.moved ||= Math.hypot(dx, dy) > KEY_STEP;
    if (drag.corner) moveCorner(drag.corner, x, y);
    else if (drag.moved) translateFrame(drag.frame, dx, dy);
  });
  container.addEventListener("pointerup", () => {
    if (drag && !drag.corner && !drag.moved)
      moveCorner(findNearestCorner(...drag.start), ...drag.start);
  });
  container.addEventListener("lostpointercapture", () => {
    drag = null;
  });
  container.addEventListener("keydown", (event) => {
    const direction = ARROW_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    const [x, y] = getEdges(event.target).map(
      (edge, axis) => frame[edge] + direction[axis] * KEY_STEP,
    );
    moveCorner(event.target, x, y);
  });

  return { frame, reset: () => updateFrame({ left: 0, top: 0, right: 1, bottom: 1 }) };
}
