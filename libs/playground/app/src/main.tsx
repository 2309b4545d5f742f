import './no-eval.js';
import { createRoot } from 'react-dom/client';
import { Session } from './model/session.js';
import { App } from './shell/app.js';
import { ignoreSecondClicks } from './shell/second-clicks.js';
import './styles/index.css';

const root = document.getElementById('root')!;
const session = new Session(new URL(root.dataset.api!, location.href).href);
session.start();
ignoreSecondClicks();
createRoot(root).render(<App session={session} />);
