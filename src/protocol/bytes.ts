/** The same bytes in pieces of `size`, of which only the last can be shorter. None is empty. */
export async function* inPieces(bytes: AsyncIterable<Uint8Array>, size: number): AsyncGenerator<Buffer> {
  let held: Uint8Array[] = [];
  let length = 0;
  const take = (): Buffer => {
    const piece = held.length > 1 ? Buffer.concat(held) : Buffer.from(held[0].buffer, held[0].byteOffset, length);
    [held, length] = [[], 0];
    return piece;
  };
  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length;) {
      const part = chunk.subarray(at, at + size - length);
      held.push(part);
      at += part.length;
      length += part.length;
      if (length === size) yield take();
    }
  }
  if (length) yield take();
}
