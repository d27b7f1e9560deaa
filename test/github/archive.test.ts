import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import { Header } from 'tar/header';
import { describe, expect, it } from 'vitest';
import { revise as reviseWith } from '../../src/pipeline/revise/revise.ts';
import type { GitHub } from '../../src/ports/github.ts';
import { hurriedClock, rolloutFiles, startDeployment } from './deployment.ts';
import { startStandIn } from './stand-in.ts';

type Files = Record<string, string | null>;
type Repo = Pick<Awaited<ReturnType<typeof startStandIn>>, 'repoDir' | 'git'>;

const numbered = (count: number, files: (n: number) => Files): Files =>
  Object.assign({}, ...Array.from({ length: count }, (_, n) => files(n)));
const plain = (count: number) => numbered(count, (n) => ({ [`rollouts/${n}.yaml`]: `n: ${n}\n` }));

/** The stand-in's own merges start a process for each file. */
function commitFiles({ repoDir, git }: Repo, files: Files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(repoDir, path)), { recursive: true });
    writeFileSync(join(repoDir, path), text ?? '');
  }
  git('add', '.');
  git('commit', '--quiet', '-m', 'Change the config');
  return git('rev-parse', 'HEAD');
}

/** Reads as the loader does: every read is announced, and then waits its turn. */
async function load({ repo }: GitHub, commit: string) {
  const source = repo.source(commit);
  const files = await source.list('rollouts');
  for (const file of files) source.willRead?.(file);
  const read: Files = {};
  for (const file of files) read[file.path] = Buffer.from(await source.read(file)).toString();
  return read;
}

const withArchive =
  (change: (response: Response) => Promise<Response> | Response): typeof fetch =>
  async (url, init) =>
    `${url}`.includes('/tarball/') ? change(await fetch(url, init)) : fetch(url, init);

describe('many files', () => {
  it.each([40, 1000])(
    'cost a cold revise a handful of requests with %i rollouts',
    { timeout: 120_000 },
    async (count) => {
      const deployment = await startDeployment();
      const { site, portsWith, index } = deployment;
      // Waking 1,000 rollouts is spread over some seconds, and nothing here moves the virtual clock.
      const clock = hurriedClock();
      for (const tag of ['v1', 'v2']) {
        commitFiles(
          deployment,
          numbered(count, (n) => rolloutFiles(`app-${n}`, tag)),
        );
        const before = site.counts.requests;
        await reviseWith({ ...portsWith(), clock });
        expect((await index()).result.changed).toHaveLength(count);
        expect(site.counts.requests - before).toBeLessThanOrEqual(16);
      }
    },
  );

  it('are listed together when they are spread over the top-level folders', async () => {
    const standIn = await startStandIn();
    const commit = commitFiles(
      standIn,
      numbered(30, (n) => ({ [`app-${n}/deep/a.yaml`]: `${n}` })),
    );
    expect(await standIn.connect().repo.source(commit).list('')).toHaveLength(30);
    expect(standIn.site.counts.treeReads).toBe(6);
  });

  it('are what Git holds, even where the archive leaves them out or alters them', async () => {
    const standIn = await startStandIn();
    const files = {
      ...plain(20),
      'rollouts/.gitattributes': 'hidden.yaml export-ignore\nstamped.yaml export-subst\nwindows.yaml eol=crlf\n',
      'rollouts/hidden.yaml': 'hidden: true\n',
      'rollouts/stamped.yaml': 'commit: $Format:%H$\n',
      'rollouts/windows.yaml': 'a: 1\nb: 2\n',
      'rollouts/empty.yaml': '',
      [`rollouts/${'größe/'.repeat(30)}long.yaml`]: 'long: true\n',
    };
    commitFiles(standIn, files);
    symlinkSync('0.yaml', join(standIn.repoDir, 'rollouts/link.yaml'));
    const commit = commitFiles(standIn, {});
    expect(await load(standIn.connect(), commit)).toEqual({ ...files, 'rollouts/link.yaml': '0.yaml' });
    expect(standIn.site.counts.blobReads).toBe(3);
  });

  it.each([
    ['refused', () => new Response('', { status: 500 })],
    ['no archive', () => new Response('<html>A proxy</html>')],
    ['cut short', async (response: Response) => new Response((await response.arrayBuffer()).slice(0, 300))],
  ])('are read one by one if the archive is %s', async (_, change) => {
    const standIn = await startStandIn();
    const commit = commitFiles(standIn, plain(40));
    expect(await load(standIn.connect({ fetch: withArchive(change) }), commit)).toEqual(plain(40));
    expect(standIn.logged).toEqual([expect.stringContaining('one by one')]);
  });

  it('are kept from an archive of endless other files, which is dropped at its cap', { timeout: 120_000 }, async () => {
    const standIn = await startStandIn();
    const commit = commitFiles(standIn, plain(40));
    function* entry(path: string, bytes: Buffer) {
      const header = new Header({ path: `top/${path}`, type: 'File', size: bytes.length, mode: 0o644 });
      header.encode();
      yield* [header.block, bytes, Buffer.alloc(-bytes.length & 511)];
    }
    function* monorepo() {
      for (let n = 0; ; n++) {
        yield* entry(`data/${n}.json`, Buffer.alloc(2 ** 22, n));
        if (n === 30) for (const [path, text] of Object.entries(plain(40))) yield* entry(path, Buffer.from(text ?? ''));
      }
    }
    const endless = () =>
      new Response(Readable.toWeb(Readable.from(monorepo()).pipe(createGzip({ level: 1 }))) as ReadableStream);
    const github = standIn.connect({ fetch: withArchive(endless) });
    expect(await load(github, commit)).toEqual(plain(40));
    expect(standIn.site.counts.blobReads).toBe(0);
    // Twenty more files are not worth that download again.
    await load(github, commitFiles(standIn, plain(60)));
    expect([standIn.site.counts.blobReads, standIn.logged.length]).toEqual([20, 1]);
  });

  it("stay under an endpoint's 900 reads a minute when no archive helps", { timeout: 120_000 }, async () => {
    const standIn = await startStandIn();
    const commit = commitFiles(standIn, { ...plain(950), '.gitattributes': 'rollouts export-ignore\n' });
    const clock = hurriedClock();
    const times: number[] = [];
    const limited: typeof fetch = async (url, init) => {
      if (`${url}`.includes('/blobs/')) times.push(clock.now());
      const over = times.filter((at) => clock.now() - at < 60_000).length > 900;
      return over ? new Response('', { status: 429 }) : fetch(url, init);
    };
    expect(await load(standIn.connect({ clock, fetch: limited }), commit)).toEqual(plain(950));
  });
});
