// Shows a unified diff with line numbers, syntax colours and the changed words marked.

const keywords = new Set(`abstract and as assert async await boolean break byte case catch char class continue def default del do double elif
  else enum except extends False false final finally float for from global if implements import in instanceof int interface is lambda long new None
  nonlocal not null or package pass private protected public raise return short static super switch synchronized this throw throws True true try
  void while with yield`.split(/\s+/));

const strings = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const lexer = (comment) => new RegExp(String.raw`(${comment})|(${strings})|(\d[\w.]*)|([\p{L}_$][\p{L}\p{N}_$]*)|\s+|.`, "gsu");
const lexers = new Map([["py", lexer("#.*")], ["java", lexer(String.raw`//.*|/\*.*?(?:\*/|$)|^\s*\*(?: .*|/|$)`)]]);
const prose = /[\p{L}\p{N}_]+|\s+|./gsu;

// Longer lines are not worth colouring, and more of them are shown on request.
const longestColoured = 1000, fewLines = 400;

function tokens(text, lexer) {
  if (text.length > longestColoured) return [{ text }];
  return [...text.matchAll(lexer ?? prose)].map(([text, comment, string, number, word]) =>
    ({ text, kind: comment ? "comment" : string ? "string" : number ? "literal" : keywords.has(word) ? "keyword" : null }));
}

function parseDiff(diff) {
  const rows = [];
  let before = 0, after = 0, oldLeft = 0, newLeft = 0, oldName = "", lexer;
  for (const line of plain(diff).replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line), inside = oldLeft > 0 || newLeft > 0;
    const code = (kind, numbers) => rows.push({ kind, numbers, tokens: tokens(line.slice(1), lexer) });
    if (hunk) {
      [before, oldLeft, after, newLeft] = hunk.slice(1).map((n) => Number(n ?? 1));
      rows.push({ kind: "hunk", text: line });
    } else if (!inside && line.startsWith("--- ")) {
      oldName = line.slice(4);
    } else if (!inside && line.startsWith("+++ ")) {
      const name = (line === "+++ /dev/null" ? oldName : line.slice(4)).replace(/^[ab]\//, "").trim();
      lexer = lexers.get(name.split(".").at(-1));
      rows.push({ kind: "file", text: name });
    } else if (line[0] === "-") {
      code("removed", [before++, ""]);
      oldLeft--;
    } else if (line[0] === "+") {
      code("added", ["", after++]);
      newLeft--;
    } else if (line[0] === " " || inside && line === "") {
      code("same", [before++, after++]);
      oldLeft--;
      newLeft--;
    } else if (!/^(diff --git|index) /.test(line)) {
      rows.push({ kind: "hunk", text: line });
    }
  }
  return rows;
}

// Marks what lies between the tokens that two lines begin and end with alike.
function markChange(a, b) {
  const shortest = Math.min(a.length, b.length);
  let head = 0, tail = 0;
  while (head < shortest && a[head].text === b[head].text) head++;
  while (head + tail < shortest && a.at(-1 - tail).text === b.at(-1 - tail).text) tail++;
  if ([...a.slice(0, head), ...a.slice(a.length - tail)].every((token) => !token.text.trim())) return;
  for (const line of [a, b]) line.slice(head, line.length - tail).forEach((token) => (token.changed = true));
}

function markChanges(rows) {
  for (let i = 0; i < rows.length;) {
    let added = i, end;
    while (rows[added]?.kind === "removed") added++;
    for (end = added; rows[end]?.kind === "added";) end++;
    if (end - added === added - i) for (let n = 0; n < added - i; n++) markChange(rows[i + n].tokens, rows[added + n].tokens);
    i = Math.max(end, i + 1);
  }
  return rows;
}

function diffRow(row) {
  if (!row.tokens) return el("tr." + row.kind, null, el("td", { colspan: 4 }, row.text));
  return el("tr." + row.kind, null, row.numbers.map((n) => el("td.line", null, n)), el("td.sign", null, { added: "+", removed: "−" }[row.kind]),
    el("td.code", null, row.tokens.map((t) => (t.kind || t.changed ? el((t.changed ? "mark" : "span") + (t.kind ? "." + t.kind : ""), null, t.text) : t.text))));
}

function diffView(title, diff) {
  const rows = markChanges(parseDiff(diff)), body = el("tbody", null, rows.slice(0, fewLines).map(diffRow));
  const rest = rows.length > fewLines && button(`Show the other ${count(rows.length - fewLines, "line")}`, () => {
    fill(body, null, rows.slice(fewLines).map(diffRow));
    rest.remove();
  });
  return el("figure.diff", null, el("figcaption", null, title), el("table", null, body), rest);
}
