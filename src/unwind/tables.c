/* Finds .eh_frame and its index, through the program headers or else the section headers. */
#include "unwind/tables.h"

#include "base/macros.h"
#include "unwind/scan.h"

#include <elf.h>

bool pk_tables_from_segment(struct pk_tables *tables, struct bytes segment, uint64_t address,
                            uint64_t header_address)
{
    struct pk_scan in = pk_scan_of(segment, address);
    pk_scan_take(&in, header_address - address);
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    version = (uint8_t)pk_scan_unsigned(&in, 1);
    frames_encoding = (uint8_t)pk_scan_unsigned(&in, 1);
    count_encoding = (uint8_t)pk_scan_unsigned(&in, 1);
    entry_encoding = (uint8_t)pk_scan_unsigned(&in, 1);
    uint64_t frames = pk_scan_pointer(&in, frames_encoding), offset = frames - address;
    if (in.failed || version != 1 || offset >= segment.size)
        return false;
    tables->frames = bytes_of(segment.data + offset, segment.size - offset);
    tables->frames_address = frames;

    uint64_t count = pk_scan_pointer(&in, count_encoding);
    if (entry_encoding == PK_POINTER_INDEX_ENTRY &&
        count <= (size_t)(in.end - in.at) / sizeof(struct pk_index_entry)) {
        tables->index = bytes_of(in.at, count * sizeof(struct pk_index_entry));
        tables->index_address = header_address;
    }
    return true;
}

/* Empty unless all of it is in the file. */
static struct bytes part_of(struct bytes file, uint64_t offset, uint64_t size)
{
    bool fits = offset <= file.size && size <= file.size - offset;
    return fits ? bytes_of(file.data + offset, size) : bytes_of(file.data, 0);
}

static bool copy_out(struct bytes file, uint64_t table, size_t index, void *out, size_t size)
{
    struct bytes part = part_of(file, table + index * size, size);
    if (part.size)
        memcpy(out, part.data, size);
    return part.size != 0;
}

static bool find_by_segments(struct pk_tables *tables, struct bytes file, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment;
    uint64_t header = 0;
    for (size_t i = 0; i < elf->e_phnum; i++) {
        if (copy_out(file, elf->e_phoff, i, &segment, sizeof segment) &&
            segment.p_type == PT_GNU_EH_FRAME)
            header = segment.p_vaddr;
    }
    for (size_t i = 0; header && i < elf->e_phnum; i++) {
        if (copy_out(file, elf->e_phoff, i, &segment, sizeof segment) &&
            segment.p_type == PT_LOAD && header - segment.p_vaddr < segment.p_filesz)
            return pk_tables_from_segment(tables, part_of(file, segment.p_offset, segment.p_filesz),
                                          segment.p_vaddr, header);
    }
    return false;
}

struct bytes pk_file_section(struct bytes file, const char *name, uint64_t *address)
{
    struct bytes wanted = bytes_of(name, strlen(name) + 1), none = bytes_of(file.data, 0);
    Elf64_Ehdr elf;
    Elf64_Shdr names, section;
    if (!copy_out(file, 0, 0, &elf, sizeof elf) ||
        !copy_out(file, elf.e_shoff, elf.e_shstrndx, &names, sizeof names))
        return none;
    for (size_t i = 0; i < elf.e_shnum; i++) {
        if (copy_out(file, elf.e_shoff, i, &section, sizeof section) &&
            section.sh_type != SHT_NOBITS && !(section.sh_flags & SHF_COMPRESSED) &&
            bytes_equal(part_of(file, names.sh_offset + section.sh_name, wanted.size), wanted)) {
            *address = section.sh_addr;
            return part_of(file, section.sh_offset, section.sh_size);
        }
    }
    return none;
}

bool pk_tables_from_file(struct pk_tables *tables, struct bytes file)
{
    Elf64_Ehdr elf;
    *tables = (struct pk_tables){0};
    if (file.size < sizeof elf)
        return false;
    memcpy(&elf, file.data, sizeof elf);
    if (memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_ident[EI_CLASS] != ELFCLASS64 ||
        elf.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    tables->entry_point = elf.e_entry;
    if (!find_by_segments(tables, file, &elf))
        tables->frames = pk_file_section(file, ".eh_frame", &tables->frames_address);
    return tables->frames.size != 0;
}
