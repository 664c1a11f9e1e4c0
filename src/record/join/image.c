/* Follows the mappings to ELF headers, and those to symbols and unwind tables. */
#include "record/join/image.h"

#include "base/cleanup.h"
#include "base/glob.h"
#include "record/thread_stack.h"
#include "wire/join.h"
#include "wire/maps.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 512,
    MOST_CANDIDATES = 1 << 20, /* a damaged hash table must not keep us for ever */
    MOST_RELOCATION_BYTES = 1 << 20,
    LONGEST_NAME = 64,
    OLD_VERSION = 0x8000,
};

bool image_read(const struct process_image *image, uint64_t address, void *out, size_t size)
{
    return pread(image->memory, out, size, (off_t)address) == (ssize_t)size;
}

bool image_write(const struct process_image *image, uint64_t address, const void *data, size_t size)
{
    return pwrite(image->memory, data, size, (off_t)address) == (ssize_t)size;
}

/* The loader has added the bias to the addresses, unless the section is read-only. */
static void read_dynamic(const struct process_image *image, struct remote_module *module,
                         const Elf64_Phdr *segment)
{
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count = MIN(segment->p_filesz / sizeof *entries, COUNT_OF(entries));
    if (!image_read(image, module->bias + segment->p_vaddr, entries, count * sizeof *entries))
        return;
    uint64_t size = 0, call_size = 0;
    for (const Elf64_Dyn *entry = entries; entry < entries + count && entry->d_tag; entry++) {
        uint64_t value = entry->d_un.d_val;
        uint64_t address = value < module->bias ? value + module->bias : value;
        const struct {
            int64_t tag;
            uint64_t *place, value;
        } wanted[] = {
            {DT_SYMTAB, &module->symbols, address},
            {DT_STRTAB, &module->names, address},
            {DT_GNU_HASH, &module->gnu_hash, address},
            {DT_HASH, &module->hash, address},
            {DT_VERSYM, &module->versions, address},
            {DT_RELA, &module->relocations.start, address},
            {DT_JMPREL, &module->call_relocations.start, address},
            {DT_RELASZ, &size, value},
            {DT_PLTRELSZ, &call_size, value},
        };
        for (size_t i = 0; i < COUNT_OF(wanted); i++) {
            if (wanted[i].tag == entry->d_tag)
                *wanted[i].place = wanted[i].value;
        }
    }
    module->relocations.end = module->relocations.start + size;
    module->call_relocations.end = module->call_relocations.start + call_size;
}

static bool read_module(const struct process_image *image, uint64_t start,
                        struct remote_module *module)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!image_read(image, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !image_read(image, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    const Elf64_Phdr *end = segments + header.e_phnum;
    uint64_t page = (uint64_t)getpagesize();
    module->entry_point = header.e_entry;
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (!module->extent.end)
            module->bias = start - (segment->p_vaddr - segment->p_offset);
        uint64_t first = module->bias + segment->p_vaddr, last = first + segment->p_memsz;
        if (first < module->spare_code.end)
            module->spare_code = (struct range){0};
        module->extent = (struct range){start, last};
        if (segment->p_flags == (PF_R | PF_X) && !module->is_vdso)
            module->spare_code = (struct range){last, last + -last % page};
    }
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(image, module, segment);
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->table_header = module->bias + segment->p_vaddr;
    }
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        uint64_t first = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && module->table_header - first < segment->p_filesz)
            module->table_segment = (struct range){first, first + segment->p_filesz};
    }
    return module->extent.end;
}

static pk_error *read_mappings(struct process_image *image, pid_t tid)
{
    static const char *const old_parts[] = {"*/libpthread[.-]*", "*/libdl[.-]*", "*/librt[.-]*",
                                            NULL};
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (pk_maps_open_process(&mapping, tid); pk_maps_next(&mapping);) {
        if (mapping.protection & PROT_WRITE)
            TRY_ALLOC(ARRAY_PUSH(&image->writable, (struct range){mapping.start, mapping.end}));
        if (strcmp(mapping.path, "[stack]") == 0)
            image->main_stack = (struct range){mapping.start, mapping.end};
        struct remote_module module = {.is_vdso = strcmp(mapping.path, "[vdso]") == 0};
        module.is_of_libc = glob_matches_any(old_parts, bytes_of_string(mapping.path));
        uint64_t start = module.is_vdso ? mapping.start : mapping.file_start;
        /* An old loader has a gap between its segments, in which another library may lie. */
        const struct remote_module *around = image_module_at(image, mapping.start);
        if (mapping.protection & PROT_EXEC && start && (!around || around->extent.start < start) &&
            read_module(image, start, &module))
            TRY_ALLOC(ARRAY_PUSH(&image->modules, module));
    }
    return mapping.failure ? error_errno(mapping.failure, "its mappings cannot be read") : NULL;
}

