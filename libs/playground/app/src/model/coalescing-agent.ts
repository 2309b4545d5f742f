import type { AgentStateMutation, AgentSubscriber, BaseEvent, RunAgentInput } from '@ag-ui/client';
import { AguiHttpAgent } from 'nestjs-agui/client';
import type { Observable } from 'rxjs';

/** Rebuilds `messages` once per network read instead of once per event, since each rebuild walks the whole thread. */
export class CoalescingAgent extends AguiHttpAgent {
  protected override apply(
    input: RunAgentInput,
    events: Observable<BaseEvent>,
    subscribers: AgentSubscriber[],
  ): Observable<AgentStateMutation> {
    return super.apply(input, events, subscribers, { coalesce: true });
  }
}
