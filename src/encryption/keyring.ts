import { NO_KEY, type EncryptionOptions } from '../config/encryption-options.js';
import { EncryptionKey } from './encryption-key.js';
import { logged, MissingKeyError } from './errors.js';

export function idOf(label: string): string {
  return label.split('.')[0];
}

/** The keys of the `encryption` option. Without the option it is empty. */
export class Keyring {
  readonly keys: EncryptionKey[];
  /** What new values are encrypted with. Without it, they are stored plain. */
  readonly current?: EncryptionKey;

  constructor({ keys = {}, current = NO_KEY }: EncryptionOptions = {}) {
    this.keys = Object.entries(keys).map(([id, base64]) => new EncryptionKey(id, base64));
    this.current = this.keys.find(({ id }) => id === current);
  }

  find(label: string): EncryptionKey | undefined {
    return this.keys.find((key) => key.label === label);
  }

  get(label: string): EncryptionKey {
    const key = this.find(label);
    if (!key) throw logged(new MissingKeyError(this.explainMissing(label)));
    return key;
  }

  explainMissing(label: string): string {
    const id = idOf(label);
    const problem = this.keys.some((key) => key.id === id)
      ? 'encryption.keys has a different key under that id'
      : 'encryption.keys lacks it';
    return `Stored data is encrypted with the key "${id}", but ${problem}.`;
  }
}
