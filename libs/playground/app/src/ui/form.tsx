import type { ComponentProps, KeyboardEventHandler, ReactNode } from 'react';

/** A form that the browser validates but never posts. */
export function Form({
  onSubmit,
  ...form
}: Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit: () => unknown }): ReactNode {
  return (
    <form
      {...form}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

/** Handles Escape, which then does not also close the drawer around it. */
export function onEscape(action: () => void): KeyboardEventHandler {
  return (event) => {
    if (event.key !== 'Escape') return;
    event.preventDefault();
    action();
  };
}
