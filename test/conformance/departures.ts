/** Broken streams that a consumer must reject, and that the module repairs. */
const repaired = [
  'chunk-conflicting-role-fatal',
  'chunk-conflicting-tool-name-fatal',
  'content-without-start-fatal',
  'custom-closes-chunk-stream-fatal',
  'event-after-run-finished-fatal',
  'first-chunk-missing-id-fatal',
  'first-tool-chunk-missing-name-fatal',
  'malformed-known-field-fatal',
  'open-message-at-run-finished-fatal',
  'reasoning-discipline-verified',
  'reasoning-message-wrong-role-fatal',
  'run-finished-with-active-subagent-fatal',
  'subagent-attribution-mismatch-fatal',
  'subagent-finished-unstarted-fatal',
  'subagent-started-missing-name-fatal',
  'unknown-enum-value-role-fatal',
];

/** For each stream, exactly the keys of its `expect` that do not hold. docs/specification.md gives the reasons. */
export const departures: Record<string, string[] | undefined> = {
  ...Object.fromEntries(repaired.map((name) => [name, ['outcome']])),

  // The server owns the history.
  'messages-snapshot-reconciles-by-id': ['messageCount', 'messages'],
  'unknown-part-in-message-list': ['messageCount', 'messages'],
  'era-current-peer-keeps-modern-content': ['eventTypes', 'outcome', 'request'],

  // The client gets one run of the module's own: RUN_STARTED, and one closing event that states how it ended.
  'run-error-first-run-continues': ['eventPaths', 'eventTypes'],
  'run-error-then-new-run-continues': ['eventPaths', 'eventTypes', 'runError'],
  'unknown-outcome-array-fatal': ['eventTypes'],
  'unknown-outcome-stripped': ['eventAbsentPaths'],

  // A patch operation loses the members that it does not define.
  'open-object-patch-op-extras': ['eventPaths'],

  // This one records a gap in the stock client. The specification says that a cut run is no success.
  'truncated-run-reported-as-completed': ['outcome'],
};
