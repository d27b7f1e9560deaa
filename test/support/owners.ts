import { identifyManifest } from '../../src/core/works/manifest.ts';
import { canaryFirst, deployment, perGroup, placement, rollout } from './config-files.ts';
import { FILES, Story } from './story.ts';

export const CAREFUL = perGroup({ ...canaryFirst, progressDeadline: '5m' }, { failureStrategy: 'AbortAll' });
export const CLUSTERS = ['lab', 'p1', 'p2'];
export const [web, cart, search] = [deployment('v1'), deployment('c1', 'cart'), deployment('s1', 'search')];

/** The files of a rollout that delivers these manifests, or with none their removal. */
export function owner(name: string, manifests: object[], spec: object = {}, strategy: object = CAREFUL) {
  const list = { apiVersion: 'v1', kind: 'List', items: manifests };
  return {
    [`rollouts/${name}/rollout.json`]: manifests.length > 0 ? rollout(strategy, spec, name) : null,
    [`rollouts/${name}/manifests/all.json`]: manifests.length > 0 ? list : null,
  };
}

/** The stories here judge by the objects on the clusters. */
export class Owners extends Story {
  /** Each object that a cluster has deleted, as `cluster:name`. */
  readonly deleted: string[] = [];

  static async with(files: object, tolerant = true) {
    const story = new Owners({ groups: { canary: ['lab'], prod: ['p1', 'p2'] }, strategy: CAREFUL });
    for (const name of CLUSTERS)
      story.hub.cluster(name).onChange = (id, object) => void (object || story.deleted.push(`${name}:${id.name}`));
    await story.merge({ [FILES.placement]: placement(['canary', 'prod'], { tolerant }), ...files });
    await story.wait('3m');
    story.writes = [];
    return story;
  }

  /** The rollouts whose works own the object on a cluster. */
  ownersOf(manifest, cluster: string) {
    const owners = this.hub.cluster(cluster).find(identifyManifest(manifest))?.owners ?? [];
    return [...owners].map((name) => name.split('.').at(-1)).sort();
  }

  imageOf(manifest, cluster: string) {
    return /"image":"[^"]*:([^"]*)"/.exec(
      JSON.stringify(this.hub.cluster(cluster).read(identifyManifest(manifest))),
    )?.[1];
  }

  async problems() {
    return (await this.store.readIndex()).index.result.problems.map(({ rollout, cause }) => `${rollout}: ${cause}`);
  }
}
