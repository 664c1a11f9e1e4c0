/* Splits a command line by Windows' rules. Link with libpikes-read. */
#ifndef PIKES_WIN_SHELLAPI_H
#define PIKES_WIN_SHELLAPI_H

#include "windows.h"

/* The list ends in NULL. It is one block, for LocalFree or GlobalFree. */
PIKES_API LPWSTR *CommandLineToArgvW(LPCWSTR CommandLine, int *Count);

#endif
