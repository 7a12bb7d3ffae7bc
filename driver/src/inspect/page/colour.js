// Syntax colouring, by the look of each word.

/** @typedef {"cuda" | "ir" | "ptx" | "sass"} Language */

const CUDA_WORDS = `__\\w+__ auto bool break case char class const constexpr continue default do double
  else enum extern float for if inline int long namespace return short sizeof static struct switch
  template typedef typename union unsigned using void volatile while`;
const STRING = String.raw`(?<string>"(?:[^"\\]|\\.)*")`;
const NUMBER = String.raw`(?<number>(?<![\w.$])\d[\w.]*)`;

/** @type {Record<Language, string>} */
const GRAMMARS = {
  cuda: String.raw`(?<comment>\/\/.*|\/\*.*?(?:\*\/|$))|(?<keyword>^\s*#\s*\w+|\b(?:${CUDA_WORDS.split(/\s+/).join("|")})\b)`,
  ir: String.raw`(?<name>[%@][\w.$-]+)|(?<keyword>^(?:define|declare)|(?<= = |^  )(?:tail )?[a-z_]+)`,
  ptx: String.raw`(?<comment>\/\/.*)|(?<name>%[\w.]+|\$\w+)|(?<keyword>(?<=^\s*(?:@\S+\s+)?)[a-z.][\w.:]*)`,
  sass: String.raw`(?<comment>\/\*.*?\*\/)|(?<name>\bU?[RP][\dZT]+\b)|(?<keyword>\b[A-Z][A-Z\d_.]{2,})`,
};
const PATTERNS = new Map(
  Object.entries(GRAMMARS).map(([language, own]) => [
    language,
    new RegExp(`${STRING}|${own}|${NUMBER}`, "g"),
  ]),
);

/**
 * Cuts a line into pieces, each with the name of its colour.
 * @param {string} text
 * @param {Language} language
 * @returns {[text: string, kind: string][]}
 */
export function colour(text, language, startsInComment = false) {
  const prefix = startsInComment ? "/*" : "";
  const line = prefix + text;
  /** @type {[string, string][]} */
  const pieces = [];
  let end = prefix.length;
  for (const match of line.matchAll(PATTERNS.get(language) ?? /$/g)) {
    const kind = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0] ?? "";
    const start = Math.max(match.index, end);
    pieces.push([line.slice(end, start), ""]);
    end = match.index + match[0].length;
    pieces.push([line.slice(start, end), kind]);
  }
  return [...pieces, [line.slice(end), ""]];
}

/**
 * Whether each line of a source starts within a comment.
 * @param {string[]} lines
 */
export function findComments(lines) {
  let isOpen = false;
  return lines.map((text) => {
    const wasOpen = isOpen;
    const last = colour(text, "cuda", wasOpen).findLast(([, kind]) => kind);
    const isComment = last?.[1] === "comment" && !last[0].startsWith("//");
    isOpen = isComment && !last[0].endsWith("*/");
    return wasOpen;
  });
}
