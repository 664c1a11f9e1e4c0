/* The four cases that valgrind's memcheck knows. */
#include "sources/heap/probe/interior.h"

#include <sys/mman.h>

enum {
    WORD = sizeof(uint64_t),
    STRING_HEADER = 3 * WORD, /* length, capacity and a count of references */
    VTABLE_ENTRIES_TRIED = 20,
    VTABLE_ENTRIES_NEEDED = 2,
};

/* It is in a file, and so are the functions that it starts with. An entry may be null. */
static bool is_vtable(struct remote_memory *memory, uint64_t address)
{
    if (address % WORD || !mappings_have_file(&memory->mappings, address, PROT_READ))
        return false;
    int functions = 0;
    for (uint64_t i = 0; i < VTABLE_ENTRIES_TRIED && functions < VTABLE_ENTRIES_NEEDED; i++) {
        uint64_t entry = memory_word(memory, address + i * WORD);
        if (entry && !mappings_have_file(&memory->mappings, entry, PROT_EXEC))
            return false;
        functions += entry != 0;
    }
    return functions == VTABLE_ENTRIES_NEEDED;
}

bool interior_pointer_holds(struct remote_memory *memory, struct range block, uint64_t pointer)
{
    if (pointer % WORD || block.start % WORD)
        return false;
    uint64_t size = block.end - block.start, offset = pointer - block.start;
    uint64_t first = memory_word(memory, block.start);
    /* After the length of what follows, or after the count that new[] keeps. */
    if (offset == WORD && first && (size - WORD) % first == 0)
        return true;
    /* The characters of a std::string of the old ABI. */
    if (offset == STRING_HEADER) {
        uint64_t capacity = memory_word(memory, block.start + WORD);
        if (capacity == size - STRING_HEADER - 1 && first <= capacity)
            return true;
    }
    /* A base class other than the first. */
    return is_vtable(memory, first) && is_vtable(memory, memory_word(memory, pointer));
}
