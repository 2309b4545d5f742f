import './no-eval.js';
import { createRoot } from 'react-dom/client';
import { App } from './shell/app.js';
import './styles/index.css';

const root = document.getElementById('root')!;
createRoot(root).render(<App apiUrl={new URL(root.dataset.api!, location.href).href} />);
