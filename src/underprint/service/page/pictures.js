// Showing pictures.

import { AMPLIFICATION, drawn } from "./canvas.js";
import { bound } from "./controls.js";
import { html, set } from "./state.js";
import { Component } from "./vendor-preact.js";

/** Shows `picture`, which is a canvas or a loaded image. */
export class Canvas extends Component {
  componentDidMount() {
    this.paint();
  }

  componentDidUpdate(before) {
    if (before.picture !== this.props.picture) this.paint();
  }

  paint() {
    const { picture } = this.props;
    Object.assign(this.element, { width: picture.width, height: picture.height })
      .getContext("2d")
      .drawImage(picture, 0, 0);
  }

  render({ label, class: className }) {
    return html`<canvas role="img" aria-label=${label} class=${className}
      ref=${(element) => (this.element = element)}></canvas>`;
  }
}

const fitted = ({ width, height }) => ({ "--ratio": width / height });

/** A picture, if there is one. `children` are laid over it. */
export const Figure = ({ picture, label, caption, children }) =>
  picture &&
  html`
  <figure>
    <div class="frame" style=${fitted(picture)}><${Canvas} picture=${picture} label=${label} />${children}</div>
    ${caption && html`<figcaption>${caption}</figcaption>`}
  </figure>`;

/** `file`, once it is drawn. `slot` keeps the drawing. A file that is no picture shows nothing. */
export function Preview({ file, slot, ...figure }) {
  const picture = file && slot.follow([file], (signal) => drawn(file, signal)).value;
  return html`<${Figure} picture=${picture} ...${figure} />`;
}

/** Each mark's outline, whose corners are shares of the picture's sides, and its number if it has one. */
export function Outlines({ marks }) {
  const middle = (outline, axis) =>
    `${Math.min(95, Math.max(5, 25 * outline.reduce((sum, corner) => sum + corner[axis], 0)))}%`;
  const outlined = marks.filter(({ outline }) => outline.length);
  return html`
    <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
      ${outlined.map(({ outline }) => html`<polygon points=${outline.join(" ")} />`)}
    </svg>
    ${outlined.map(({ outline, number }) => number && html`<span class="tag number"
      style=${{ left: middle(outline, 0), top: middle(outline, 1) }}>${number}</span>`)}`;
}

/** An original and its copy on either side of a slider. `of` has the `divider` and whether to `amplify`. */
export function Comparison({ of, pictures: { before, after, change }, caption }) {
  const amplified = of.amplify && change;
  const choice = (amplify, words) => html`
    <label><input type="radio" name="amplify" checked=${of.amplify === amplify}
      onChange=${() => set(of, { amplify })} />${words}</label>`;
  return html`
    <figure>
      <div class="frame compare" style=${{ ...fitted(after), "--divider": `${of.divider}%` }}>
        <${Canvas} picture=${amplified || after} label=${amplified ? "The change" : "The marked copy"} />
        <${Canvas} picture=${before} label="The original" class="before" />
        <input type="range" aria-label="Before and after" ...${bound(of, "divider")} />
        <span class="handle"></span>
        <span class="tag left">Before</span><span class="tag right">${amplified ? `The change \u00d7${AMPLIFICATION}` : "After"}</span>
      </div>
      <figcaption>${caption}</figcaption>
      ${
        change &&
        html`
        <fieldset class="switch">
          <legend class="unseen">Compare the original with</legend>
          ${choice(false, "Marked")}${choice(true, "The change, amplified")}
        </fieldset>`
      }
    </figure>`;
}
