/** Runs in the replica, and answers each message with the size of its live heap and buffers. */
export default function probeHeap() {
  process.on('message', () => {
    globalThis.gc!();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    process.send!(heapUsed + arrayBuffers);
  });
}
