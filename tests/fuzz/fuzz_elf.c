/* The input is an ELF file. Its first addresses are named from its symbols, PLT and DWARF. */
#include "target.h"

#include "base/cleanup.h"
#include "symbols/symbolizer.h"
#include "trace/perf/loaded_file.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    LAST_ADDRESS = 0x800,
    STEP = 12
};

/* As if this process had loaded it. */
static void rebuild_from_memory(const char *path, size_t size)
{
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    void *content = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (content == MAP_FAILED)
        return;
    REQUIRE(!fstat(fd, &status));
    struct elf_file *file = elf_file_from_process(getpid(), "/", status.st_ino);
    elf_file_destroy(&file);
    munmap(content, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct code_module module = {"input", fuzz_file(bytes_of(data, size)),
                                       .kind = MODULE_ELF};
    AUTO_SYMBOLIZER struct symbolizer *symbolizer = NULL;
    REQUIRE(!symbolizer_create(&(struct symbolizer_options){0}, &symbolizer));
    for (uint64_t address = 0; address < LAST_ADDRESS; address += STEP) {
        struct code_names names;
        error_destroy(symbolizer_name(symbolizer, &module, address, &names));
    }
    rebuild_from_memory(module.path, size);
    return 0;
}
