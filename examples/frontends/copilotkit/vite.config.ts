import { mergeConfig } from 'vite';
import base from '../vite.config';

export default mergeConfig(base, {
  build: { rolldownOptions: { input: ['copilotkit/index.html', 'copilotkit/minimal/index.html'] } },
});
