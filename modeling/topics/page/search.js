"use strict";
// Whole words and phrases, whatever their case, accents and apostrophes.

const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g; // with Hebrew's and Arabic's optional vowels
const PLAIN_FORMS = { "’": "'", "‘": "'", "ʼ": "'", "ß": "ss", "ς": "σ", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe" };
const SPECIAL_FORM = new RegExp(`[${Object.keys(PLAIN_FORMS).join("")}]`, "g");
// These scripts put no space between words, or none before a particle, so a word may end anywhere.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"].map((name) => `\\p{scx=${name}}`).join("");
const WORD_PART = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const IS_WORD_PART = new RegExp(WORD_PART, "u");

function fold(text) {
  if (/^[\0-\x7f]*$/.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "").normalize("NFC");
  return bare.replace(SPECIAL_FORM, (letter) => PLAIN_FORMS[letter]);
}

class Query {
  static foldedTexts = null; // made at the first search, so that the page opens sooner

  constructor(typed) {
    const parts = fold(typed).replace(/[“”„«»]/g, '"').matchAll(/"([^"]*)"?|[^\s"]+/g);
    this.whole = fold(typed.trim());
    this.terms = [...parts].map(([word, phrase]) => (phrase ?? word).trim()).filter(Boolean);
    this.patterns = this.terms.map(Query.patternOf);
  }

  static patternOf(term) {
    const letters = [...term.replace(/(?<=.)\*$/, "")];
    const escaped = letters.join("").replace(/[.*+?^$()|[\]{}\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    const start = IS_WORD_PART.test(letters[0]) ? `(?<!${WORD_PART})` : "";
    const end = IS_WORD_PART.test([...term].at(-1)) ? `(?!${WORD_PART})` : "";
    return new RegExp(start + escaped + end, "gu");
  }

  // Every term must be in the text, or be the whole id.
  matches(row) {
    const text = (Query.foldedTexts ??= data.texts.map(fold))[row];
    const id = fold(data.ids[row]);
    return id === this.whole || this.terms.every((term, n) => term === id || text.search(this.patterns[n]) >= 0);
  }

  // The [start, end] of each match in the text as written, in order.
  places(text) {
    if (!this.terms.length) return [];
    let folded = "";
    const origins = [];
    for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
      folded += fold(letter);
      while (origins.length < folded.length) origins.push(index);
    }
    const found = this.patterns.flatMap((pattern) => [...folded.matchAll(pattern)]);
    const places = found.map((match) => [origins[match.index], origins[match.index + match[0].length] ?? text.length]);
    return places.sort((a, b) => a[0] - b[0]);
  }

  highlight(text) {
    const parts = [];
    let done = 0;
    for (const [start, end] of this.places(text)) {
      if (start < done) continue;
      parts.push(text.slice(done, start), element("mark", "", text.slice(start, end)));
      done = end;
    }
    return [...parts, text.slice(done)];
  }
}
