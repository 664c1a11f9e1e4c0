/* Keeps the process alive when a file that it has mapped, such as a binary, is cut short. */
#pragma once

/*
 * From now on, what is gone from a private mapping reads as zeros, also inside libraries that map
 * files themselves. Any other SIGBUS is as fatal as before. It is for main, not for libraries.
 */
void survive_truncation(void);
