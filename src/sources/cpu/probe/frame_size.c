/*
 * Measures a frame from its x86-64 code. It gives up at bytes that only look like a change of the
 * stack pointer.
 */
#include "sources/cpu/probe/frame_size.h"

#include "base/cleanup.h"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_FUNCTION = 1 << 20,
    LONGEST_PROLOGUE = 128,
    PROBED_STEP = 4096, /* a larger frame may be made in a loop */
    CALL_SIZE = 5,
    DIRECT_CALL = 0xe8,
};

static uint64_t file_address(const struct perf_frame *frame)
{
    return frame->address - (frame->flags & FRAME_RETURN ? 1 : 0) - frame->module->description.bias;
}

static bool find_row(const struct perf_frame *frame, unsigned base, struct pk_row *out)
{
    return frame->module && pk_row_find(&frame->module->image->tables, file_address(frame), out) &&
           out->places.cfa.kind == PK_IN_REGISTER && out->places.cfa.number == base;
}

/* sub REGISTER,%rsp; mov REGISTER,%rsp; and $N,%rsp */
static bool varies_stack(const uint8_t *at)
{
    if ((at[0] & 0xfb) != 0x48)
        return false;
    return ((at[1] == 0x29 || at[1] == 0x89) && (at[2] & 0xc7) == 0xc4) ||
           (at[0] == 0x48 && (at[1] & 0xfd) == 0x81 && at[2] == 0xe4);
}

/* What sub $N,%rsp or add $-128,%rsp takes, or 0. */
static uint32_t stack_taken(const uint8_t *at)
{
    if (at[0] != 0x48 || (at[1] & 0xfd) != 0x81)
        return 0;
    if (at[2] == 0xc4)
        return at[1] == 0x83 && at[3] == 0x80 ? 128 : 0;
    return at[2] != 0xec ? 0 : at[1] == 0x81 ? load_u32(at + 3) : at[3] < 0x80 ? at[3] : 0;
}

static bool find_size_of_locals(const struct perf_process *process, const struct perf_frame *frame,
                                uint64_t *out)
{
    struct pk_bounds function;
    const struct perf_region *region = perf_space_find(&process->space, frame->address - 1);
    if (!region ||
        !pk_tables_find_function(&frame->module->image->tables, file_address(frame), &function))
        return false;
    size_t size = function.end - function.start;
    AUTO_FREE uint8_t *code = size <= LONGEST_FUNCTION ? calloc(1, size + WORD) : NULL;
    if (!code ||
        !perf_region_read(region, function.start + frame->module->description.bias, code, size))
        return false;
    *out = 0;
    for (size_t at = 0; at < size; at++) {
        uint32_t taken = stack_taken(code + at);
        bool is_prologue = !*out && at < LONGEST_PROLOGUE;
        if (varies_stack(code + at) || taken == PROBED_STEP || (taken && !is_prologue))
            return false;
        *out += taken;
    }
    return true;
}

bool frame_pointer_distance(const struct perf_process *process, const struct perf_frame *frames,
                            size_t count, uint64_t *out)
{
    struct pk_row row;
    uint64_t inner = 0, locals;
    for (size_t i = 0; i + 1 < count; i++) {
        if (!find_row(&frames[i], PK_SP, &row))
            return false;
        inner += (uint64_t)row.places.cfa.offset;
    }
    if (PK_HAS_LINK_REGISTER || !find_row(&frames[count - 1], PK_FP, &row) ||
        !find_size_of_locals(process, &frames[count - 1], &locals))
        return false;
    int64_t lowest_saved = -row.places.cfa.offset;
    for (size_t i = 0; i < PK_REGISTERS; i++) {
        if (row.places.saved[i].kind == PK_AT_OFFSET)
            lowest_saved = MIN(lowest_saved, row.places.saved[i].offset);
    }
    *out = inner + locals + (uint64_t)(-lowest_saved - row.places.cfa.offset);
    return true;
}

bool frame_may_return_to(const struct perf_process *process, const struct perf_frame *frame,
                         uint64_t back)
{
    const struct perf_region *region = perf_space_find(&process->space, back - 1);
    const struct perf_module *module = frame->module;
    uint8_t call[CALL_SIZE];
    struct pk_bounds function;
    if (!region || !perf_region_read(region, back - sizeof call, call, sizeof call) ||
        !pk_tables_find_function(&module->image->tables, file_address(frame), &function))
        return false;
    if (call[0] != DIRECT_CALL || region->image != module->image)
        return true;
    uint64_t target = back + (uint64_t)(int32_t)load_u32(call + 1);
    return target == function.start + module->description.bias;
}
