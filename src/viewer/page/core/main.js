// Starts the viewer's page.
import {startShell} from './shell.js';

startShell();
