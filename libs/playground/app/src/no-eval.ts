import { config } from 'zod/v4/core';

// The AG-UI schemas would otherwise probe for `eval`, which the page's policy forbids and reports.
config({ jitless: true });
