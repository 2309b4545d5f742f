import { useSyncExternalStore } from 'react';

/** A value that lives outside React and that components can follow. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: T) {}

  readonly get = (): T => this.value;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  update(changes: Partial<T>): void {
    this.set({ ...this.value, ...changes });
  }
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.subscribe, store.get);
}

/** A store that survives a reload. */
export function savedStore<T>(storage: Storage, name: string, initial: T): Store<T> {
  const key = `agui-playground:${location.pathname.replace(/\/$/, '')}:${name}`;
  const saved = storage.getItem(key);
  const store = new Store(saved === null ? initial : (JSON.parse(saved) as T));
  store.subscribe(() => storage.setItem(key, JSON.stringify(store.get())));
  return store;
}
