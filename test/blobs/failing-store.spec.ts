import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { MemoryBlobStore } from '../encryption/memory-blob-store.js';
import { startBlobApp } from './support.js';

test('a blob that its store will not delete keeps no other blob from being swept', async () => {
  const store = new MemoryBlobStore();
  const app = await startBlobApp({ providers: [], options: { attachments: { store } } });
  try {
    const save = (text: string) =>
      app.blobs.save({ tenant: '', userId: 'ann' }, text, 'utf8', { id: randomUUID(), keepMs: 0 });
    const stuck = await save('stuck');
    jest.spyOn(store, 'delete').mockImplementation(async (key) => {
      if (key === stuck.id) throw new Error('Access denied');
      store.objects.delete(key);
    });
    await expect(app.sweep()).rejects.toThrow('Access denied');
    await save('later');
    for (let round = 0; round < 4; round++) await expect(app.sweep()).rejects.toThrow('Access denied');
    expect([...store.objects.keys()]).toEqual([stuck.id]);
  } finally {
    await app.close();
  }
});
