import { useState, type ComponentProps, type ReactNode } from 'react';
import { Icon, type IconName } from './icon.js';

type IconButtonProps = ComponentProps<'button'> & { icon: IconName; label: string };

export function IconButton({ icon, label, className = '', ...button }: IconButtonProps): ReactNode {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...button}>
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ label, text }: { label: string; text: () => string }): ReactNode {
  const [copied, setCopied] = useState(false);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!isSecureContext) return null;

  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text());
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return <IconButton icon={copied ? 'check' : 'copy'} label={copied ? 'Copied' : label} onClick={() => void copy()} />;
}
