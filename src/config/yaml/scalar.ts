export type ScalarValue = null | boolean | number | bigint | string;

const spelled = (words: string, value: ScalarValue): [string, ScalarValue][] =>
  words.split(' ').map((word) => [word, value]);

const WORDS: ReadonlyMap<string, ScalarValue> = new Map([
  ['', null],
  ...spelled('~ null Null NULL', null),
  ...spelled('y Y yes Yes YES on On ON true True TRUE', true),
  ...spelled('n N no No NO off Off OFF false False FALSE', false),
  ...spelled('.inf .Inf .INF +.inf +.Inf +.INF', Number.POSITIVE_INFINITY),
  ...spelled('-.inf -.Inf -.INF', Number.NEGATIVE_INFINITY),
  ...spelled('.nan .NaN .NAN', Number.NaN),
]);
const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const INT64 = 2n ** 63n;

function integer(digits: string): number | bigint | undefined {
  const [, sign, magnitude] = INTEGER.exec(digits.replace(/^0b(?<sign>[-+])/, '$<sign>0b')) ?? [];
  if (magnitude === undefined || magnitude.length > 80) return undefined;
  const value = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  if (value < -INT64 || value >= 2n * INT64) return undefined;
  // Kubernetes holds an integer in 64 signed bits, and anything larger as a float.
  return Number.isSafeInteger(Number(value)) || value >= INT64 ? Number(value) : value;
}

/** Reads unquoted text as kubectl does, which follows neither YAML 1.1 nor 1.2 throughout. */
export function resolvePlain(text: string): ScalarValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  // After a leading point, an underscore counts only between two digits.
  if (text.startsWith('.') && /(?<!\d)_|_(?!\d)/.test(text)) return text;
  const digits = text.replaceAll('_', '');
  const whole = integer(digits);
  if (whole !== undefined) return whole;
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

/** When a number is a key, kubectl writes an integer in full, and any other as Go prints a 32-bit float. */
export function numberKey(text: string, value: number): string {
  if (integer(text.replaceAll('_', '')) !== undefined) return String(value);
  const single = Math.fround(value);
  if (!Number.isFinite(single)) return single < 0 ? '-.inf' : '.inf';
  if (Object.is(single, -0)) return '-0';
  let digits = 0;
  while (Math.fround(Number(single.toExponential(digits))) !== single) digits++;
  const shortest = single.toExponential(digits);
  const exponent = Number(shortest.split('e')[1]);
  return exponent < -4 || exponent >= 6 ? shortest.replace(/(?<=e[-+])\d$/, '0$&') : String(Number(shortest));
}
