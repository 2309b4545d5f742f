#!/usr/bin/env node
import { migrateCommand } from './migrate-command.js';

migrateCommand(process.argv.slice(2)).then(
  ({ output, exitCode }) => {
    console.log(output);
    process.exitCode = exitCode;
  },
  (error: NodeJS.ErrnoException) => {
    console.error(`nestjs-agui: ${error.message || error.code}`);
    process.exitCode = 1;
  },
);
