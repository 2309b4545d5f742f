import { Store, useStore } from './store.js';

const PREFIX = `agui-playground:${location.pathname.replace(/\/$/, '')}:`;
/** Where the client keeps the results of frontend tools. */
const CLIENT_PREFIX = 'nestjs-agui.';

const drafts = new Map<string, Store<unknown>>();

/** A store that survives a reload. */
export function savedStore<T>(storage: Storage, name: string, initial: T): Store<T> {
  const key = PREFIX + name;
  const saved = storage.getItem(key);
  const store = new Store(saved === null ? initial : (JSON.parse(saved) as T));
  store.subscribe(() => {
    storage.removeItem(key);
    try {
      if (store.get() !== undefined) storage.setItem(key, JSON.stringify(store.get()));
    } catch {
      // Too large for the storage, as a file can be, so it lasts only as long as the page.
    }
  });
  return store;
}

/** Work that the user has typed and the server does not have yet. It outlasts its form and a reload. */
export function draft<T>(name: string): Store<T | undefined> {
  if (!drafts.has(name)) drafts.set(name, savedStore<unknown>(sessionStorage, `draft:${name}`, undefined));
  return drafts.get(name) as Store<T | undefined>;
}

export function useDraft<T>(name: string): [value: T | undefined, set: (value: T | undefined) => void] {
  const store = draft<T>(name);
  return [useStore(store), store.set];
}

/** Leaves the app's own entries alone, since the page shares its origin with the app. */
export function clearSessionStorage(): void {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(PREFIX) || key.startsWith(CLIENT_PREFIX)) sessionStorage.removeItem(key);
  }
}
