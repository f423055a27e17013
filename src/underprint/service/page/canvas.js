// Pixel work that is only for show: previews, the amplified change, and trial edits.

import { upload } from "./api.js";
import { state } from "./state.js";

export const AMPLIFICATION = 15;
const LONGEST_PREVIEW = 1600;
const LARGEST_PREVIEWED_VIDEO = 16e6; // bytes; one frame is not worth a longer upload

/** A canvas with `file` on it, at most `side` pixels long. The server draws what this browser cannot, such as HEIC. */
export const drawn = (file, signal, side = LONGEST_PREVIEW) =>
  drawnHere(file, side).catch(() => drawnByServer(file, signal, side));

export async function drawnHere(file, side = Infinity) {
  const picture = await createImageBitmap(file);
  const shrink = Math.min(1, side / Math.max(picture.width, picture.height));
  const pen = blank(picture.width * shrink, picture.height * shrink);
  pen.drawImage(picture, 0, 0, pen.canvas.width, pen.canvas.height);
  picture.close();
  return pen.canvas;
}

export async function drawnByServer(picture, signal, side = LONGEST_PREVIEW) {
  const isLongVideo = picture.type.startsWith("video/") && picture.size > LARGEST_PREVIEWED_VIDEO;
  if (!state.session.token || isLongVideo) throw new Error("it cannot be shown here; choose a still picture");
  return drawnHere((await upload("preview", { picture, side }, signal)).blob);
}

/** An original and its copy, and the change between them if the browser can read both as they are. */
export async function compared(original, copy, signal) {
  const here = await Promise.all([original, copy].map((file) => drawnHere(file, LONGEST_PREVIEW))).catch(() => null);
  // The server's previews are JPEGs, whose own noise would be amplified along with the mark.
  const [before, after] = here ?? (await Promise.all([original, copy].map((file) => drawnByServer(file, signal))));
  return { before, after, change: here && before.width === after.width && amplifiedChange(before, after) };
}

function amplifiedChange(before, after) {
  const [old, levels] = [pixelsOf(before), pixelsOf(after)];
  const change = levels.map((level, index) => (index % 4 === 3 ? 255 : 128 + AMPLIFICATION * (level - old[index])));
  const pen = blank(after.width, after.height);
  pen.putImageData(new ImageData(change, after.width), 0, 0);
  return pen.canvas;
}

export function isTransparent(picture) {
  const levels = pixelsOf(picture);
  for (let index = 3; index < levels.length; index += 4) if (levels[index] < 255) return true;
  return false;
}

/** `picture` as a JPEG on `backdrop`, turned anticlockwise by `angle` degrees and cropped to the middle `area` per cent. */
export function edited(picture, { area, angle, quality, backdrop }) {
  const side = Math.sqrt(area / 100);
  const pen = blank(picture.width * side, picture.height * side);
  const { width, height } = pen.canvas;
  pen.fillStyle = backdrop;
  pen.fillRect(0, 0, width, height);
  pen.translate(Math.round(width / 2), Math.round(height / 2));
  pen.rotate((-angle * Math.PI) / 180);
  pen.drawImage(picture, -Math.round(picture.width / 2), -Math.round(picture.height / 2));
  return new Promise((resolve) => pen.canvas.toBlob(resolve, "image/jpeg", quality / 100));
}

const pixelsOf = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;

function blank(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: Math.max(1, Math.round(width)),
    height: Math.max(1, Math.round(height)),
  });
  return Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
}
