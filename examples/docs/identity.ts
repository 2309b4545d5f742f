import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { AuthGuard } from '@nestjs/passport';
import { AguiModule, type AguiModuleOptions, type AguiUser } from 'nestjs-agui';
import { JwtAuthoriser } from 'nestjs-agui/jwt';
import { Users } from './services.js';

export const withOidc = AguiModule.forRoot({
  authoriser: new JwtAuthoriser({
    issuer: 'https://login.example.com/realms/shop',
    audience: 'shop-api',
    claims: { tenant: 'org', roles: 'realm_access.roles' },
  }),
});

export const cognito = new JwtAuthoriser({
  issuer: 'https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_example',
  clientId: 'your-app-client-id',
  claims: { roles: 'cognito:groups' },
});

export const entra = new JwtAuthoriser({
  issuer: 'https://login.microsoftonline.com/{tenantid}/v2.0',
  audience: 'your-application-id',
  tenants: ['00000000-0000-0000-0000-000000000001'],
  claims: { id: 'oid' },
});

export const withPassport: AguiModuleOptions = {
  guards: [AuthGuard('jwt')],
  user: (request: { user: { sub: string; org?: string } }): AguiUser => ({
    id: request.user.sub,
    tenant: request.user.org,
  }),
};

interface SessionRequest {
  cookies?: Record<string, string>;
  userId?: string | null;
}

@Injectable()
export class SessionGuard implements CanActivate {
  constructor(private readonly users: Users) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<SessionRequest>();
    request.userId = await this.users.idForToken(request.cookies?.session ?? '');
    return true;
  }
}

export const withCookies: AguiModuleOptions = {
  guards: [SessionGuard],
  user: (request: SessionRequest) => request.userId,
};
