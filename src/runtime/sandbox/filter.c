/* An interpreter of classic BPF, and the arguments that pikes gives to the calls it judges. */
#include "runtime/sandbox/filter.h"

#include "base/bytes.h"
#include "base/macros.h"
#include "wire/atomic.h"
#include "wire/populate.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

struct machine {
    uint32_t a;
    uint32_t x;
    uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step,
                     const struct seccomp_data *call)
{
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        return step.k <= sizeof *call - sizeof step.k ? load_u32((const char *)call + step.k) : 0;
    case BPF_MEM:
        return machine->memory[step.k % BPF_MEMWORDS];
    case BPF_LEN:
        return sizeof *call;
    default:
        return step.k;
    }
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static uint32_t jump(struct sock_filter step, uint32_t a, uint32_t b)
{
    switch (BPF_OP(step.code)) {
    case BPF_JEQ:
        return a == b ? step.jt : step.jf;
    case BPF_JGT:
        return a > b ? step.jt : step.jf;
    case BPF_JGE:
        return a >= b ? step.jt : step.jf;
    case BPF_JSET:
        return a & b ? step.jt : step.jf;
    default:
        return step.k;
    }
}

uint32_t pk_filter_run(const struct sock_fprog *filter, const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine.a = load(&machine, step, call);
            break;
        case BPF_LDX:
            machine.x = load(&machine, step, call);
            break;
        case BPF_ST:
            machine.memory[step.k % BPF_MEMWORDS] = machine.a;
            break;
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = machine.x;
            break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand)
                return SECCOMP_RET_KILL;
            machine.a = compute(BPF_OP(step.code), machine.a, operand);
            break;
        case BPF_JMP:
            at += jump(step, machine.a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return SECCOMP_RET_KILL;
}

/* Stand-ins for arguments that are not constants. */
enum {
    ADDRESS = 0x10000000,
    SIZE = 1 << 20,
    ID = 1000,
    PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

/* A call is forbidden if any of its rows is. One that has none is judged with zeros. */
static const struct sample {
    int number;
    int arguments[5];
} samples[] = {
    {SYS_mmap, {0, SIZE, PROT_READ | PROT_WRITE, PRIVATE, -1}},
    {SYS_mmap, {ADDRESS, SIZE, PROT_NONE, PRIVATE | MAP_FIXED, -1}},
    {SYS_munmap, {ADDRESS, SIZE}},
    {SYS_madvise, {ADDRESS, SIZE, MADV_DONTNEED}},
    {SYS_madvise, {ADDRESS, SIZE, MADV_DONTDUMP}},
    {SYS_madvise, {ADDRESS, SIZE, MADV_RANDOM}},
    {SYS_madvise, {ADDRESS, SIZE, MADV_NOHUGEPAGE}},
    {SYS_madvise, {ADDRESS, SIZE, MADV_POPULATE_WRITE}},
    {SYS_mprotect, {ADDRESS, SIZE, PROT_NONE}},
    {SYS_mprotect, {ADDRESS, SIZE, PROT_READ | PROT_WRITE}},
    {SYS_mremap, {ADDRESS, SIZE, SIZE, MREMAP_MAYMOVE}},
    {SYS_msync, {ADDRESS, SIZE, MS_ASYNC}},
    {SYS_shmctl, {ID, IPC_STAT, ADDRESS}},
    {SYS_shmat, {ID, ADDRESS, SHM_REMAP}},
    {SYS_futex, {ADDRESS, FUTEX_WAIT, 0, ADDRESS}},
    {SYS_futex, {ADDRESS, FUTEX_WAKE, 1}},
    {SYS_tgkill, {ID, ID, 0}},
    {SYS_prctl, {PR_GET_NAME, ADDRESS}},
    {SYS_rt_sigprocmask, {SIG_BLOCK, ADDRESS, ADDRESS, 8}},
    {SYS_rt_sigprocmask, {SIG_SETMASK, ADDRESS, 0, 8}},
    {SYS_rt_sigprocmask, {-1, ADDRESS, 0, 8}},
    {SYS_rt_sigaction, {SIGTERM, ADDRESS, 0, 8}},
    {SYS_openat, {AT_FDCWD, ADDRESS, O_RDONLY | O_CLOEXEC | O_NONBLOCK}},
    {SYS_read, {ID, ADDRESS, SIZE}},
    {SYS_write, {ID, ADDRESS, SIZE}},
    {SYS_fstat, {ID, ADDRESS}},
    {SYS_close, {ID}},
    {SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID, ADDRESS}},
};

