// Names for desks, programs and files.

/**
 * The name, with a number after it if one of the others has it already.
 * @type {(wanted: string, others: {name?: string}[]) => string}
 */
export function distinctName(wanted, others) {
  const taken = new Set(others.map(({ name }) => name));
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted.replace(/ \(\d+\)$/, "")} (${number})`;
  return name;
}

/**
 * The name, safe to start a file's. It may be empty.
 * @param {string} name
 */
export const fileStem = (name) => name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "");

/** @type {(text: string, most: number) => string} */
export function shortened(text, most) {
  const letters = [...text];
  return letters.slice(0, most).join("") + (letters.length > most ? "…" : "");
}
