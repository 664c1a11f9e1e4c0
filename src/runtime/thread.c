/* Learns the ids and names of the calling thread and process. All of it is safe in a handler. */
#include "runtime/thread.h"

#include "runtime/process_name.h"
#include "runtime/region.h"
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

enum {
    EPOCH_WORD = 1
};

static uint64_t words_without_wiping[EPOCH_WORD + 1];
uint64_t *pk_process_word = words_without_wiping;

/* Only assembly in the header may refer to it, which a link-time optimizer does not see. */
__attribute__((used)) __thread struct pikes_thread_ pikes_thread_ = {
    .epoch = PK_NO_CHUNK, .process_epoch = &words_without_wiping[EPOCH_WORD]};

void pk_process_init(void)
{
    size_t size = (size_t)getpagesize();
    uint64_t *page = pk_region_map(size);
    if (!page)
        return;
    PK_SYSCALL(SYS_madvise, page, size, MADV_WIPEONFORK);
    pk_process_word = page;
    uint32_t index;
    if (pk_region_take(&pk_sandbox()->word_count, 1, PK_SANDBOX_COPIES, &index))
        STORE(&pk_sandbox()->words[index], page);
}

uint64_t pk_process_owner(void)
{
    if (!LOAD_RELAXED(pk_process_word))
        SWAP_IF(pk_process_word, 0, pk_owner_self());
    return pk_owner_with_tid(LOAD_RELAXED(pk_process_word), 0);
}

uint64_t pk_process_epoch(void)
{
    static uint64_t epochs;
    uint64_t *word = &pk_process_word[EPOCH_WORD], epoch;
    while (!(epoch = LOAD(word)))
        SWAP_IF(word, 0, ADD(&epochs, 1));
    return epoch;
}

void pk_process_new_epoch(void)
{
    STORE(&pk_process_word[EPOCH_WORD], 0);
}

void pk_threads_lose_clock(void)
{
    struct pk_sandbox *sandbox = pk_sandbox();
    STORE(&sandbox->has_no_clock, true);
    for (size_t i = 0; i < PK_SANDBOX_COPIES; i++) {
        /* No thread's `process` has a thread id in it. */
        uint64_t *word = LOAD(&sandbox->words[i]);
        if (word && LOAD(word)) {
            SET_BITS(word, pk_owner_with_tid(0, 1));
            STORE(&word[EPOCH_WORD], 0);
        }
    }
}

bool pk_process_knows_itself(void)
{
    return LOAD_RELAXED(pk_process_word) || !pk_is_forbidden(SYS_getpid);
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
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (has_activity)
        STORE_RELAXED(&pikes_thread_.epoch, PK_NO_CHUNK);
}

bool pk_thread_prepare(void)
{
    static const uint16_t unknown_cpu = UINT16_MAX;
    if (LOAD(&pk_sandbox()->has_no_clock) || pk_is_forbidden(SYS_gettid) ||
        !pk_process_knows_itself())
        return false;
    int saved_errno = errno;
    uint64_t process = pk_process_owner();
    pk_thread.owner = pk_owner_with_tid(process, (uint32_t)PK_SYSCALL(SYS_gettid));
    uint64_t seed = pk_process_image() ^ pk_clock_read(PK_CLOCK_MONOTONIC);
    struct pikes_thread_ *thread = &pikes_thread_;
    thread->process_epoch = &pk_process_word[EPOCH_WORD];
    thread->owner = pk_thread.owner;
    thread->token = pk_hash_word(seed, pk_thread.owner) << 16;
    thread->cpu = &unknown_cpu;
    if (&__rseq_size && __rseq_size)
        thread->cpu = (const uint16_t *)((char *)__builtin_thread_pointer() + __rseq_offset + 4);
    PK_SYSCALL(SYS_prctl, PR_GET_NAME, pk_thread.name);
    __atomic_signal_fence(__ATOMIC_RELEASE);
    pk_thread.process = process;
    pk_thread_update_plain();
    errno = saved_errno;
    return true;
}

uint32_t pk_thread_cpu(void)
{
    int cpu = (int16_t)LOAD_RELAXED(pikes_thread_.cpu);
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
    const char *name = pk_process_name();
    memcpy(out->process_name, name, strnlen(name, sizeof out->process_name - 1));
}
