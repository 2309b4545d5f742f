import type { FrontendTool } from 'nestjs-agui/client';
import { z } from 'zod';

const titleArguments = z.object({ title: z.string() });

export const tools: FrontendTool[] = [
  {
    name: 'set_title',
    description: 'Set the title of the page',
    parameters: z.toJSONSchema(titleArguments),
    execute(args) {
      document.title = titleArguments.parse(args).title;
      return 'The title is set.';
    },
  },
];
