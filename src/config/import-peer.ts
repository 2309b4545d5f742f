const NOT_FOUND = new Set<unknown>(['ERR_MODULE_NOT_FOUND', 'MODULE_NOT_FOUND']);

class MissingPeerError extends Error {}

export function isMissingPeer(error: unknown): boolean {
  return error instanceof MissingPeerError;
}

/** Runs `load`, and turns the absence of one of the optional `packages` into the command that installs them. */
export async function importPeer<T>(packages: string[], load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const isNamed = (name: string): boolean => message.includes(`'${name}'`) || message.includes(`'${name}/`);
    const missing = NOT_FOUND.has(code) && packages.find(isNamed);
    if (!missing) throw error;
    throw new MissingPeerError(`${missing} is not installed. Run: npm install ${packages.join(' ')}`, { cause: error });
  }
}
