import {
  ApiBearerAuth,
  ApiBody,
  ApiConsumes,
  ApiHeader,
  ApiOperation,
  ApiQuery,
  ApiResponse,
  ApiTags,
} from '@nestjs/swagger';
import { OPERATIONS, type Operation } from './operations.js';
import { REFUSAL } from './schemas.js';

export interface AguiSwaggerOptions {
  /** Default: `AG-UI`. */
  tag?: string;
  /** The name that `addBearerAuth` was given, or `false` where the app signs users in another way. */
  bearerAuth?: string | false;
}

/** For `controllerDecorators`: describes the module's routes, with their parameters, bodies and answers. */
export function AguiSwagger({ tag = 'AG-UI', bearerAuth = 'bearer' }: AguiSwaggerOptions = {}): ClassDecorator {
  return (controller) => {
    ApiTags(tag)(controller);
    if (bearerAuth) ApiBearerAuth(bearerAuth)(controller);
    const routes = Object.getPrototypeOf(controller.prototype) as object;
    for (const [name, operation] of Object.entries(OPERATIONS)) {
      const descriptor = Object.getOwnPropertyDescriptor(routes, name);
      if (descriptor) for (const decorate of decoratorsOf(operation)) decorate(routes, name, descriptor);
    }
  };
}

function decoratorsOf({
  summary,
  query = {},
  header,
  consumes,
  body,
  status = 200,
  content,
}: Operation): MethodDecorator[] {
  return [
    ApiOperation({ summary }),
    ...Object.entries(query).map(([name, schema]) =>
      ApiQuery({
        name,
        schema,
        required: false,
        ...(schema.type === 'object' && { style: 'deepObject', explode: true }),
      }),
    ),
    ...(header ? [ApiHeader({ name: header, required: false })] : []),
    ...(consumes ? [ApiConsumes(consumes)] : []),
    ...(body ? [ApiBody({ schema: body })] : []),
    ApiResponse({ status, description: summary, content }),
    ApiResponse({ status: 'default', description: 'A refusal, with a stable code', schema: REFUSAL }),
  ];
}
