import { Agent } from '@openai/agents';
import { AguiAgent } from 'nestjs-agui';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';

@AguiAgent({ name: 'support', adapter: OpenAiAgentsAdapter, history: { maxTokens: 50_000, summarise: 'scribe' } })
export class SupportAgent {
  create(): Agent {
    return new Agent({ name: 'support', instructions: 'Help with orders.' });
  }
}

@AguiAgent({ name: 'scribe', adapter: OpenAiAgentsAdapter })
export class ScribeAgent {
  canAccess(): boolean {
    return false;
  }

  create(): Agent {
    return new Agent({ name: 'scribe', instructions: 'Write short, exact summaries.' });
  }
}
