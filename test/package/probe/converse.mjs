// Boots an app with one adapter, and prints the answer of a turn in which the model calls one of the app's tools.
import { agents } from './agents.mjs';
import { load, subpath } from './load.mjs';

const { NestFactory } = await load('@nestjs/core');
const { AguiAgent, AguiTool } = await load('nestjs-agui');
const { AguiTester, AguiTestingModule, gemini, MockProvider } = await load('nestjs-agui/testing');
const [, adapter] = Object.entries(await load(`nestjs-agui/${subpath}`)).find(([name]) => name.endsWith('Adapter'));

const script = ({ results }) =>
  results.length ? `It is ${results[0].text}` : { calls: [{ name: 'weather', args: {} }] };
const provider = await MockProvider.start(script, { formats: [gemini] });

class Probe {
  create() {
    return agents[subpath](load, provider);
  }

  weather() {
    return 'sunny';
  }
}
AguiTool({ description: 'The weather' })(
  Probe.prototype,
  'weather',
  Object.getOwnPropertyDescriptor(Probe.prototype, 'weather'),
);
AguiAgent({ name: 'probe', adapter })(Probe);

const database = { url: process.env.AGUI_DATABASE_URL, schema: process.env.AGUI_DATABASE_SCHEMA, migrate: true };
const root = { module: class AppModule {}, imports: [AguiTestingModule.forRoot({ database })], providers: [Probe] };
const app = await NestFactory.createApplicationContext(root, { logger: ['error'], abortOnError: false });
const { text, error } = await app.get(AguiTester).thread('probe', 'alice').send('How is the weather?');
console.log(error?.message ?? text);
await app.close();
await provider.close();
