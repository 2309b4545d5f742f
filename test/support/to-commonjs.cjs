const { transformSync } = require('@swc/core');

exports.process = (source) => transformSync(source, { module: { type: 'commonjs' }, jsc: { target: 'es2023' } });