pk_error *image_init(struct process_image *image, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    *image = (struct process_image){.memory = open(path, O_RDWR | O_CLOEXEC)};
    if (image->memory < 0)
        return error_errno(errno, "this user may not debug it (see kernel.yama.ptrace_scope)");
    TRY(read_mappings(image, tid));
    for (size_t i = 0; i < image->modules.count; i++) {
        struct remote_module *module = &image->modules.items[i];
        module->defines_malloc = image_symbol(image, module, "malloc").start;
        module->join_state = image_symbol(image, module, PK_JOIN_SYMBOL).start;
        /* With dlmopen there are several. The first was loaded next to the loader, at the top. */
        if (module->defines_malloc && image_symbol(image, module, "gnu_get_libc_version").start)
            image->libc = module;
        if (image_symbol(image, module, "_rtld_global").start)
            image->loader = module;
    }
    if (image->libc)
        image->libc->is_of_libc = true;
    return NULL;
}

void image_deinit(struct process_image *image)
{
    for (size_t i = 0; i < image->modules.count; i++)
        free(image->modules.items[i].table_copy);
    ARRAY_DEINIT(&image->modules);
    ARRAY_DEINIT(&image->writable);
    close_descriptor(&image->memory);
    *image = (struct process_image){.memory = -1};
}

struct remote_module *image_module_at(const struct process_image *image, uint64_t address)
{
    for (size_t i = image->modules.count; i--;) {
        struct remote_module *module = &image->modules.items[i];
        if (address >= module->extent.start && address < module->extent.end)
            return module;
    }
    return NULL;
}

struct range image_writable_at(const struct process_image *image, uint64_t address)
{
    size_t at = ranges_search(&image->writable, address);
    bool is_found = at < image->writable.count && image->writable.items[at].start <= address;
    return is_found ? image->writable.items[at] : (struct range){0};
}

static bool read_thread_stack(const struct process_image *image, uint64_t descriptor,
                              struct thread_stack *out)
{
    uint64_t words[THREAD_DESCRIPTOR_ROOM / sizeof(uint64_t)];
    /* The next stack's guard may cut this short. */
    ssize_t size = pread(image->memory, words, sizeof words, (off_t)descriptor);
    for (size_t i = 0; i + 3 <= (size_t)MAX(size, 0) / sizeof *words; i++) {
        if (thread_stack_is_described(words + i, descriptor + i * sizeof *words, descriptor, out))
            return true;
    }
    return false;
}

uint64_t image_stack_room(const struct process_image *image, uint64_t sp, uint64_t thread_pointer)
{
    struct range mapping = image_writable_at(image, sp);
    if (!mapping.end)
        return 0;
    if (mapping.start == image->main_stack.start)
        return sp - mapping.start;
    struct thread_stack stack;
    if (thread_pointer <= sp || !read_thread_stack(image, thread_pointer, &stack))
        return 0;
    uint64_t lowest = MAX(mapping.start, stack.range.start + stack.guard_size);
    /* In memory that the program provided, it may have a guard that no mapping shows. */
    bool is_exact = stack.guard_size || !image_writable_at(image, lowest - 1).end;
    return is_exact && sp > lowest ? sp - lowest : 0;
}

/* 0 if it cannot be read. */
static uint32_t table_word(const struct process_image *image, uint64_t table, uint64_t index)
{
    uint32_t word = 0;
    image_read(image, table + index * sizeof word, &word, sizeof word);
    return word;
}

/* The numbers of the symbols that may have the name. Without DT_GNU_HASH that is all of them. */
static struct range find_candidates(const struct process_image *image,
                                    const struct remote_module *module, const char *name)
{
    uint64_t table = module->gnu_hash;
    if (!table)
        return (struct range){0, MIN(table_word(image, module->hash, 1), MOST_CANDIDATES)};
    uint32_t hash = 5381, head[4] = {0};
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    if (!image_read(image, table, head, sizeof head) || !head[0])
        return (struct range){0};
    uint64_t buckets = 4 + 2 * (uint64_t)head[2], chains = buckets + head[0] - head[1];
    uint64_t first = table_word(image, table, buckets + hash % head[0]), end = first;
    while (first && end - first < MOST_CANDIDATES &&
           !(table_word(image, table, chains + end++) & 1))
        continue;
    return (struct range){first, end};
}

