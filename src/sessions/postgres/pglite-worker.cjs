// CommonJS, so that it knows its own path in both builds of the package.
const { parentPort, workerData } = require('node:worker_threads');

/** @type {string | undefined} Undefined in a bundle, where `__filename` would be the app's main file. */
exports.workerPath = module.filename;

/**
 * Answers Postgres protocol messages, in order. `null` closes the database.
 * @param {string} directory
 * @param {import('node:worker_threads').MessagePort} port
 */
async function serve(directory, port) {
  const { PGlite } = require('@electric-sql/pglite');
  const database = await PGlite.create(directory);
  let previous = Promise.resolve();
  port.on('message', (/** @type {Uint8Array | null} */ message) => {
    previous = previous.then(async () => {
      // The reply is a view of a buffer that PGlite uses again.
      port.postMessage(message ? (await database.execProtocolRaw(message)).slice() : await database.close());
    });
  });
  port.postMessage('ready');
}

if (require.main === module && parentPort) void serve(workerData, parentPort);
