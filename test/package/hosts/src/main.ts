import { Injectable, Module } from '@nestjs/common';
import { ConfigModule, type ConfigType } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { aguiConfig, AguiModule, type AguiAuthoriser } from 'nestjs-agui';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { EchoAgent, EndlessAgent } from './agents.js';

@Injectable()
class NameAuthoriser implements AguiAuthoriser {
  authorise(token: string): string {
    return token;
  }
}

@Module({
  imports: [
    AguiModule.forRootAsync({
      imports: [ConfigModule.forFeature(aguiConfig)],
      inject: [aguiConfig.KEY],
      useFactory: (config: ConfigType<typeof aguiConfig>) => ({ ...config, authoriser: NameAuthoriser }),
    }),
    AguiCopilotKitModule.forRoot(),
    AguiPlaygroundModule.forRoot(),
  ],
  providers: [EchoAgent, EndlessAgent],
})
class AppModule {}

async function main(): Promise<void> {
  const app = await NestFactory.create(AppModule, { logger: ['warn', 'error'] });
  if (process.env.SHUTDOWN_HOOKS) app.enableShutdownHooks();
  await app.listen(0, '127.0.0.1');
  console.log(`Listening on ${await app.getUrl()}`);
}

void main();
