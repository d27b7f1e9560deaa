/** `api.github.com` and `api.NAME.ghe.com` lose their first label, and an Enterprise Server its `/api/v3`. */
export function repoPage(apiUrl: string | undefined, repository: string): string {
  const url = new URL(apiUrl || 'https://api.github.com');
  url.hostname = url.hostname.replace(/^api\.(?=github\.com$|.+\.ghe\.com$)/, '');
  return `${url.origin}/${repository}`;
}
