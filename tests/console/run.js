// Runs every *.test.js in one process, so that they share the browser and the servers.
import { readdirSync } from 'node:fs';
import { after, describe } from 'node:test';
import { stopAll } from './support.js';

describe('the console', async () => {
  after(stopAll);
  for (const name of readdirSync(new URL('.', import.meta.url)).sort())
    if (name.endsWith('.test.js')) await import(`./${name}`);
});
