import { describe } from 'vitest';
import { storeBehaviour } from './behaviour.js';

describe('the embedded store', () => storeBehaviour(() => undefined));
