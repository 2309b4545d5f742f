import DefaultSequencer from '@jest/test-sequencer';

const isContract = ({ path }) => Number(/contract\/[\w-]+\.spec/.test(path));

/** Without earlier timings, Jest starts the largest files first. An adapter's contract is a small file that takes longest. */
export default class Sequencer extends DefaultSequencer {
  async sort(tests) {
    return (await super.sort(tests)).toSorted((a, b) => isContract(b) - isContract(a));
  }
}
