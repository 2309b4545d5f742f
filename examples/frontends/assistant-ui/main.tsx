import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import '../shared/layout.css';
import { SignedIn } from '../shared/sign-in';
import '../shared/theme.css';
import { App } from './app';
import './thread.css';

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <SignedIn>{(token) => <App token={token} />}</SignedIn>
  </StrictMode>,
);
