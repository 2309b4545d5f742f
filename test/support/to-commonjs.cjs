// Before Node 24, jest cannot require an ES module. This rewrites the two dependencies that do.
const { transformSync } = require('@swc/core');

exports.process = (source, path, { supportsStaticESM }) => {
  if (supportsStaticESM) return { code: source };
  return path.includes('throttler')
    ? { code: source.replace(/require\("@nestjs\/(\w+)"\)/g, 'globalThis.importedNest.$1') }
    : transformSync(source, { module: { type: 'commonjs' }, jsc: { target: 'es2023' } });
};
