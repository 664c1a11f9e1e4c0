/*
 * What pikes uses of Linux beyond the headers of Linux 4.18 and glibc 2.28. A build is the same
 * whichever headers it had, and an older kernel refuses at run time what it lacks.
 */
#pragma once

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From 424 on, every processor has the same numbers. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

/* gettid */
static inline pid_t current_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Such as "SEGV". NULL for a real-time signal. */
static inline const char *signal_abbreviation(int signal)
{
#define S(name) [SIG##name] = #name
    /* clang-format off */
    static const char names[][8] = {
        S(HUP), S(INT), S(QUIT), S(ILL), S(TRAP), S(ABRT), S(BUS), S(FPE), S(KILL), S(USR1),
        S(SEGV), S(USR2), S(PIPE), S(ALRM), S(TERM), S(STKFLT), S(CHLD), S(CONT), S(STOP), S(TSTP),
        S(TTIN), S(TTOU), S(URG), S(XCPU), S(XFSZ), S(VTALRM), S(PROF), S(WINCH), S(POLL), S(PWR),
        S(SYS),
    };
    /* clang-format on */
#undef S
    return signal > 0 && signal <= SIGSYS ? names[signal] : NULL;
}
