/**
 * A map for large values that come and go quickly. In a plain Map, the tables that it has outgrown go on pointing
 * at deleted values until a full collection, so V8 would copy every finished request to the old generation.
 */
export class TransientMap<K, V> {
  private readonly cells = new Map<K, { value?: V }>();

  get size(): number {
    return this.cells.size;
  }

  get(key: K): V | undefined {
    return this.cells.get(key)?.value;
  }

  set(key: K, value: V): void {
    this.cells.set(key, { value });
  }

  delete(key: K): void {
    const cell = this.cells.get(key);
    if (cell) cell.value = undefined;
    this.cells.delete(key);
  }

  values(): V[] {
    return Array.from(this.cells.values(), ({ value }) => value!);
  }
}
