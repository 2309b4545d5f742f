import type { Context, RunAgentParameters, Tool } from '@ag-ui/client';
import type { ThreadSummary } from 'nestjs-agui/client';
import { savedStore } from './saved.js';

export const CONFIRM_ACTION: Tool = {
  name: 'confirm_action',
  description: 'Ask the user to confirm an action before you take it.',
  parameters: {
    type: 'object',
    properties: { question: { type: 'string', description: 'What the user is asked to confirm' } },
    required: ['question'],
  },
};

export const GET_LOCAL_TIME: Tool = {
  name: 'get_local_time',
  description: "Read the current time and time zone from the user's browser.",
  parameters: { type: 'object', properties: {} },
};

export const BUILT_IN_TOOLS = [CONFIRM_ACTION, GET_LOCAL_TIME];

interface RequestSettings {
  context: Context[];
  forwardedProps: unknown;
  declaredTools: Tool[];
  disabledTools: string[];
}

// Session storage belongs to one tab and goes when it closes. An empty token means "use cookies", null signed out.
export const token = savedStore<string | null>(sessionStorage, 'token', null);

/** One of the user's threads, by which a new token can be told to belong to the same user. */
export const ownThread = savedStore<Pick<ThreadSummary, 'threadId' | 'createdAt'> | null>(sessionStorage, 'own', null);

export const requestSettings = savedStore<RequestSettings>(sessionStorage, 'request', {
  context: [],
  forwardedProps: {},
  declaredTools: [],
  disabledTools: [],
});

export const theme = savedStore<'light' | 'dark' | null>(localStorage, 'theme', null);

export function offeredTools(): Tool[] {
  const { declaredTools, disabledTools } = requestSettings.get();
  return [...BUILT_IN_TOOLS, ...declaredTools].filter(({ name }) => !disabledTools.includes(name));
}

export function runParameters(): RunAgentParameters {
  const { context, forwardedProps } = requestSettings.get();
  return { context: context.filter((row) => row.description || row.value), forwardedProps };
}
