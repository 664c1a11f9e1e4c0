/*
 * A thread that is in the program's own code holds none of the locks of libc, the loader or the
 * allocator. Nor does one that has called libc from there, and is blocked waiting for the world.
 * In a signal handler, that must also be true of the code which the signal has interrupted.
 */
#include "record/join/safe_point.h"

#ifdef __x86_64__

#include "base/cleanup.h"
#include "record/join/interrupted.h"
#include "unwind/unwind.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    MOST_FRAMES = 1024,
    WINDOW = 8192,
    QUICK_TABLE_SIZE = 512 << 10,
    /* clone and start_thread, or __libc_start_main and its helper. */
    STARTING_FRAMES = 2,
    MOST_SEARCHED_BYTES = 1 << 20,
};

struct inspection {
    const struct process_image *image;
    struct user_regs_struct registers;
    struct pk_unwinder unwinder;
    uint8_t window[WINDOW];
    bool lacks_tables;
    size_t count;
    struct pk_frame frames[MOST_FRAMES];
};

bool safe_point_prepare(const struct process_image *image)
{
    bool has_new = false;
    for (size_t i = 0; i < image->modules.count; i++) {
        struct remote_module *module = &image->modules.items[i];
        bool had_tables = module->table_copy;
        if (module->are_tables_wanted || module->is_of_libc || !i)
            image_load_tables(image, module);
        has_new |= module->table_copy && !had_tables;
    }
    return has_new;
}

static bool reach(struct pk_memory *memory, uint64_t address)
{
    struct inspection *inspection = CONTAINER_OF(memory, struct inspection, unwinder.memory);
    ssize_t size = pread(inspection->image->memory, inspection->window, WINDOW, (off_t)address);
    *memory = pk_memory_of_copy(bytes_of(inspection->window, (size_t)MAX(size, 0)), address);
    memory->reach = reach;
    return size >= (ssize_t)sizeof address;
}

static bool find_code(void *context, uint64_t address, struct pk_code *out)
{
    struct inspection *inspection = context;
    struct remote_module *module = image_module_at(inspection->image, address);
    if (!module)
        return false;
    if (module->table_segment.end - module->table_header < QUICK_TABLE_SIZE)
        image_load_tables(inspection->image, module);
    else if (!module->table_copy && !module->are_tables_wanted)
        inspection->lacks_tables = module->are_tables_wanted = true;
    uint32_t number = (uint32_t)(module - inspection->image->modules.items) + 1;
    *out = (struct pk_code){.start = module->extent.start,
                            .end = module->extent.end,
                            .bias = module->bias,
                            .tables = module->table_copy ? &module->tables : NULL,
                            .file = number,
                            .module = number};
    return true;
}

static enum pk_ending unwind(struct inspection *inspection)
{
    const struct user_regs_struct *r = &inspection->registers;
    struct pk_registers registers = {.value = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                               r->rbp, r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12,
                                               r->r13, r->r14, r->r15, r->rip},
                                     .known = PK_ALL_KNOWN,
                                     .pc = r->rip};
    inspection->unwinder =
        (struct pk_unwinder){.memory.reach = reach, .find_code = find_code, .context = inspection};
    enum pk_ending ending;
    inspection->count =
        pk_unwind(&inspection->unwinder, &registers, inspection->frames, MOST_FRAMES, &ending);
    return ending;
}

static const struct remote_module *module_of(const struct inspection *inspection, size_t frame)
{
    uint32_t number = inspection->frames[frame].module;
    return number ? &inspection->image->modules.items[number - 1] : NULL;
}

static bool is_system_code(const struct inspection *inspection, size_t frame)
{
    const struct remote_module *module = module_of(inspection, frame);
    return module && (module->is_of_libc || module->is_vdso || module->join_state);
}

/* For a stack that cannot be unwound. A frame that an earlier signal has left counts too. */
static bool may_hold_signal_frame(struct inspection *inspection)
{
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    const struct process_image *image = inspection->image;
    uint64_t sp = inspection->registers.rsp & -(uint64_t)sizeof sp, word;
    uint64_t end = image_writable_at(image, sp).end;
    if (end - sp > MOST_SEARCHED_BYTES)
        return true;
    for (; sp < end && pk_memory_read(&inspection->unwinder.memory, sp, &word); sp += sizeof word) {
        uint8_t code[sizeof sigreturn];
        const struct remote_module *module = image_module_at(image, word);
        if (module && module->is_of_libc && image_read(image, word, code, sizeof code) &&
            !memcmp(code, sigreturn, sizeof code))
            return true;
    }
    return false;
}

