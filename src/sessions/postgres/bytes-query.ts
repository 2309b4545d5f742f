import pg from 'pg';

const BIND = 'B'.charCodeAt(0);
const [TEXT, BINARY] = [0, 1];

function integer(size: 2 | 4, value: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntBE(value, 0, size);
  return bytes;
}

/**
 * A statement without a result, whose buffers go to the socket as they are. The driver would copy each one twice, and
 * for a large file that garbage costs more to collect than the file does to store.
 */
export class BytesQuery extends pg.Query {
  constructor(
    private readonly statement: string,
    private readonly parameters: (string | Buffer)[],
    /** The driver reads it by this name. */
    readonly query_timeout?: number,
  ) {
    super(statement);
  }

  override submit = (connection: pg.Connection): void => {
    connection.stream.cork();
    connection.parse({ name: '', text: this.statement, types: [] }, true);
    for (const piece of this.bindMessage()) connection.stream.write(piece);
    connection.execute({}, true);
    connection.sync();
    connection.stream.uncork();
  };

  /** https://www.postgresql.org/docs/current/protocol-message-formats.html */
  private bindMessage(): Buffer[] {
    const count = integer(2, this.parameters.length);
    const formats = this.parameters.map((value) => integer(2, typeof value === 'string' ? TEXT : BINARY));
    const values = this.parameters.map((value) => (typeof value === 'string' ? Buffer.from(value) : value));
    const [unnamed, noResultFormats] = [Buffer.of(0), integer(2, 0)];
    const sized = values.flatMap((value) => [integer(4, value.length), value]);
    const body = [unnamed, unnamed, count, ...formats, count, ...sized, noResultFormats];
    const length = body.reduce((sum, piece) => sum + piece.length, 4);
    return [Buffer.of(BIND), integer(4, length), ...body];
  }
}
