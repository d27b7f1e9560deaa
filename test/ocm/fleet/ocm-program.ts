import { freePorts, type Processes } from '../../real/servers/processes.ts';

/** Starts one of OCM's controllers. They all take these flags. Returns its process id. */
export async function startController(
  processes: Processes,
  name: string,
  command: string[],
  flags: { kubeconfig: string; namespace: string } & Record<string, unknown>,
) {
  const [port] = await freePorts(1);
  return processes.launch(name, command, {
    'disable-leader-election': true,
    listen: `127.0.0.1:${port}`,
    'kube-api-qps': 200,
    'kube-api-burst': 400,
    ...flags,
  });
}
