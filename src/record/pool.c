/*
 * System V memory, because a program needs no descriptor to map it, nobody can truncate it under
 * the other side, the size of /dev/shm does not limit it, and a killed recorder leaves none behind.
 */
#include "record/pool.h"

#include "base/cleanup.h"
#include "base/linux.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "record/segment.h"
#include "wire/owner.h"
#include "wire/populate.h"
#include "wire/registry.h"
#include "wire/stacks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

enum {
    CLOSE_WAITS = 1000
};

static struct pk_pool_shape shape_for(uint64_t size)
{
    uint64_t pages = (size / PK_POOL_MAX_CHUNKS + PK_PAGE - 1) / PK_PAGE;
    uint64_t chunk_size = MAX(pages * PK_PAGE, PK_POOL_MIN_CHUNK_SIZE);
    uint64_t count = MIN(size / chunk_size, PK_POOL_MAX_CHUNKS);
    return (struct pk_pool_shape){.chunk_size = (uint32_t)chunk_size,
                                  .chunk_count = (uint32_t)MAX(count, PK_POOL_MIN_CHUNKS)};
}

/* Each stack segment is mapped whole only once it is used. Until then one page keeps it alive. */
struct stack_segments {
    struct pk_stack_table table;
    struct pk_shared_stacks *first_pages[PK_STACK_SEGMENTS];
};

/* Without a segment events are still recorded, and the stacks that need it are counted as lost. */
static void offer_stack_segment(struct stack_segments *segments, unsigned segment)
{
    size_t size = pk_stack_segment_bytes(segment), page = (size_t)getpagesize();
    int id;
    segments->table.ids[segment] = -1;
    struct pk_shared_stacks *stacks = segment_create(size, SHM_NORESERVE, &id);
    if (!stacks)
        return;
    munmap((char *)stacks + page, size - page);
    stacks->serial = segments->table.serial;
    stacks->used = PK_SMALL_CELLS - 1;
    segments->first_pages[segment] = stacks;
    segments->table.ids[segment] = id + 1;
}

static void offer_stacks(struct pk_pool *view, struct stack_segments *segments)
{
    segments->table.serial = view->shape.serial;
    for (unsigned segment = 0; segment < PK_STACK_SEGMENTS; segment++)
        offer_stack_segment(segments, segment);
    view->stacks = &segments->table;
    memcpy(view->memory->small_stacks_ids, view->stacks->ids,
           sizeof view->memory->small_stacks_ids);
    view->memory->stacks_id = view->stacks->ids[PK_SMALL_STACK_SEGMENTS];
}

/* Programs that go on may keep the segments mapped. This takes their memory from them all. */
static void discard(struct pk_pool_memory *memory, size_t size, struct pk_stack_table *stacks)
{
    STORE(&memory->open, 0);
    for (unsigned segment = 0; segment < PK_STACK_SEGMENTS; segment++) {
        if (pk_stack_table_segment(stacks, segment))
            madvise(stacks->mapped[segment], pk_stack_segment_bytes(segment), MADV_REMOVE);
    }
    pk_stack_table_unmap(stacks);
    madvise((char *)memory + pk_pool_head_bytes(), size - pk_pool_head_bytes(), MADV_REMOVE);
}

pk_error *pool_init(struct pool *pool, uint64_t serial, uint64_t size, enum pk_on_full on_full,
                    enum pk_clock clock)
{
    struct pk_pool_shape shape = shape_for(MIN(size, POOL_MAX_SIZE));
    shape.serial = serial;
    shape.on_full = on_full;
    shape.clock = clock;
    char text[QUANTITY_TEXT_SIZE];
    AUTO_FREE struct stack_segments *segments = calloc(1, sizeof *segments);
    TRY_ALLOC(segments);
    int id = shmget(IPC_PRIVATE, pk_pool_bytes(&shape), IPC_CREAT | SHM_NORESERVE | 0600);
    if (id < 0)
        return error_errno(errno, "cannot get %s of shared memory", format_size(size, text));
    struct pk_pool *view = pk_pool_map(id, pk_pool_bytes(&shape), 0);
    int attach_errno = errno;
    /* Linux still lets others attach it by its id. */
    shmctl(id, IPC_RMID, NULL);
    if (!view)
        return error_errno(attach_errno, "cannot map %s of shared memory", format_size(size, text));

    struct pk_pool_memory *memory = view->memory;
    view->shape = memory->shape = shape;
    for (uint32_t i = 0; i < shape.chunk_count; i++) {
        memory->chunks[i].lock = PK_CHUNK_OPEN;
        memory->available[i / 64] |= BIT(i % 64);
    }
    offer_stacks(view, segments);
    segments = NULL;
    STORE(&memory->open, 1);
    *pool = (struct pool){view, id};
    return NULL;
}

void pool_deinit(struct pool *pool)
{
    if (!pool->view)
        return;
    struct stack_segments *segments =
        CONTAINER_OF(pool->view->stacks, struct stack_segments, table);
    discard(pool->view->memory, pk_pool_bytes(&pool->view->shape), &segments->table);
    for (unsigned segment = 0; segment < PK_STACK_SEGMENTS; segment++) {
        if (segments->first_pages[segment])
            munmap(segments->first_pages[segment], (size_t)getpagesize());
    }
    free(segments);
    pk_pool_unmap(pool->view, pk_pool_bytes(&pool->view->shape));
    pool->view = NULL;
}

