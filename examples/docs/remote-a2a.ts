import { A2AClient } from '@a2a-js/sdk/client';
import { A2AAgent } from '@ag-ui/a2a';
import { AguiAgent } from 'nestjs-agui';
import { RemoteAdapter } from 'nestjs-agui/remote';

@AguiAgent({ name: 'partner', adapter: RemoteAdapter })
export class PartnerAgent {
  async create(): Promise<A2AAgent> {
    const client = await A2AClient.fromCardUrl(process.env.PARTNER_CARD_URL!);
    // The bridge's types name version 0.2 of the A2A SDK; this client is from 0.3.
    return new A2AAgent({ a2aClient: client as never });
  }
}
