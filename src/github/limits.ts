/** What GitHub accepts. */
export const GITHUB_LIMITS = {
  /** Documented as characters for summaries and comments, but enforced in bytes. */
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
