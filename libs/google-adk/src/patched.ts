/** The object with some members replaced. The original, which runs share, stays as it is. */
export const patched = <T extends object>(original: T, changes: object): T =>
  Object.assign(Object.create(original) as T, changes);