/*
 * With small pages, mapping them would cost each program about as much as its writes. From Linux
 * 6.1 a huge page can be asked for by name, even where shared memory gets none by itself.
 */
bool pool_populate(struct pool *pool)
{
    const struct pk_pool_shape *shape = &pool->view->shape;
    size_t left = (size_t)shape->chunk_size * shape->chunk_count - pool->populated;
    size_t size = MIN(left, PK_HUGE_PAGE);
    uint8_t *start = pk_pool_data(pool->view, 0) + pool->populated;
    bool is_huge = size > PK_HUGE_PAGE / 2 && pk_populate(start, 1) &&
                   madvise(start, PK_HUGE_PAGE, MADV_COLLAPSE) == 0;
    if (size && !is_huge)
        pk_populate(start, size);
    if (is_huge && LOAD(&pool->view->memory->huge_bytes) == pool->populated)
        STORE(&pool->view->memory->huge_bytes, pool->populated + PK_HUGE_PAGE);
    pool->populated += size;
    return size != 0;
}

uint32_t pool_doorbell(const struct pool *pool)
{
    return LOAD(&pool->view->memory->doorbell);
}

void pool_ring(const struct pool *pool)
{
    pk_futex_ring(&pool->view->memory->doorbell);
}

void pool_sleep(const struct pool *pool, uint32_t doorbell, uint32_t sealed, int64_t nanoseconds)
{
    struct pk_pool_memory *memory = pool->view->memory;
    if (pool->view->shape.on_full != PK_ON_FULL_OVERWRITE) {
        uint32_t half = pool->view->shape.chunk_count / 2;
        /* A writer adds to `sealed` and then reads wake_at, so one of us sees the other. */
        STORE(&memory->wake_at, sealed + half);
        if (LOAD(&memory->sealed) - sealed >= half)
            return;
    }
    pk_futex_wait(&memory->doorbell, doorbell, nanoseconds);
}

bool pool_doze(const struct pool *pool)
{
    struct pk_pool_memory *memory = pool->view->memory;
    if (!EXCHANGE(&memory->dozing, 1)) {
        for (size_t cpu = 0; cpu < PK_POOL_CPUS; cpu++)
            STORE(&memory->current[cpu], PK_POOL_MAX_CHUNKS);
        return false;
    }
    /* A thread keeps to its chunk, and does not look at `current`, while it is the last writer. */
    bool is_quiet = true;
    for (uint32_t i = 0; i < pool->view->shape.chunk_count; i++) {
        is_quiet &= LOAD(&memory->chunks[i].lock) <= PK_CHUNK_FULL;
        if (LOAD(&memory->chunks[i].writer)) {
            STORE(&memory->chunks[i].writer, 0);
            is_quiet = false;
        }
    }
    return is_quiet;
}

void pool_abandon(int id, uint64_t serial)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz < sizeof(struct pk_pool_memory))
        return;
    struct pk_pool_memory *memory = shmat(id, NULL, 0);
    if (memory == MAP_FAILED)
        return;
    if (memory->shape.serial == serial) {
        struct pk_stack_table stacks = {.serial = serial};
        memcpy(stacks.ids, memory->small_stacks_ids, sizeof memory->small_stacks_ids);
        stacks.ids[PK_SMALL_STACK_SEGMENTS] = memory->stacks_id;
        discard(memory, status.shm_segsz, &stacks);
    }
    shmdt(memory);
}

void pool_repair(const struct pool *pool)
{
    uint64_t self = 0;
    for (uint32_t i = 0; i < pool->view->shape.chunk_count; i++) {
        uint64_t *lock = &pool->view->memory->chunks[i].lock;
        uint64_t owner = LOAD(lock);
        if (owner == PK_CHUNK_OPEN || owner == PK_CHUNK_FULL)
            continue;
        self = self ? self : pk_owner_self();
        if (pk_owner_is_dead(owner, self))
            SWAP_IF(lock, owner, PK_CHUNK_FULL);
    }
}

static bool close_chunks(const struct pool *pool, uint64_t self)
{
    bool all_closed = true;
    for (uint32_t i = 0; i < pool->view->shape.chunk_count; i++) {
        uint64_t *lock = &pool->view->memory->chunks[i].lock;
        uint64_t owner = LOAD(lock);
        if (owner != PK_CHUNK_CLOSED &&
            !(pk_owner_is_dead(owner, self) && SWAP_IF(lock, owner, PK_CHUNK_CLOSED)))
            all_closed = false;
    }
    return all_closed;
}

void pool_close(const struct pool *pool)
{
    STORE(&pool->view->memory->open, 0);
    pk_futex_ring(&pool->view->memory->released);
    uint64_t self = pk_owner_self();
    for (int waits = 0; !close_chunks(pool, self) && waits < CLOSE_WAITS; waits++)
        nanosleep(&(struct timespec){0, NS_PER_MS}, NULL);
}
