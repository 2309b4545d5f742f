import { Injectable } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { RemoteAdapter, type RemoteEndpoint } from 'nestjs-agui/remote';
import { z } from 'zod';

@Injectable()
export class BookingTools {
  @AguiTool({ description: 'Book a hotel', parameters: z.object({ city: z.string() }), needsApproval: true })
  bookHotel({ city }: { city: string }, run: AguiRun): string {
    return `Booked a hotel in ${city} for ${run.user.id}.`;
  }
}

@AguiAgent({ name: 'trips', adapter: RemoteAdapter, tools: [BookingTools], options: { idleTimeoutMs: 60_000 } })
export class TripsAgent {
  create(run: AguiRun): RemoteEndpoint {
    return {
      url: process.env.TRIPS_URL ?? 'http://127.0.0.1:8001',
      headers: { 'x-user-id': encodeURIComponent(run.user.id) },
    };
  }
}
