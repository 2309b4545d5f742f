import { Controller, Get, Injectable, Module } from '@nestjs/common';
import { HealthCheck, HealthCheckService, TerminusModule, type HealthCheckResult } from '@nestjs/terminus';
import { AguiService, type AguiModuleOptions, type ExportedThread, type UsageRow } from 'nestjs-agui';
import { AguiTelemetry } from 'nestjs-agui/opentelemetry';
import { AguiSwagger } from 'nestjs-agui/swagger';
import { AguiHealthIndicator } from 'nestjs-agui/terminus';

export const observed: AguiModuleOptions = {
  controllerDecorators: [AguiSwagger()],
  interceptors: [AguiTelemetry],
};

@Controller('ready')
export class ReadinessController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly agui: AguiHealthIndicator,
  ) {}

  @Get()
  @HealthCheck()
  check(): Promise<HealthCheckResult> {
    return this.health.check([() => this.agui.check()]);
  }
}

@Module({ imports: [TerminusModule], providers: [AguiHealthIndicator], controllers: [ReadinessController] })
export class ReadinessModule {}

@Injectable()
export class Accounts {
  constructor(private readonly agui: AguiService) {}

  async close(tenant: string, userId: string): Promise<ExportedThread[]> {
    const threads: ExportedThread[] = [];
    for await (const thread of this.agui.export({ tenant, userId })) threads.push(thread);
    await this.agui.erase({ tenant, userId });
    return threads;
  }

  bill(tenant: string, from: Date, to: Date): Promise<UsageRow[]> {
    return this.agui.usage({ tenant, from, to, groupBy: ['model'], period: 'day' });
  }
}
