import { bigint, integer, key, now, optional, owner, primary, table, text, time, uuid } from './entity-columns.js';

export const blobEntities = [
  table(
    'agui_blobs',
    {
      id: primary(uuid),
      ...owner,
      digest: optional(key),
      envelope: optional(text),
      bytesKey: optional(uuid),
      size: optional(bigint),
      external: { type: 'boolean' },
      uses: { ...integer, default: 1 },
      createdAt: now,
      deleteAt: optional(time),
    },
    {
      indices: [
        { name: 'agui_blobs_content', columns: ['tenant', 'userId', 'digest'] },
        { name: 'agui_blobs_marked', columns: ['deleteAt'], where: 'delete_at IS NOT NULL' },
      ],
    },
  ),
  table(
    'agui_blob_references',
    {
      id: primary(uuid),
      blob: uuid,
      thread: optional(uuid),
      seq: optional(integer),
      run: optional(uuid),
      name: optional(key),
      mediaType: optional(text),
      checkAt: optional(time),
    },
    {
      foreignKeys: [
        {
          name: 'agui_blob_references_blob',
          target: 'agui_blobs',
          columnNames: ['blob'],
          referencedColumnNames: ['id'],
          onDelete: 'CASCADE',
        },
      ],
      indices: [
        { name: 'agui_blob_references_of_blob', columns: ['blob'] },
        { name: 'agui_blob_references_of_thread', columns: ['thread', 'name'] },
        { name: 'agui_blob_references_due', columns: ['checkAt'], where: 'check_at IS NOT NULL' },
      ],
    },
  ),
  table('agui_blob_chunks', { blob: primary(uuid), ordinal: primary(integer), bytes: { type: 'bytea' } }),
];
