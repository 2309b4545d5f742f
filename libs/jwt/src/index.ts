export { JwtAuthoriser, type JwtUser } from './jwt.authoriser.js';
export type { JwtOptions } from './jwt.options.js';