static bool find_symbol(const struct process_image *image, const struct remote_module *module,
                        const char *name, Elf64_Sym *out)
{
    struct range candidates = find_candidates(image, module, name);
    size_t size = MIN(strlen(name) + 1, LONGEST_NAME);
    for (uint64_t i = candidates.start; i < candidates.end; i++) {
        char found[LONGEST_NAME];
        uint16_t version = 0;
        if (!image_read(image, module->symbols + i * sizeof *out, out, sizeof *out) ||
            out->st_shndx == SHN_UNDEF ||
            !image_read(image, module->names + out->st_name, found, size) ||
            memcmp(found, name, size) != 0)
            continue;
        if (module->versions)
            image_read(image, module->versions + i * sizeof version, &version, sizeof version);
        if (!(version & OLD_VERSION))
            return true;
    }
    return false;
}

struct range image_symbol(const struct process_image *image, const struct remote_module *module,
                          const char *name)
{
    Elf64_Sym symbol;
    if (!find_symbol(image, module, name, &symbol))
        return (struct range){0};
    uint64_t start = module->bias + symbol.st_value;
    return (struct range){start, start + symbol.st_size};
}

uint64_t image_function(const struct process_image *image, const char *name)
{
    uint64_t address = image_symbol(image, image->libc, name).start;
    for (size_t i = 0; i < image->modules.count && !address; i++)
        address = image_symbol(image, &image->modules.items[i], name).start;
    return address;
}

/* The caller frees them. */
static Elf64_Rela *read_relocations(const struct process_image *image, struct range range,
                                    size_t *count)
{
    size_t size = MIN(range.end - range.start, MOST_RELOCATION_BYTES);
    Elf64_Rela *relocations = malloc(size + 1);
    bool is_read = relocations && image_read(image, range.start, relocations, size);
    *count = is_read ? size / sizeof *relocations : 0;
    return relocations;
}

/* What the loader has stored for a relocation of libc's. */
static uint64_t relocated_value(const struct process_image *image, const Elf64_Rela *relocation)
{
    uint64_t value = 0;
    image_read(image, image->libc->bias + relocation->r_offset, &value, sizeof value);
    return value;
}

int64_t image_thread_offset(const struct process_image *image, const char *name)
{
    Elf64_Sym symbol;
    if (!find_symbol(image, image->libc, name, &symbol) || ELF64_ST_TYPE(symbol.st_info) != STT_TLS)
        return 0;
    size_t count;
    AUTO_FREE Elf64_Rela *all = read_relocations(image, image->libc->relocations, &count);
    /* One with no symbol is that of a variable at its addend in libc's own block. */
    for (size_t i = 0; i < count; i++) {
        if (all[i].r_info == R_X86_64_TPOFF64)
            return (int64_t)(relocated_value(image, &all[i]) + symbol.st_value) - all[i].r_addend;
    }
    return 0;
}

bool image_is_string_function(const struct process_image *image, uint64_t address)
{
    size_t count;
    AUTO_FREE Elf64_Rela *all = read_relocations(image, image->libc->call_relocations, &count);
    for (size_t i = 0; i < count; i++) {
        if (all[i].r_info == R_X86_64_IRELATIVE && relocated_value(image, &all[i]) == address)
            return true;
    }
    return false;
}

void image_load_tables(const struct process_image *image, struct remote_module *module)
{
    struct {
        uint8_t encodings[4];
        int32_t frames; /* relative to itself, as every linker writes it */
    } header;
    if (module->table_copy || !module->table_segment.end ||
        !image_read(image, module->table_header, &header, sizeof header))
        return;
    uint64_t frames = module->table_header + sizeof header.encodings + (uint64_t)header.frames;
    uint64_t start = MAX(MIN(frames, module->table_header), module->table_segment.start);
    size_t size = module->table_segment.end - start;
    if ((module->table_copy = malloc(size)) && image_read(image, start, module->table_copy, size))
        pk_tables_from_segment(&module->tables, bytes_of(module->table_copy, size),
                               start - module->bias, module->table_header - module->bias);
    module->tables.entry_point = module->entry_point;
}
