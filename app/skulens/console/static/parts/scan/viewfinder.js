// Taking the next photo of a long shelf, with the edge of the last one in view, so that the two overlap.

import { h } from "../../lib/dom.js";
import { button, dialog, field, select } from "../../lib/ui.js";

const DIRECTIONS = [["right", "To the right"], ["left", "To the left"], ["down", "Below"], ["up", "Above"]];

/** Browsers give a page the camera only over HTTPS or on localhost. */
export const hasViewfinder = () => Boolean(navigator.mediaDevices?.getUserMedia);

let direction = "right";

/** Returns a frame over `background` that shows the third of the last photo with which the next one should begin. */
export function edgeOf(last, ...background) {
  const frame = h(".edge", { "data-direction": direction }, background, h("img", { src: last, alt: "The edge of the last photo" }));
  const way = select("direction", DIRECTIONS, direction);
  way.onchange = () => {
    direction = way.value;
    frame.dataset.direction = direction;
  };
  return [frame, field("The next photo lies", way)];
}

/** Resolves to a new photo as a file, or to null. `last` is the address of the one before it. */
export async function takeNext(last) {
  const wanted = { video: { facingMode: "environment", width: { ideal: 4096 }, height: { ideal: 3072 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => {
    throw new Error("The page was not given the camera. Allow it, or add the photo with the other button.");
  });
  const video = h("video", { srcObject: stream, autoplay: true, muted: true, playsInline: true });

  async function shoot() {
    if (!video.videoWidth) throw new Error("The camera has no picture yet.");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 })], "photo.jpg", { type: "image/jpeg" });
  }

  const advice = h("small", "Step along the shelf until the faint picture lines up with it.");
  const file = await dialog("The next photo", (close, cancel) => [edgeOf(last, video), advice, h(".row.send", button("Take it", () => shoot().then(close), ".primary"), cancel)]);
  for (const track of stream.getTracks()) track.stop();
  return file;
}
