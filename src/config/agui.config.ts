import { registerAs } from '@nestjs/config';
import { optionsFromEnvironment } from './environment.js';

/** The `agui` namespace of `@nestjs/config`, read from `AGUI_*` variables. */
export const aguiConfig = registerAs('agui', () => optionsFromEnvironment(process.env));
