// Which part of a photo a frame shows. Points are [x, y] and boxes [x, y, width, height].

const LARGEST_SCALE = 4; // screen pixels for one of the photo's

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View {
  frame = [1, 1];
  scale = 0;
  offset = [0, 0]; // of the photo's top left corner, in the frame

  constructor(size) {
    this.size = size;
  }

  /** The scale at which the whole photo is seen. */
  get fit() {
    return Math.min(this.frame[0] / this.size[0], this.frame[1] / this.size[1]);
  }

  /** Takes the frame's new size, and keeps the zoom and what lies in the middle. */
  resize(frame) {
    const middle = this.scale ? this.toPhoto(this.middle) : [0, 0];
    const zoom = this.scale / this.fit || 1;
    this.frame = frame;
    this.scale = zoom * this.fit;
    this.centre(middle);
  }

  get middle() {
    return this.frame.map((length) => length / 2);
  }

  /** Moves the photo by screen pixels, but never out of the frame. */
  pan(by) {
    this.offset = this.offset.map((offset, axis) => {
      const spare = this.frame[axis] - this.size[axis] * this.scale;
      return spare >= 0 ? spare / 2 : clamp(offset + by[axis], spare, 0);
    });
  }

  /** Zooms so that what lies under the frame's point `at` stays there. */
  zoom(factor, at) {
    const scale = clamp(this.scale * factor, this.fit, Math.max(LARGEST_SCALE, 2 * this.fit));
    this.offset = this.offset.map((offset, axis) => at[axis] - ((at[axis] - offset) * scale) / this.scale);
    this.scale = scale;
    this.pan([0, 0]);
  }

  centre(point) {
    this.offset = point.map((value, axis) => this.middle[axis] - value * this.scale);
    this.pan([0, 0]);
  }

  /** Whether all of a box is in the frame. */
  holds(box) {
    const [x, y, width, height] = this.toFrame(box);
    return x >= -1 && y >= -1 && x + width <= this.frame[0] + 1 && y + height <= this.frame[1] + 1;
  }

  /** Returns the photo's point that is nearest to a point of the frame. */
  toPhoto(point) {
    return point.map((value, axis) => clamp((value - this.offset[axis]) / this.scale, 0, this.size[axis]));
  }

  toFrame([x, y, width, height]) {
    return [x * this.scale + this.offset[0], y * this.scale + this.offset[1], width * this.scale, height * this.scale];
  }
}
