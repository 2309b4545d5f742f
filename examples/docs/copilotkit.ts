import { Module } from '@nestjs/common';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';

@Module({
  // Beside AguiModule.forRoot(...), anywhere in the app.
  imports: [AguiCopilotKitModule.forRoot()],
})
export class ChatModule {}
