import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { AguiWorkersModule } from 'nestjs-agui/workers';
import { userOf } from './script.js';
import { serve } from './serve.js';

@AguiAgent({ name: 'payer' })
class PayingAgent {
  async run(run: AguiRun): Promise<undefined> {
    await run.callTool('pay');
  }

  @AguiTool({ description: 'Pay an invoice', needsApproval: { approvers: ['manager'] } })
  pay() {}
}

/** A user's name is their role. */
function authorise(token: string) {
  const id = userOf(token);
  return id && { id, roles: [id] };
}

await serve(
  { imports: [AguiWorkersModule.forRoot({ loadUser: (user) => user })], providers: [PayingAgent] },
  { authoriser: { authorise } },
);
