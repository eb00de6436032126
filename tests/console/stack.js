// The real binary, with a MariaDB and a Redis of its own on loopback, started as `make run` starts them.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';

const SCRIPT = fileURLToPath(new URL('../../deploy/local/priced-local', import.meta.url));

/** @param {import('node:net').Server} server */
export async function listen(server, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  return /** @type {import('node:net').AddressInfo} */ (server.address()).port;
}

/** A port is free again until its server starts, so two stacks could be given the same one. */
const given = new Set();

/** @returns {Promise<number>} */
async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  if (given.has(port)) return freePort();
  given.add(port);
  return port;
}

/**
 * @param {Record<string, string>} settings @param {string} [token] for `api`
 * @returns {Promise<{url: string, data: string, redisPort: number, stop: () => Promise<void>,
 *   api: (method: string, path: string, body?: object | string) => Promise<any>}>}
 */
export async function startStack(settings, token, attempts = 3) {
  const [port, mysqlPort, redisPort] = [await freePort(), await freePort(), await freePort()];
  const data = mkdtempSync(`${tmpdir()}/priced-console-`);
  const child = spawn('setpriv', ['--pdeathsig', 'TERM', SCRIPT], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      PATH: process.env.PATH,
      PRICED_BINARY: process.env.PRICED_BINARY,
      PRICED_LISTEN: `127.0.0.1:${port}`,
      PRICED_LOCAL_MYSQL_PORT: `${mysqlPort}`,
      PRICED_LOCAL_REDIS_PORT: `${redisPort}`,
      PRICED_LOCAL_DATA: data,
      PRICED_CURRENCY: 'USD',
      ...settings,
    },
  });
  const exited = once(child, 'exit');
  const serving = new Promise((resolve) =>
    child.stdout.on('data', (text) => text.includes('is serving') && resolve(true)),
  );
  const stop = async () => {
    child.kill();
    await exited;
    rmSync(data, { recursive: true, force: true });
  };
  if ((await Promise.race([serving, exited])) !== true) {
    // Another program may have taken one of the ports meanwhile.
    await stop();
    assert(attempts > 1, 'the servers did not start');
    return startStack(settings, token, attempts - 1);
  }
  const url = `http://127.0.0.1:${port}`;
  /**
   * Null for a 404. A busy machine may answer 503, which asks for another try.
   * @param {string} method @param {string} path @param {object | string} [body]
   * @returns {Promise<any>}
   */
  async function api(method, path, body, tries = 50) {
    const response = await fetch(url + path, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    if (response.status >= 503 && tries > 0) {
      await new Promise((resume) => setTimeout(resume, 200));
      return api(method, path, body, tries - 1);
    }
    assert(response.ok || response.status === 404, `${method} ${path}: ${text}`);
    return response.ok && text ? JSON.parse(text) : null;
  }
  return { url, data, redisPort, stop, api };
}
