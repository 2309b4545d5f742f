import { Injectable } from '@nestjs/common';
import { PostgresRepository, PostgresRunStore, StoreUnavailableError } from 'nestjs-agui/store';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames, textOf } from '../support/sse.js';
import { alice, gate, startWorkers } from './support.js';

let isAway = false;

class FlakyRunStore extends PostgresRunStore {
  override find(...args: Parameters<PostgresRunStore['find']>) {
    return isAway ? Promise.reject(new StoreUnavailableError()) : super.find(...args);
  }
}

@Injectable()
class FlakyRepository extends PostgresRepository {
  override readonly runs = new FlakyRunStore(this.database, this.codec, this.settings.timing.leaseMs);
}

test('an outage as a queued run begins does not tell its follower that the run has failed', async () => {
  const agent = scriptedAgent({ name: 'job' });
  const options = { repository: FlakyRepository, timing: { heartbeatMs: 100 } };
  const app = await startWorkers({ providers: [agent.provider], options });
  try {
    const first = gate();
    agent.script = async function* () {
      await first.opened;
      yield 'Done.';
    };
    const { threadId } = await app.workers.start(alice, 'job', 'one');
    const { runId } = await app.workers.start(alice, 'job', 'two', { threadId });
    const follow = () => app.fetch(`/threads/${threadId}/runs/${runId}/events`);
    const afterHeartbeat = await follow();

    isAway = true;
    first.open();
    await expect(frames(afterHeartbeat)).rejects.toThrow('terminated');
    isAway = false;
    expect(textOf(await frames(await follow()))).toBe('Done.');
  } finally {
    await app.close();
  }
});
