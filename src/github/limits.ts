export const GITHUB_LIMITS = {
  /** GitHub documents this limit in characters, but enforces it in bytes. */
  textBytes: 65_535,
  titleChars: 255,
  annotations: 50,
  annotationBytes: 64_000,
  buttons: 3,
  buttonIdentifierChars: 20,
  buttonLabelChars: 20,
  buttonDescriptionChars: 40,
  statusDescriptionChars: 140,
  pageSize: 100,
} as const;

export function cutToChars(text: string, limit: number): string {
  const characters = [...text];
  return characters.length <= limit ? text : `${characters.slice(0, limit - 1).join('')}…`;
}
