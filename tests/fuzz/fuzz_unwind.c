/* The input is an ELF file or a bare .eh_frame or .debug_frame. It is also the stack that is
 * unwound. */
#include "target.h"

#include "base/cleanup.h"
#include "unwind/unwind.h"

enum {
    STACK_ADDRESS = 0x70000000,
    MOST_FUNCTIONS = 16,
};

static bool find_code(void *tables, uint64_t address, struct pk_code *out)
{
    (void)address;
    *out = (struct pk_code){0, UINT64_MAX, 0, tables, 1, 1};
    return true;
}

static void unwind_from(struct pk_tables *tables, struct bytes stack, uint64_t pc)
{
    struct pk_registers registers = {.known = PK_ALL_KNOWN, .pc = pc};
    for (size_t i = 0; i < PK_REGISTERS; i++)
        registers.value[i] = STACK_ADDRESS + (i == PK_SP ? 0 : 8 * i);
    struct pk_unwinder unwinder = {pk_memory_of_copy(stack, STACK_ADDRESS), find_code, tables};
    struct pk_frame frames[8];
    enum pk_ending ending;
    size_t count = pk_unwind(&unwinder, &registers, frames, COUNT_OF(frames), &ending);
    REQUIRE(count && count <= COUNT_OF(frames) && frames[0].address == pc);
    REQUIRE(ending <= PK_CUT_TOO_DEEP);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_of(data, size);
    struct pk_tables tables;
    if (!pk_tables_from_file(&tables, input))
        tables =
            (struct pk_tables){.frames = input, .is_debug_frame = size >= 8 && data[7] == 0xff};
    size_t count = pk_tables_index_needs(&tables), position = 0;
    AUTO_FREE struct pk_index_entry *index = calloc(count + 1, sizeof *index);
    pk_tables_build_index(&tables, index, count);

    struct pk_bounds bounds;
    for (int i = 0; i < MOST_FUNCTIONS && pk_tables_next_function(&tables, &position, &bounds);
         i++) {
        REQUIRE(bounds.start < bounds.end);
        unwind_from(&tables, input, bounds.start + (bounds.end - bounds.start) / 2);
        unwind_from(&tables, input, bounds.end - 1);
    }
    return 0;
}
