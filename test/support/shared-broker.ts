import { startBroker } from './broker.js';
import { requirePrograms } from './programs.js';

export default async function setUp(project) {
  const [broker] = await Promise.all([startBroker(), requirePrograms()]);
  project.provide('broker', broker.address);
  return () => broker.stop();
}
