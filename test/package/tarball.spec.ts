import { tarball } from './support/artifacts.js';
import { testHost } from './support/host-tests.js';

describe('the tarball in a Nest 11 CommonJS app on TypeORM 0.3', () => testHost('nest-11', tarball));
