import { load, subpath } from './load.mjs';

console.log(JSON.stringify(Object.keys(await load(`nestjs-agui/${subpath}`)).sort()));
