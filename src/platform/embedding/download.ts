// Downloads the embedding model and checks that it runs. The Dockerfile and the tests run this.
import { parseSettings } from '../settings/settings.js';
import { load } from './inference.js';

const { LOCAL_EMBEDDING_MODEL: name, HF_ENDPOINT: hub } = parseSettings(process.env);
await load({ name, hub });
