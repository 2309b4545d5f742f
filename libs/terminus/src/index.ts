import { Injectable } from '@nestjs/common';
import { HealthIndicatorService, type HealthIndicatorResult } from '@nestjs/terminus';
import { AguiService } from '../../../src/index.js';

/** Down while the database does not answer, and from the start of a shutdown. Use it for readiness. */
@Injectable()
export class AguiHealthIndicator {
  constructor(
    private readonly indicators: HealthIndicatorService,
    private readonly agui: AguiService,
  ) {}

  async check(key: string = 'agui'): Promise<HealthIndicatorResult> {
    const health = await this.agui.health();
    const indicator = this.indicators.check(key);
    return health.database && !health.draining ? indicator.up({ ...health }) : indicator.down({ ...health });
  }
}
