import { startBroker } from './broker.js';

export default async function setUp(project) {
  const broker = await startBroker();
  project.provide('broker', broker.address);
  return () => broker.stop();
}
