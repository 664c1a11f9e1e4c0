/* Copies the read-only mappings to their offsets in a new file, and gives that section headers. */
#include "trace/perf/loaded_file.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "unwind/tables.h"
#include "wire/maps.h"

#include <sys/mman.h>
#include <sys/uio.h>

enum {
    LARGEST_FILE = 1 << 30,
    MOST_SEGMENTS = 64,
    MOST_DYNAMIC_ENTRIES = 256,
};

enum section {
    SECTION_NAMES = 1,
    SECTION_STRINGS,
    SECTION_SYMBOLS,
    SECTION_FRAMES,
    SECTION_NOTES,
    MOST_SECTIONS = SECTION_NOTES + MOST_SEGMENTS
};

static const char section_names[] = "\0.dynstr\0.dynsym\0.eh_frame";

struct rebuild {
    uint32_t pid;
    uint64_t bias;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    uint8_t *content; /* the segments, then the sections' names and headers */
    size_t size;      /* of the segments */
    Elf64_Shdr sections[MOST_SECTIONS];
};

static bool read_process(uint32_t pid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    return process_vm_readv((pid_t)pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* 0 if it is not mapped. */
static uint64_t find_start(uint32_t pid, const char *path, uint64_t inode)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    bool is_open = pk_maps_open_process(&mapping, (int)pid);
    while (is_open && pk_maps_next(&mapping))
        if (!mapping.offset && (!inode || mapping.inode == inode) &&
            starts_with(mapping.path, path))
            return mapping.start;
    return 0;
}

static bool is_kept(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

static bool read_headers(struct rebuild *file, uint64_t start)
{
    Elf64_Ehdr *header = &file->header;
    if (!read_process(file->pid, start, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MOST_SEGMENTS ||
        !read_process(file->pid, start + header->e_phoff, file->segments,
                      header->e_phnum * sizeof *file->segments))
        return false;
    for (const Elf64_Phdr *each = file->segments; each < file->segments + header->e_phnum; each++) {
        if (each->p_type == PT_LOAD && !each->p_offset)
            file->bias = start - each->p_vaddr;
        if (is_kept(each) && MAX(each->p_offset, each->p_filesz) > LARGEST_FILE)
            return false;
        if (is_kept(each))
            file->size = MAX(file->size, (each->p_offset + each->p_filesz + 7) / 8 * 8);
    }
    return file->size >= sizeof *header;
}

/* It reaches to the end of the segment that holds the address. Empty if none does. */
static Elf64_Shdr section_at(const struct rebuild *file, uint64_t address, uint32_t type)
{
    for (size_t i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t into = address - segment->p_vaddr;
        if (is_kept(segment) && into < segment->p_filesz)
            return (Elf64_Shdr){.sh_type = type,
                                .sh_addr = address,
                                .sh_offset = segment->p_offset + into,
                                .sh_size = segment->p_filesz - into};
    }
    return (Elf64_Shdr){0};
}

/* Nothing gives the number of symbols, so they end where the next table starts. */
static void describe_symbols(struct rebuild *file, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    Elf64_Shdr *symbols = &file->sections[SECTION_SYMBOLS], *strings = symbols - 1;
    size_t count = MIN(dynamic->p_filesz / sizeof *entries, COUNT_OF(entries));
    if (!read_process(file->pid, file->bias + dynamic->p_vaddr, entries, count * sizeof *entries))
        return;
    for (size_t i = 0; i < count; i++) {
        /* glibc has added the bias to some addresses. */
        uint64_t *value = &entries[i].d_un.d_val;
        *value -= *value >= file->bias ? file->bias : 0;
        if (entries[i].d_tag == DT_SYMTAB)
            *symbols = section_at(file, *value, SHT_DYNSYM);
        if (entries[i].d_tag == DT_STRTAB)
            *strings = section_at(file, *value, SHT_STRTAB);
    }
    for (size_t i = 0; i < count; i++) {
        int64_t tag = entries[i].d_tag;
        uint64_t value = entries[i].d_un.d_val;
        if (tag == DT_STRSZ)
            strings->sh_size = MIN(strings->sh_size, value);
        if (value > symbols->sh_addr &&
            (tag == DT_STRTAB || tag == DT_VERSYM || tag == DT_GNU_HASH || tag == DT_HASH))
            symbols->sh_size = MIN(symbols->sh_size, value - symbols->sh_addr);
    }
    symbols->sh_size -= symbols->sh_size % sizeof(Elf64_Sym);
    symbols->sh_entsize = sizeof(Elf64_Sym);
    symbols->sh_link = SECTION_STRINGS;
    strings->sh_name = 1;
    symbols->sh_name = 1 + sizeof ".dynstr";
}

static void describe_sections(struct rebuild *file)
{
    struct pk_tables tables;
    if (pk_tables_from_file(&tables, bytes_of(file->content, file->size))) {
        file->sections[SECTION_FRAMES] = section_at(file, tables.frames_address, SHT_PROGBITS);
        file->sections[SECTION_FRAMES].sh_name = 1 + sizeof ".dynstr" + sizeof ".dynsym";
    }
    file->header.e_shnum = SECTION_NOTES;
    for (size_t i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_DYNAMIC)
            describe_symbols(file, segment);
        if (segment->p_type != PT_NOTE)
            continue;
        Elf64_Shdr *notes = &file->sections[file->header.e_shnum++];
        *notes = section_at(file, segment->p_vaddr, SHT_NOTE);
        notes->sh_size = MIN(notes->sh_size, segment->p_filesz);
        notes->sh_addralign = segment->p_align;
    }
    file->sections[SECTION_NAMES] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                 .sh_offset = file->size + sizeof file->sections,
                                                 .sh_size = sizeof section_names};
    file->header.e_shoff = file->size;
    file->header.e_shstrndx = SECTION_NAMES;
    file->header.e_shentsize = sizeof(Elf64_Shdr);
    memcpy(file->content, &file->header, sizeof file->header);
    memcpy(mempcpy(file->content + file->size, file->sections, sizeof file->sections),
           section_names, sizeof section_names);
}

static bool copy_segments(const struct rebuild *file)
{
    for (size_t i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (is_kept(segment) && !read_process(file->pid, file->bias + segment->p_vaddr,
                                              file->content + segment->p_offset, segment->p_filesz))
            return false;
    }
    return true;
}

struct elf_file *elf_file_from_process(uint32_t pid, const char *path, uint64_t inode)
{
    struct rebuild file = {.pid = pid};
    uint64_t start = find_start(pid, path, inode);
    if (!start || !read_headers(&file, start))
        return NULL;
    size_t size = file.size + sizeof file.sections + sizeof section_names;
    AUTO_CLOSE int fd = memfd_create("pikes-library", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, (off_t)size))
        return NULL;
    file.content = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (file.content == MAP_FAILED)
        return NULL;
    bool is_whole = copy_segments(&file);
    if (is_whole)
        describe_sections(&file);
    munmap(file.content, size);
    return is_whole ? elf_file_adopt(take_descriptor(&fd), path) : NULL;
}
