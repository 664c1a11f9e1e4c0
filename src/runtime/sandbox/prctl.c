/* Takes the place of libc's prctl, in libpikes and the agents, so as to see a sandbox coming. */
#include "runtime/sandbox/entering.h"

#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

__attribute__((weak, visibility("default"))) int prctl(int option, ...)
{
    va_list arguments;
    va_start(arguments, option);
    long b = va_arg(arguments, long), c = va_arg(arguments, long);
    long d = va_arg(arguments, long), e = va_arg(arguments, long);
    va_end(arguments);
    return (int)pk_sandbox_forward(SYS_prctl, option, b, c, d, e);
}
