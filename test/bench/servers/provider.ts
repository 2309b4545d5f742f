import { gemini, MockProvider } from 'nestjs-agui/testing';
import { announce, DELTA, orderOf } from './script.js';

const provider = await MockProvider.start(({ text }) => ({ text: Array(orderOf(text).deltas).fill(DELTA) }), {
  formats: [gemini],
  record: false,
});
announce(new URL(provider.origin).port);
