import { stageEnvironment } from '../app/stage.ts';
import { ssmParameters } from '../aws/parameters.ts';
import { printJson } from '../config/yaml/print.ts';
import { diagnose } from '../doctor/doctor.ts';
import type { Finding } from '../doctor/finding.ts';
import { systemClock as clock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import { CliFailure } from './failure.ts';
import { terminalLog } from './terminal.ts';

export interface DoctorOptions {
  stage: string;
  json?: boolean;
}

function lines(finding: Finding, width: number): string {
  const head = `${finding.state === 'failed' ? 'FAILED ' : finding.state.padEnd(7)}  ${finding.check.padEnd(width)}  `;
  const fix = finding.state === 'failed' ? `\n${' '.repeat(head.length)}Fix: ${plainText(finding.fix)}` : '';
  return head + plainText(finding.detail) + fix;
}

export async function doctor({ stage, json }: DoctorOptions): Promise<void> {
  const source = { env: stageEnvironment(process.env, stage), getParameters: ssmParameters() };
  const findings = await diagnose(source, { clock, log: terminalLog() });
  const healthy = findings.every(({ state }) => state !== 'failed');
  const width = Math.max(...findings.map(({ check }) => check.length));
  console.log(json ? printJson({ healthy, findings }) : findings.map((finding) => lines(finding, width)).join('\n'));
  if (!healthy) throw new CliFailure('');
}
