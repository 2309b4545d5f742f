export { JwtAuthoriser, type JwtOptions, type JwtUser } from './jwt.authoriser.js';
