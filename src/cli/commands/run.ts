import { Command, InvalidArgumentError } from 'commander';
import { readEnvironment } from '../../platform/settings/settings.js';
import { ROLES, startService, type Role } from '../../service.js';
import { aborted, invocation, stopSignal } from '../invocation.js';

export const runCommand = new Command('run')
  .option('--roles <roles...>', `the roles to run, from ${ROLES.join(', ')} (default: all)`, addRoles)
  .action(async ({ roles }: { roles?: Role[] }) => {
    const { settings, log } = invocation(readEnvironment(), 'info');
    const signal = stopSignal();
    const service = await startService(settings, { log, roles });
    log.info({ roles: roles ?? ROLES }, 'Started');
    try {
      await Promise.race([service.crashed, aborted(signal)]);
    } finally {
      log.info('Draining');
      await service.stop();
    }
    log.info('Stopped');
  });

function addRoles(value: string, earlier: Role[] = []): Role[] {
  const roles = value.split(',').map((name) => ROLES.find((role) => role === name.trim()));
  if (!roles.every((role) => role !== undefined))
    throw new InvalidArgumentError(`The roles are ${ROLES.join(', ')}.`);
  return [...earlier, ...roles];
}
