import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import '../common/layout.css';
import { SignedIn } from '../common/sign-in';
import '../common/theme.css';
import { App } from './app';
import './thread.css';

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <SignedIn>{(token) => <App token={token} />}</SignedIn>
  </StrictMode>,
);
