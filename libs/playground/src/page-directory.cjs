// CommonJS, because __dirname is the one way to learn a path that both builds of the package can load.
const { basename, dirname, join } = require('node:path');

const tree = join(__dirname, '../../..');
const isCompiled = basename(dirname(tree)) === 'dist';

module.exports = isCompiled ? join(tree, '../playground') : join(tree, 'dist/playground');
