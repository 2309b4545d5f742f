const INTERVAL_MS = 2000;

/** Repeats `action` whenever `isDue` says so and the tab is visible. Returns the function that ends it. */
export function poll(isDue: () => boolean, action: () => Promise<unknown>): () => void {
  let isBusy = false;
  const timer = setInterval(() => {
    if (isBusy || document.hidden || !isDue()) return;
    isBusy = true;
    void action().finally(() => (isBusy = false));
  }, INTERVAL_MS);
  return () => clearInterval(timer);
}
