// In a thread of its own, so that nothing delays the lock's refresh, and the library's signal handlers stay
// out of the app. CommonJS, so that it knows its own path in both builds of the package.
const path = require('node:path');
const { parentPort, workerData } = require('node:worker_threads');

/** @type {string | undefined} Undefined in a bundle, where `__filename` would be the app's main file. */
exports.workerPath = module.filename;

const STALE_MS = 5000;
const RETRY_MS = 250;

/**
 * Holds the lock until any message arrives. Failing to get it, or losing it, is the worker's error.
 * @param {string} directory
 * @param {import('node:worker_threads').MessagePort} port
 */
async function hold(directory, port) {
  const unlock = await require('proper-lockfile').lock(directory, {
    lockfilePath: path.join(directory, 'lock'),
    stale: STALE_MS,
    // Long enough for the lock of a killed process to go stale.
    retries: { retries: (STALE_MS + 1500) / RETRY_MS, factor: 1, minTimeout: RETRY_MS },
  });
  port.once('message', () => void unlock().then(() => port.postMessage('released')));
  port.postMessage('ready');
}

if (require.main === module && parentPort) void hold(workerData, parentPort);
