import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import pg from 'pg';
import { Sql } from '../../src/sessions/postgres/sql.js';

function message(type: string, body: string) {
  const bytes = Buffer.from(`${type}\0\0\0\0${body}`);
  bytes.writeInt32BE(bytes.length - 1, 1);
  return bytes;
}

it('survives a connection that Postgres ends in the same packet as it accepts it', async () => {
  const [accepted, ready] = [message('R', '\0\0\0\0'), message('Z', 'I')];
  const packet = Buffer.concat([accepted, ready, message('E', 'SFATAL\0C57P01\0Mterminating connection\0\0')]);
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(packet)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const pool = new pg.Pool({ host: '127.0.0.1', port: (server.address() as AddressInfo).port, user: 'app' });
  try {
    const sql = new Sql(pool, '', { prepare: false });
    await expect(sql.foreign('SELECT 1')).rejects.toMatchObject({ code: 'database_unavailable' });
  } finally {
    await pool.end();
    server.close();
  }
});
