/* Learns the ids and names of the calling thread and process. All of it is safe in a handler. */
#include "runtime/thread.h"

#include "wire/hash.h"
#include "wire/owner.h"

#include <errno.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* From glibc 2.35: where the thread's rseq area is, whose second word is the processor. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned int __rseq_size __attribute__((weak));

__thread struct pk_thread pk_thread = {PK_NO_PROCESS, PK_NO_PROCESS};

static uint64_t word_without_wiping;
uint64_t *pk_process_word = &word_without_wiping;

void pk_process_init(void)
{
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    madvise(page, size, MADV_WIPEONFORK);
    pk_process_word = page;
}

uint64_t pk_process_owner(void)
{
    if (!LOAD_RELAXED(pk_process_word))
        SWAP_IF(pk_process_word, 0, pk_owner_self());
    return LOAD_RELAXED(pk_process_word);
}

uint64_t pk_process_image(void)
{
    /* These bytes also seed the stack protector, so only a hash of them leaves the process. */
    const void *random = (const void *)getauxval(AT_RANDOM);
    return random ? pk_hash_bytes(0, random, 16) >> 16 : 0;
}

void pk_thread_update_plain(void)
{
    static const struct pikes_guid zeros;
    bool has_activity = memcmp(&pk_thread.activity, &zeros, sizeof zeros) != 0;
    pk_thread.plain = has_activity ? PK_NO_PROCESS : pk_thread.process;
}

void pk_thread_prepare(void)
{
    static const int32_t unknown_cpu = -1;
    int saved_errno = errno;
    uint64_t process = pk_process_owner();
    pk_thread.owner = pk_owner_with_tid(process, (uint32_t)PK_SYSCALL(SYS_gettid));
    uint64_t seed = pk_process_image() ^ pk_clock_read(PK_CLOCK_MONOTONIC);
    pk_thread.token = pk_hash_word(seed, pk_thread.owner) << 16;
    pk_thread.cpu = &unknown_cpu;
    if (&__rseq_size && __rseq_size)
        pk_thread.cpu = (const int32_t *)((char *)__builtin_thread_pointer() + __rseq_offset) + 1;
    PK_SYSCALL(SYS_prctl, PR_GET_NAME, pk_thread.name);
    __atomic_signal_fence(__ATOMIC_RELEASE);
    pk_thread.process = process;
    pk_thread_update_plain();
    errno = saved_errno;
}

uint32_t pk_thread_cpu(void)
{
    int cpu = LOAD_RELAXED(pk_thread.cpu);
    if (cpu < 0) {
        int saved_errno = errno;
        cpu = sched_getcpu();
        errno = saved_errno;
    }
    return cpu < 0 ? 0 : (uint32_t)cpu & 0xffff;
}

void pk_thread_describe(uint32_t cpu, struct pk_context *out)
{
    *out = (struct pk_context){pk_owner_pid(pk_thread.owner), pk_owner_tid(pk_thread.owner), cpu};
    memcpy(out->thread_name, pk_thread.name, sizeof out->thread_name);
    const char *name = program_invocation_short_name ? program_invocation_short_name : "";
    memcpy(out->process_name, name, strnlen(name, sizeof out->process_name - 1));
}
