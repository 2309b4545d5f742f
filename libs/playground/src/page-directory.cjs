// CommonJS, because __dirname is the one way to learn a path that both builds of the package can load.
const path = require('node:path');

const tree = path.join(__dirname, '../../..');
const isCompiled = path.basename(path.dirname(tree)) === 'dist';

module.exports = path.join(tree, isCompiled ? '../playground' : 'dist/playground');
