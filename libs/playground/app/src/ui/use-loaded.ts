import { useEffect, useState } from 'react';
import { errorText } from '../model/problems.js';

/** The result of the newest `load`, which must be memoised. The previous result stays until the next arrives. */
export function useLoaded<T>(load: () => Promise<T>): { value?: T; problem?: string } {
  const [result, setResult] = useState<{ value?: T; problem?: string }>({});
  useEffect(() => {
    let current = true;
    load().then(
      (value) => current && setResult({ value }),
      (error: unknown) => current && setResult({ problem: errorText(error) }),
    );
    return () => void (current = false);
  }, [load]);
  return result;
}
