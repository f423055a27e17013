// Pixel work that is only for show: previews, the amplified change, and trial edits.

export const AMPLIFICATION = 15;
const LONGEST_PREVIEW = 1600;
export const LONGEST_EDITED = 2400;

/** Draw `file` on `canvas`, no larger than a screen needs. Throws if this browser cannot read its format. */
export async function preview(canvas, file) {
  const picture = await createImageBitmap(file);
  const shrink = Math.min(1, LONGEST_PREVIEW / Math.max(picture.width, picture.height));
  const pen = blank(canvas, picture.width * shrink, picture.height * shrink);
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  picture.close();
  return pen.getImageData(0, 0, canvas.width, canvas.height);
}

export function amplifiedChange(before, after) {
  const isOpacity = (index) => index % 4 === 3;
  const change = after.data.map((level, index) => (isOpacity(index) ? 255 : 128 + AMPLIFICATION * (level - before.data[index])));
  return new ImageData(change, after.width);
}

/** `file`, reduced if editing it would not keep up with a slider. */
export async function editable(file) {
  const whole = await createImageBitmap(file);
  const shrink = LONGEST_EDITED / Math.max(whole.width, whole.height);
  if (shrink >= 1) return { picture: whole, reduced: false };
  return { picture: await createImageBitmap(whole, { resizeWidth: Math.ceil(whole.width * shrink), resizeQuality: "high" }), reduced: true };
}

/** `picture` as a JPEG, turned anticlockwise by `angle` degrees and cropped to the middle `area` per cent. */
export function edited(picture, { area, angle, quality }) {
  const canvas = document.createElement("canvas");
  const side = Math.sqrt(area / 100);
  const pen = blank(canvas, picture.width * side, picture.height * side);
  pen.translate(Math.round(canvas.width / 2), Math.round(canvas.height / 2));
  pen.rotate((-angle * Math.PI) / 180);
  pen.drawImage(picture, -Math.round(picture.width / 2), -Math.round(picture.height / 2));
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality / 100));
}

function blank(canvas, width, height) {
  canvas.width = Math.max(1, Math.round(width));
  canvas.height = Math.max(1, Math.round(height));
  return Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
}
