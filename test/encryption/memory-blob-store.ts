import { buffer } from 'node:stream/consumers';
import type { AguiBlobStore } from 'nestjs-agui';

/** An app's own `attachments.store`, whose bytes a test can look at and damage. */
export class MemoryBlobStore implements AguiBlobStore {
  readonly objects = new Map<string, Buffer>();

  async put(key: string, bytes: AsyncIterable<Uint8Array>) {
    this.objects.set(key, await buffer(bytes));
  }

  async *get(key: string) {
    yield this.objects.get(key)!;
  }

  async delete(key: string) {
    this.objects.delete(key);
  }

  dump() {
    return [...this.objects].map(([key, bytes]) => `${key} ${bytes.toString('latin1')}`).join('\n');
  }
}

export default new MemoryBlobStore();
