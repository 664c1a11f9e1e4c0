/* Reads a stopped thread's registers: in DWARF's order for the unwinder, and as arguments. */
#include "sources/syscalls/probe/stop.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

bool stop_read(uint32_t tid, struct stop *out)
{
    struct user_regs_struct r;
    struct iovec room = {&r, sizeof r};
    errno = 0;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof r)
        return false;
#ifdef __x86_64__
    *out = (struct stop){{.value = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                    r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                          .pc = r.rip},
                         (int)r.orig_rax,
                         {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9},
                         (int64_t)r.rax};
#else
    *out = (struct stop){{.pc = r.pc}, (int)r.regs[8], .result = (int64_t)r.regs[0]};
    memcpy(out->registers.value, r.regs, sizeof r.regs);
    memcpy(out->arguments, r.regs, sizeof out->arguments);
    out->registers.value[PK_SP] = r.sp;
#endif
    out->registers.known = PK_ALL_KNOWN;
    /* The call may be its function's last instruction. */
    out->registers.is_return = true;
    return true;
}
