const NOT_FOUND = new Set<unknown>(['ERR_MODULE_NOT_FOUND', 'MODULE_NOT_FOUND']);

/** Runs `load`, and turns the absence of one of the optional `packages` into the command that installs them. */
export async function importPeer<T>(packages: string[], load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const isNamed = (name: string): boolean => message.includes(`'${name}'`) || message.includes(`'${name}/`);
    const missing = NOT_FOUND.has(code) && packages.find(isNamed);
    if (!missing) throw error;
    throw new Error(`${missing} is not installed. Run: npm install ${packages.join(' ')}`, { cause: error });
  }
}
