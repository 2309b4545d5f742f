import { AguiAgent } from 'nestjs-agui';
import { RemoteAdapter } from 'nestjs-agui/remote';
import { remoteAt } from './script.js';
import { serve } from './serve.js';

@AguiAgent({ name: 'scripted', adapter: RemoteAdapter })
class RelayAgent {
  create() {
    return remoteAt(process.env.REMOTE_URL);
  }
}

await serve({ providers: [RelayAgent] });
