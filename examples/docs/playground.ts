import { Module, SetMetadata } from '@nestjs/common';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';

@Module({
  // Beside AguiModule.forRoot(...), anywhere in the app.
  imports: process.env.NODE_ENV === 'production' ? [] : [AguiPlaygroundModule.forRoot()],
})
export class DevToolsModule {}

const Public = (): ClassDecorator => SetMetadata('isPublic', true);

export const playground = AguiPlaygroundModule.forRoot({
  path: 'internal/chat',
  title: 'Support agents',
  controllerDecorators: [Public()],
});
