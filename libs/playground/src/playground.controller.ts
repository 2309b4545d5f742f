import { applyDecorators, Controller, Get, Req, Res, type Type } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { AguiService } from '../../../src/index.js';
import { PlaygroundAssets } from './playground-assets.js';
import { contentSecurityPolicy, renderPage } from './playground-page.js';
import type { PlaygroundSettings } from './playground.options.js';

const CACHE_FOR_GOOD = 'private, max-age=31536000, immutable';

export function createPlaygroundController(settings: PlaygroundSettings): Type {
  @applyDecorators(...(settings.controllerDecorators ?? []))
  @Controller(settings.path)
  class AguiPlaygroundController {
    constructor(
      private readonly host: HttpAdapterHost,
      private readonly agui: AguiService,
      private readonly assets: PlaygroundAssets,
    ) {}

    @Get()
    async page(@Req() request: unknown, @Res() response: unknown): Promise<void> {
      const { version } = await this.assets.load();
      const url: string = this.host.httpAdapter.getRequestUrl(request);
      this.send(response, 'text/html', 'no-cache', renderPage(settings, { url, prefix: this.agui.prefix, version }));
    }

    @Get('app.js')
    async script(@Res() response: unknown): Promise<void> {
      this.send(response, 'text/javascript', CACHE_FOR_GOOD, (await this.assets.load()).script);
    }

    @Get('app.css')
    async styles(@Res() response: unknown): Promise<void> {
      this.send(response, 'text/css', CACHE_FOR_GOOD, (await this.assets.load()).styles);
    }

    /** Writes the response itself, because an interceptor that wraps results would turn the page into JSON. */
    private send(response: unknown, type: string, cacheControl: string, body: string): void {
      const headers = {
        'Content-Type': `${type}; charset=utf-8`,
        'Cache-Control': cacheControl,
        'Content-Security-Policy': contentSecurityPolicy(settings),
        'Referrer-Policy': 'no-referrer',
        'X-Content-Type-Options': 'nosniff',
      };
      for (const [name, value] of Object.entries(headers)) this.host.httpAdapter.setHeader(response, name, value);
      this.host.httpAdapter.reply(response, body);
    }
  }
  return AguiPlaygroundController;
}
