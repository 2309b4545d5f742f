export { AguiTelemetry } from './telemetry.interceptor.js';
