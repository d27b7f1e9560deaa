/** Gives the address of a path in the config repo, or undefined for the sandbox's GitHub, which has no pages. */
export type Links = (...segments: (string | number)[]) => string | undefined;

export function repoLinks(repoUrl: string | undefined): Links {
  return (...segments) => repoUrl && [repoUrl, ...segments.map(encodeURIComponent)].join('/');
}

export interface Site {
  links: Links;
  /** Commands that the page gives for copying name this address. */
  origin: string;
}
