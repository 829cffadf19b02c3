// A planogram drawn with its products' pictures, and the buttons that move, add and remove its facings.

import { counted, fill, h } from "../../lib/dom.js";
import { button, card } from "../../lib/ui.js";
import { chooseSku } from "../choosing.js";

const stackOf = ({ sku, stacked = 1, above = [] }) => [...Array(stacked).fill(sku), ...above];
const isSame = (a, b) => JSON.stringify(stackOf(a)) === JSON.stringify(stackOf(b));

/** Returns the editor of `rows`, which it changes in place. Without `onChange` it only draws them. */
export function planogramEditor(rows, products, onChange) {
  const [shelves, inspector] = [h(".planogram"), h(".inspector")];
  const nameOf = (sku) => (sku === null ? "Any product" : (products[sku]?.name ?? sku));
  let [chosen, dragged] = [null, null]; // blocks

  const rowOf = (block) => rows.find((row) => row.includes(block));
  const takeOut = (block) => rowOf(block).splice(rowOf(block).indexOf(block), 1);

  /** Returns a handler that makes a change, and then draws and reports it. */
  const changing = (change) => async () => {
    if ((await change()) === false) return;
    draw();
    onChange();
  };

  /** Moves a block to stand before another, or at the end of a row. It joins a neighbour that is like it. */
  function move(block, row, before) {
    if (block === before) return;
    takeOut(block);
    const at = before ? row.indexOf(before) : row.length;
    const like = [row[at - 1], row[at]].find((each) => each && isSame(each, block));
    if (like) like.facings += block.facings;
    else row.splice(at, 0, block);
    chosen = like ?? block;
  }

  async function pick(use) {
    const found = await chooseSku("Which product?");
    if (!found) return false;
    products[found.sku] = found;
    use(found.sku);
  }

  function pack(sku) {
    const cover = products[sku]?.cover;
    return cover ? h("img", { src: `v1/references/${cover}/thumbnail?size=160`, alt: "", loading: "lazy", draggable: false }) : h("span.blank", sku === null ? "Any" : nameOf(sku));
  }

  const dropAt = (row, before) => ({
    ondragover: (event) => dragged && event.preventDefault(),
    ondrop(event) {
      event.stopPropagation();
      event.preventDefault();
      if (dragged) changing(() => move(dragged, row, before))();
    },
  });

  function drawBlock(block, row) {
    const stacks = Array.from({ length: block.facings }, () => h("span.pile", stackOf(block).map(pack)));
    const label = `${nameOf(block.sku)}, ${counted(block.facings, "facing")}`;
    const choose = () => {
      chosen = chosen === block ? null : block;
      draw();
    };
    const dragging = { draggable: true, ondragstart: () => (dragged = block), ondragend: () => (dragged = null), ...dropAt(row, block) };
    const options = { type: "button", title: label, ariaLabel: label, "aria-pressed": block === chosen, onclick: choose, ...(onChange && dragging) };
    return h("button.block", options, h("span.piles", stacks), h("small", nameOf(block.sku)));
  }

  function drawRow(row, index) {
    const append = (sku) => {
      chosen = { sku, facings: 1 };
      row.push(chosen);
    };
    const buttons = onChange && h(".row", button("Add a product", changing(() => pick(append)), ".small"), !row.length && button("Remove the shelf", changing(() => rows.splice(index, 1)), ".small"));
    return h("section", { ariaLabel: `Shelf ${index + 1}` }, h(".row.spread", h("small", `Shelf ${index + 1}`), buttons), h(".blocks", dropAt(row), row.map((block) => drawBlock(block, row))));
  }

  function controls(block) {
    const [row, level] = [rowOf(block), rows.indexOf(rowOf(block))];
    const at = row.indexOf(block);
    const control = (sign, name, isPossible, change) => h("button", { type: "button", title: name, ariaLabel: name, "data-repeats": sign.length === 1 ? "" : null, disabled: !isPossible, onclick: changing(change) }, sign);
    const counter = (title, key, fewer, more) => {
      const value = block[key] ?? 1;
      return h(".row", title, control("−", fewer, value > 1, () => Object.assign(block, { [key]: value - 1 })), h("strong", value), control("+", more, true, () => Object.assign(block, { [key]: value + 1 })));
    };
    const shift = (by) => row.splice(at + by, 0, ...row.splice(at, 1));
    const splitOff = () => {
      block.facings -= 1;
      chosen = { ...structuredClone(block), facings: 1 };
      row.splice(at + 1, 0, chosen);
    };
    return [
      counter("Facings", "facings", "One facing fewer", "One facing more"),
      counter("Stacked", "stacked", "Stack one fewer", "Stack one more"),
      h(
        ".row",
        control("←", "Move left", at > 0, () => shift(-1)),
        control("→", "Move right", at < row.length - 1, () => shift(1)),
        control("↑", "Move up", level > 0, () => move(block, rows[level - 1], rows[level - 1][at])),
        control("↓", "Move down", level < rows.length - 1, () => move(block, rows[level + 1], rows[level + 1][at])),
      ),
      h(
        ".row",
        control("Split", "Split off one facing", block.facings > 1, splitOff),
        control("Change", "Change the product", true, () => pick((sku) => Object.assign(block, { sku }))),
        block.above?.length > 0 && control("Clear top", "Take off what lies on top", true, () => block.above.splice(0)),
        control("Remove", "Remove", true, () => takeOut(block)),
      ),
    ];
  }

  function draw() {
    const focused = document.activeElement;
    const [hadFocus, scrolled] = [shelves.contains(focused) || inspector.contains(focused), [...shelves.querySelectorAll(".blocks")].map(({ scrollLeft }) => scrollLeft)];
    if (!rowOf(chosen)) chosen = null;
    fill(shelves, rows.map(drawRow), onChange && h(".row", button("Add a shelf", changing(() => rows.push([])), ".small")));
    for (const [i, each] of shelves.querySelectorAll(".blocks").entries()) each.scrollLeft = scrolled[i] ?? 0;
    const about = chosen && h("div", h("strong", nameOf(chosen.sku)), " ", h("small", chosen.sku));
    fill(inspector, chosen && card(null, about, onChange && h(".row.controls", controls(chosen))));
    const again = [...inspector.querySelectorAll("button:enabled")].find(({ title }) => title === focused.title);
    if (hadFocus) (again ?? shelves.querySelector("[aria-pressed=true]"))?.focus({ preventScroll: true });
  }

  draw();
  return [card(null, shelves), inspector];
}
