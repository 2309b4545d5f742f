import { mergeConfig } from 'vite';
import shared from '../vite.config';

export default mergeConfig(shared, {
  build: { rolldownOptions: { input: ['copilotkit/index.html', 'copilotkit/minimal/index.html'] } },
});
