import type { Rebuilding } from '../pipeline/figures/refresh.js';
import { count, say } from './terminal.js';

/** Rebuilding takes long on a large store, so a command says which week it has reached. */
export const SHOWING_PROGRESS: Rebuilding = {
  beforeRebuild(week, weeksLeft) {
    say(`Computing the panes of the week of ${week}, with ${count(weeksLeft - 1, 'week')} left after it.`);
    return true;
  },
};