/*
 * That is how libc waits for its own locks, which are private. Before glibc 2.33 it also waits so
 * for a condition and, not privately, for a thread's end.
 */
static bool waits_for_lock(const struct user_regs_struct *registers)
{
    return registers->orig_rax == SYS_futex && (registers->rsi & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

/* `functions` has a space after each name. */
static bool is_in(const struct inspection *inspection, size_t frame, const char *functions)
{
    uint64_t address = inspection->frames[frame].address - inspection->frames[frame].is_return;
    for (const char *end; (end = strchr(functions, ' ')); functions = end + 1) {
        char name[32] = "";
        memcpy(name, functions, (size_t)(end - functions));
        struct range code = image_symbol(inspection->image, module_of(inspection, frame), name);
        if (address >= code.start && address < code.end)
            return true;
    }
    return false;
}

/* The frames from `first` up to `end` are the system's. Only those from 0 have their registers. */
static bool is_harmless_call(const struct inspection *inspection, size_t first, size_t end)
{
    static const char without_locks[] =
        "epoll_wait select poll read write sigprocmask pthread_sigmask clock_gettime pselect ppoll "
        "epoll_pwait sigsuspend pause sleep usleep nanosleep clock_nanosleep accept accept4 recv "
        "send waitpid wait4 kill raise syscall ";
    const struct remote_module *libc = inspection->image->libc,
                               *module = module_of(inspection, first);
    if (!first && interrupted_is_blocked(&inspection->registers))
        return waits_for_lock(&inspection->registers) &&
                       inspection->registers.rsi & FUTEX_PRIVATE_FLAG
                   ? is_in(inspection, end - 1, "syscall pthread_mutex_lock pthread_cond_wait ")
                   : !is_in(inspection, end - 1, "malloc_stats ");
    struct pk_bounds function;
    if (end == first + 1 &&
        (module->is_vdso ||
         (module == libc &&
          pk_tables_find_function(&libc->tables, inspection->frames[first].address - libc->bias,
                                  &function) &&
          image_is_string_function(inspection->image, function.start + libc->bias))))
        return true;
    return is_in(inspection, end - 1, without_locks);
}

/* The frames before those through which every thread is started. */
static size_t count_own_frames(const struct inspection *inspection)
{
    size_t count = inspection->count;
    if (count > 2 && !is_system_code(inspection, count - 1))
        count--;
    for (int i = 0; i < STARTING_FRAMES && count > 1 && is_system_code(inspection, count - 1); i++)
        count--;
    return count;
}

/* For the frames between one signal and the next. */
static const char *inspect_part(const struct inspection *inspection, size_t first, size_t end)
{
    const struct process_image *image = inspection->image;
    size_t inner = first;
    while (inner < end && is_system_code(inspection, inner))
        inner++;
    if (inner > first && !is_harmless_call(inspection, first, inner))
        return "inside the C library";
    /* Nothing tells an allocator that is part of the executable from the code around it. */
    bool is_idle = first ? inner > first
                         : interrupted_is_blocked(&inspection->registers) &&
                               !waits_for_lock(&inspection->registers);
    for (size_t i = inner; i < end; i++) {
        const struct remote_module *module = module_of(inspection, i);
        if (module && module->is_of_libc)
            return "in a function that the C library has called";
        if (module && module->defines_malloc && !module->join_state &&
            (module != image->modules.items || !is_idle))
            return "in the allocator";
    }
    return NULL;
}

static const char *inspect(struct inspection *inspection)
{
    bool is_whole = unwind(inspection) == PK_REACHED_ENTRY;
    for (size_t i = 0; i < inspection->count; i++) {
        if (module_of(inspection, i) == inspection->image->loader)
            return "in the loader";
    }
    if (inspection->lacks_tables ||
        (!is_whole &&
         (is_system_code(inspection, inspection->count - 1) || may_hold_signal_frame(inspection))))
        return "in code whose stack is not known";
    size_t count = is_whole ? count_own_frames(inspection) : inspection->count;
    for (size_t first = 0, end; first < inspection->count; first = end) {
        for (end = first + 1; end < inspection->count && inspection->frames[end].is_return;)
            end++;
        /* A handler's last frame is that of libc's return from a signal. */
        const char *obstacle = inspect_part(
            inspection, first, end < inspection->count ? end - 1 : MAX(count, first + 1));
        if (obstacle)
            return first ? "in a signal handler that may have interrupted libc or the allocator"
                         : obstacle;
    }
    return NULL;
}

const char *safe_point_obstacle(const struct hold *hold, const struct held *thread)
{
    struct inspection inspection = {.image = hold->image,
                                    .registers = interrupted_own_registers(hold, thread)};
    return inspect(&inspection);
}

#endif
