/** A shared object, such as a model, with one method replaced. The original stays as it is, and so does a mere name. */
export function withMethod<T>(original: T, name: string, method: (...args: never[]) => unknown): T {
  if (typeof original !== 'object' || original === null) return original;
  return new Proxy(original, {
    get: (target, key) => {
      if (key === name) return method;
      const value: unknown = Reflect.get(target, key);
      // Bound, since methods may use private fields.
      return typeof value === 'function' && key !== 'constructor' ? value.bind(target) : value;
    },
  });
}
