/* The names of Linux's error numbers. */
#pragma once

/* Such as "ENOENT". NULL for 0, and "E?" for one that Linux does not have. */
const char *errno_name(int number);
