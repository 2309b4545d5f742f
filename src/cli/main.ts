#!/usr/bin/env node
import { Logger } from '@nestjs/common';
import { migrateCommand } from './migrate-command.js';
import { reencryptCommand } from './reencrypt-command.js';

// A command reports for itself.
Logger.overrideLogger(false);

const args = process.argv.slice(2);
const result = args[0] === 'reencrypt' ? reencryptCommand(args.slice(1)) : migrateCommand(args);
result.then(
  ({ output, exitCode }) => {
    console.log(output);
    process.exitCode = exitCode;
  },
  (error: NodeJS.ErrnoException) => {
    console.error(`nestjs-agui: ${error.message || error.code}`);
    process.exitCode = 1;
  },
);
