import { Cluster } from '../kafka/cluster.js';
import { securityOf } from '../kafka/security.js';
import { messageOf } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import { Misuse, requireBrokers, type Settings } from '../settings/settings.js';

export function clusterOf(settings: Settings, log: Log): Cluster {
  const brokers = requireBrokers(settings);
  try {
    return new Cluster({ brokers, ...securityOf(settings), log });
  } catch (error) {
    throw new Misuse(messageOf(error));
  }
}
