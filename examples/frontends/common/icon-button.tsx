import type { LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactElement } from 'react';

type IconButtonProps = ComponentProps<'button'> & { label: string; icon: LucideIcon };

export function IconButton({ label, icon: Icon, className = '', ...props }: IconButtonProps): ReactElement {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...props}>
      <Icon size={18} />
    </button>
  );
}
