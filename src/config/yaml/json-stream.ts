/** Finds where each top-level `{…}` ends, by counting the braces outside strings. */
function objectEnds(text: string): number[] {
  const ends: number[] = [];
  let [depth, quoted] = [0, false];
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && char === '{') depth++;
    else if (!quoted && char === '}' && --depth === 0) ends.push(at + 1);
  }
  return ends;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Cuts the text after each object, if it holds JSON objects and nothing else, as `jq` prints them. */
export function jsonObjects(text: string): string[] | undefined {
  if (!text.trimStart().startsWith('{')) return undefined;
  const starts = [0, ...objectEnds(text).slice(0, -1)];
  const pieces = starts.map((start, index) => text.slice(start, starts[index + 1]));
  return pieces.every(isJson) ? pieces : undefined;
}
