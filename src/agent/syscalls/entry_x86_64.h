/* Where the stub of a patched `syscall` goes on x86-64. */
#pragma once

#include <stdbool.h>

/*
 * A stub jumps to these with the registers and the stack of its site. rcx is the address after the
 * site's call, and r11 is where to go on. They keep all that the instruction keeps. If the stub
 * must make the call itself, `enter` goes on five bytes later.
 */
struct pk_entries {
    void (*enter)(void);
    void (*returned)(void);
};

/* Code that is not baseline may have values in AVX registers, which cost more to save. */
const struct pk_entries *pk_entries_for(bool is_baseline) __attribute__((visibility("hidden")));
