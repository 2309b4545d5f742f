import * as common from '@nestjs/common';
import * as core from '@nestjs/core';

// See to-commonjs.cjs.
Object.assign(globalThis, { importedNest: { common, core } });

export const { ThrottlerGuard, ThrottlerModule } = (await import('@nestjs/throttler')).default;