static void judge_sample(const struct sock_fprog *filter, const struct sample *sample,
                         struct pk_sandbox *sandbox)
{
    struct seccomp_data call = {sample->number, ARCHITECTURE, (uintptr_t)judge_sample};
    for (size_t i = 0; i < COUNT_OF(sample->arguments); i++)
        call.args[i] = (uint64_t)(int64_t)sample->arguments[i];
    uint32_t action = pk_filter_run(filter, &call) & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return;
    sandbox->forbidden.bits[call.nr / 64] |= BIT(call.nr % 64);
    if (action != SECCOMP_RET_ERRNO)
        sandbox->fatal.bits[call.nr / 64] |= BIT(call.nr % 64);
}

static bool punishes_patching(const struct sock_fprog *filter)
{
    static const struct sample patching[] = {
        {SYS_mmap, {ADDRESS, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
        {SYS_mprotect, {ADDRESS, SIZE, PROT_READ | PROT_EXEC}},
        {SYS_mprotect, {ADDRESS, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC}},
        {SYS_openat, {AT_FDCWD, ADDRESS, O_WRONLY | O_CLOEXEC}},
    };
    struct pk_sandbox verdicts = {0};
    for (const struct sample *sample = patching; sample < patching + COUNT_OF(patching); sample++)
        judge_sample(filter, sample, &verdicts);
    return PK_HAS_ANY(&verdicts.fatal, SYS_mmap, SYS_mprotect, SYS_openat);
}

void pk_filter_judge(const struct sock_fprog *filter, struct pk_sandbox *sandbox)
{
    struct pk_call_set sampled = {0};
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        judge_sample(filter, sample, sandbox);
        sampled.bits[sample->number / 64] |= BIT(sample->number % 64);
    }
    for (int number = 0; number < PK_PATCHING_CALLS; number++) {
        if (!pk_call_set_has(&sampled, number))
            judge_sample(filter, &(struct sample){.number = number}, sandbox);
    }
    if (punishes_patching(filter)) {
        sandbox->forbidden.bits[PK_PATCHING_CALLS / 64] |= BIT(PK_PATCHING_CALLS % 64);
        sandbox->fatal.bits[PK_PATCHING_CALLS / 64] |= BIT(PK_PATCHING_CALLS % 64);
    }
}

bool pk_filter_punishes_loading(const struct sock_fprog *filter)
{
    enum {
        FILE_MAPPING = MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE
    };
    static const struct sample loading[] = {
        {SYS_mmap, {0, SIZE, PROT_READ, MAP_PRIVATE | MAP_DENYWRITE, ID}},
        {SYS_mmap, {ADDRESS, SIZE, PROT_READ | PROT_EXEC, FILE_MAPPING, ID}},
        {SYS_mmap, {ADDRESS, SIZE, PROT_READ | PROT_WRITE, FILE_MAPPING, ID}},
        {SYS_mmap, {0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
        {SYS_mprotect, {ADDRESS, SIZE, PROT_READ}},
        {SYS_openat, {AT_FDCWD, ADDRESS, O_RDONLY | O_CLOEXEC}},
        {SYS_futex, {ADDRESS, FUTEX_WAIT_PRIVATE, 2}},
        {SYS_futex, {ADDRESS, FUTEX_WAKE_PRIVATE, 1}},
        {SYS_tgkill, {ID, ID, SIGURG}},
    };
    struct pk_sandbox verdicts = {0};
    for (const struct sample *sample = loading; sample < loading + COUNT_OF(loading); sample++)
        judge_sample(filter, sample, &verdicts);
    return PK_HAS_ANY(&verdicts.fatal, SYS_mmap, SYS_mprotect, SYS_openat, SYS_futex) ||
           pk_call_set_has(&verdicts.forbidden, SYS_tgkill) || punishes_patching(filter);
}
