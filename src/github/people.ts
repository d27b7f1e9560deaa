import { z } from 'zod';
import type { People, Repo } from '../ports/github.ts';
import { type Log, messageOf, ServiceError } from '../ports/system.ts';
import type { Api } from './api.ts';
import { looksLikeToken } from './credentials.ts';
import { unless } from './errors.ts';

const LOGIN = /^[\w-]+(\[bot\])?$/;
const TEAM = /^([\w-]+)\/(\w[\w.-]*)$/;

export function createPeople(api: Api, repo: Pick<Repo, 'isPublic'>, log: Log): People {
  async function isActiveIn(team: string, username: string): Promise<boolean> {
    const [, org, slug] = TEAM.exec(team) ?? [];
    if (!org || !slug) return false;
    const route = 'GET /orgs/{org}/teams/{team_slug}/memberships/{username}';
    try {
      const lookup = api.call(route, { org, team_slug: slug, username }, z.object({ state: z.string() }));
      return (await unless([404], lookup))?.state === 'active';
    } catch (error) {
      if (!(error instanceof ServiceError) || error.kind !== 'permanent') throw error;
      // A team that cannot be read must not lock out those who are allowed by name or by write access.
      log.error(messageOf(error), { team });
      return false;
    }
  }

  /** GitHub reports everyone's permission on a public repo as read, so only this route tells a stranger apart. */
  async function isStranger(username: string): Promise<boolean> {
    if (!(await repo.isPublic())) return false;
    const lookup = api.exchange('GET /repos/{owner}/{repo}/collaborators/{username}', { username }, z.unknown());
    return (await unless([404], lookup)) === undefined;
  }

  return {
    async access(username, teams) {
      if (!LOGIN.test(username)) return { canRead: false, canWrite: false, teams: [] };
      const route = 'GET /repos/{owner}/{repo}/collaborators/{username}/permission';
      const found = await unless([404], api.call(route, { username }, z.object({ permission: z.string() })));
      // GitHub reports maintain as write, and triage as read.
      const canWrite = found?.permission === 'admin' || found?.permission === 'write';
      const active = await Promise.all(teams.map((team) => isActiveIn(team, username)));
      return {
        canRead: canWrite || (found?.permission === 'read' && !(await isStranger(username))),
        canWrite,
        teams: teams.filter((_, index) => active[index]),
      };
    },

    async identify(token) {
      if (!looksLikeToken(token)) return undefined;
      const reply = await unless([401, 403], api.sendAs(token, 'GET /user', {}, z.object({ login: z.string() })));
      return reply?.data.login;
    },
  };
}
