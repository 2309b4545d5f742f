import { Injectable } from '@nestjs/common';
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import pageDirectory from './page-directory.cjs';

export interface Bundle {
  script: string;
  styles: string;
  /** Changes with the content, so that browsers may cache both files for good. */
  version: string;
}

/** The prebuilt page. It is read on first use, so an app whose playground nobody opens pays nothing. */
@Injectable()
export class PlaygroundAssets {
  private bundle?: Bundle;

  async load(): Promise<Bundle> {
    return (this.bundle ??= await readBundle());
  }
}

async function readBundle(): Promise<Bundle> {
  const [script, styles] = await Promise.all([read('app.js'), read('app.css')]);
  return { script, styles, version: createHash('sha256').update(script).update(styles).digest('hex').slice(0, 12) };
}

function read(name: string): Promise<string> {
  return readFile(join(pageDirectory, name), 'utf8').catch((cause: unknown) => {
    const remedy = 'Run "npm run build" in a checkout; in a bundled server, mark nestjs-agui as external.';
    throw new Error(`The playground's ${name} is not in ${pageDirectory}. ${remedy}`, { cause });
  });
}
