// Photo input by camera, file picker, drop or paste. The image is cropped and downscaled in the
// browser, so only the selected region is uploaded.

import { createCropper } from "./crop.js";

const PREVIEW_MAX_SIDE = 1200;
const UPLOAD_MAX_SIDE = 768;
const FULL_FRAME = { left: 0, top: 0, right: 1, bottom: 1 };

function drawCroppedImage(canvas, bitmap, { left, top, right, bottom }, maxSide) {
  const [width, height] = [(right - left) * bitmap.width, (bottom - top) * bitmap.height];
  const scale = Math.min(1, maxSide / Math.max(width, height));
  canvas.width = Math.max(1, Math.round(width * scale));
  canvas.height = Math.max(1, Math.round(height * scale));
  const context = canvas.getContext("2d");
  const target = [0, 0, canvas.width, canvas.height];
  context.fillStyle = "white";
  context.fillRect(...target);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, left * bitmap.width, top * bitmap.height, width, height, ...target);
  return canvas;
}

export function initPhotoPicker(search) {
  const dialog = search.root.querySelector("#ss-photo");
  const form = dialog.querySelector("form");
  const cropContainer = dialog.querySelector("[data-ss-stage]");
  const { frame, reset } = createCropper(cropContainer);
  let bitmap = null;

  function showPreview(nextBitmap) {
    bitmap?.close();
    bitmap = nextBitmap;
    dialog.toggleAttribute("data-ss-cropping", Boolean(bitmap));
    if (!bitmap) return;
    drawCroppedImage(cropContainer.querySelector("canvas"), bitmap, FULL_FRAME, PREVIEW_MAX_SIDE);
    cropContainer.style.setProperty("--ss-ratio", bitmap.width / bitmap.height);
    reset();
    dialog.querySelector("[data-ss-submit]").focus();
  }

  const uploadPhoto = (photo) =>
    search.uploadImage(form, photo, "image/jpeg", () => showPreview(null));

  async function loadFile(file) {
    if (!file) return;
    if (!dialog.open) dialog.showModal();
    search.notice.clear();
    // Upload unchanged a format that the browser cannot decode, such as HEIC.
    await createImageBitmap(file).then(showPreview, () => uploadPhoto(file));
  }

  form.addEventListener("change", ({ target }) => {
    loadFile(target.files[0]);
    target.value = "";
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    uploadPhoto(drawCroppedImage(document.createElement("canvas"), bitmap, frame, UPLOAD_MAX_SIDE));
  });
  dialog.querySelector("[data-ss-clear]").addEventListener("click", () => {
    showPreview(null);
    form.querySelector("[type=file]:not([capture])").focus();
  });

  document.addEventListener("paste", (event) => {
    const isInOtherForm = event.target.form && !search.root.contains(event.target);
    if (isInOtherForm || !event.clipboardData.files.length) return;
    event.preventDefault();
    loadFile(event.clipboardData.files[0]);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    search.root.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      search.root.toggleAttribute("data-ss-dropping", type === "dragover");
      if (type === "drop") loadFile(event.dataTransfer.files[0]);
    });
  }
}
