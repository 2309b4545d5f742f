import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

interface Link {
  sockets: [Socket, Socket];
  /** Its bytes vanish, and neither end learns that the other has gone. */
  silent: boolean;
  listens: boolean;
}

/** A network that fails on demand. */
export class TcpProxy {
  private mode: 'open' | 'refusing' | 'silent' | 'stalled' = 'open';
  private readonly links = new Set<Link>();
  private readonly server = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => this.accept(socket));
  /** Breaks each connection that sends LISTEN. */
  refusesListen = false;

  private constructor(private readonly target: () => { host: string; port: number }) {}

  static async start(target: TcpProxy['target']) {
    const proxy = new TcpProxy(target);
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  /** Returns the proxy, and the database's URL through it. */
  static async before(databaseUrl: string) {
    const { hostname, port } = new URL(databaseUrl);
    const proxy = await TcpProxy.start(() => ({ host: hostname, port: Number(port || 5432) }));
    return { proxy, url: onLoopback(databaseUrl, proxy.port) };
  }

  get port() {
    return (this.server.address() as AddressInfo).port;
  }

  /** How many working connections have sent LISTEN. */
  get listeners() {
    return [...this.links].filter(({ listens, silent }) => listens && !silent).length;
  }

  /** Breaks the open connections. New ones work. */
  cut() {
    for (const link of this.links) this.drop(link);
  }

  /** Breaks the open connections, and new ones until `restore`. */
  refuse() {
    this.mode = 'refusing';
    this.cut();
  }

  /** Leaves the open connections half-open for good, and new ones until `restore`. */
  silence() {
    this.mode = 'silent';
    for (const link of this.links) link.silent = true;
  }

  /** Reads nothing until `restore`, and loses nothing. */
  stall() {
    this.mode = 'stalled';
    for (const { sockets } of this.links) for (const socket of sockets) socket.pause();
  }

  restore() {
    this.mode = 'open';
    for (const { sockets } of this.links) for (const socket of sockets) socket.resume();
  }

  close() {
    this.server.close();
    this.cut();
  }

  private accept(client: Socket) {
    if (this.mode === 'refusing') return void client.resetAndDestroy();
    const server = connect({ ...this.target(), noDelay: true, allowHalfOpen: true });
    const link: Link = { sockets: [client, server], silent: this.mode === 'silent', listens: false };
    this.links.add(link);
    client.on('data', (bytes) => {
      link.listens ||= bytes.includes('LISTEN ');
      if (link.listens && this.refusesListen) this.drop(link);
    });
    this.forward(link, client, server);
    this.forward(link, server, client);
  }

  private forward(link: Link, from: Socket, to: Socket) {
    from.on('data', (bytes) => link.silent || to.write(bytes));
    from.on('end', () => (link.silent ? from === link.sockets[0] && link.sockets[1].destroy() : to.end()));
    from.on('error', () => link.silent || this.drop(link));
    from.on('close', () => link.sockets.every(({ destroyed }) => destroyed) && this.links.delete(link));
    if (this.mode === 'stalled') from.pause();
  }

  private drop(link: Link) {
    for (const socket of link.sockets) socket.destroy();
    this.links.delete(link);
  }
}

export function onLoopback(url: string, port: number) {
  return Object.assign(new URL(url), { hostname: '127.0.0.1', port }).href;
}
