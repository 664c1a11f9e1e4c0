/* Opens ELF files with libelf. */
#include "symbols/elf/file.h"

#include "base/cleanup.h"
#include "symbols/module_file.h"

#include <elfutils/libdwelf.h>

/*
 * A smaller file's sections are copied, so that overwriting it later does no harm. A larger one is
 * mapped, so that only the pages that are needed cost anything.
 */
#define MAPPED_SIZE (16 << 20)

static struct elf_file *identify(struct elf_file *file)
{
    if (!file->path || elf_kind(file->elf) != ELF_K_ELF ||
        !gelf_getehdr(file->elf, &file->header) || file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_file_destroy(&file);
        return NULL;
    }
    if (elf_getshdrstrndx(file->elf, &file->section_names))
        file->section_names = SHN_UNDEF;
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        file->build_id = bytes_of(id, (size_t)size);
    return file;
}

struct elf_file *elf_file_adopt(int fd, const char *path)
{
    struct elf_file *file = calloc(1, sizeof *file);
    if (!file) {
        close(fd);
        return NULL;
    }
    file->fd = fd;
    file->path = strdup(path);
    elf_version(EV_CURRENT);
    if (!fstat(fd, &file->status)) {
        file->is_mapped = file->status.st_size >= MAPPED_SIZE;
        file->elf = elf_begin(fd, file->is_mapped ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    }
    return identify(file);
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    int fd = regular_file_open(path, &status);
    return fd < 0 ? NULL : elf_file_adopt(fd, path);
}

struct elf_file *elf_file_from_memory(void *image, size_t size)
{
    struct elf_file *file = calloc(1, sizeof *file);
    if (!file || !ARRAY_PUSH(&file->blocks, image)) {
        free(file);
        free(image);
        return NULL;
    }
    file->fd = -1;
    file->path = strdup("");
    elf_version(EV_CURRENT);
    file->elf = elf_memory(image, size);
    return identify(file);
}

struct elf_file *elf_file_from_copy(struct bytes image)
{
    void *copy = image.size ? malloc(image.size) : NULL;
    return copy ? elf_file_from_memory(memcpy(copy, image.data, image.size), image.size) : NULL;
}

void elf_file_destroy(struct elf_file **address)
{
    struct elf_file *file = *address;
    if (!file)
        return;
    elf_end(file->elf);
    close_descriptor(&file->fd);
    for (size_t i = 0; i < file->blocks.count; i++)
        free(file->blocks.items[i]);
    ARRAY_DEINIT(&file->blocks);
    free(file->path);
    free(file);
    *address = NULL;
}

/* The kernel and perf keep 20 bytes of a build id, and pad a shorter one with zeros. */
static bool is_same_build_id(struct bytes whole, struct bytes recorded)
{
    uint8_t kept[20] = {0};
    if (!whole.size || recorded.size != sizeof kept)
        return bytes_equal(whole, recorded);
    memcpy(kept, whole.data, MIN(whole.size, sizeof kept));
    return !memcmp(kept, recorded.data, sizeof kept);
}

bool elf_file_is_module(const struct elf_file *file, const struct code_module *module)
{
    if (module->build_id.size)
        return is_same_build_id(file->build_id, module->build_id);
    return !module->stamp || module->stamp == module_stamp_of(&file->status);
}

bool elf_file_has_changed(const struct elf_file *file)
{
    struct stat now;
    if (!file || file->fd < 0)
        return false;
    return fstat(file->fd, &now) || now.st_size != file->status.st_size ||
           module_stamp_of(&now) != module_stamp_of(&file->status);
}

void elf_file_finish_reading(struct elf_file *file)
{
    if (!file || file->fd < 0 || file->is_mapped)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(take_descriptor(&file->fd));
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header))
        return false;
    const char *name = elf_strptr(file->elf, file->section_names, section->header.sh_name);
    section->name = name ? name : "";
    return true;
}

bool elf_file_find_section(const struct elf_file *file, const char *name, struct elf_section *out)
{
    for (*out = (struct elf_section){0}; elf_file_next_section(file, out);)
        if (out->header.sh_type != SHT_NOBITS && !strcmp(out->name, name))
            return true;
    return false;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    struct elf_section section;
    return elf_file_find_section(file, name, &section);
}

static struct bytes bytes_of_data(const Elf_Data *data)
{
    return data && data->d_buf ? bytes_of(data->d_buf, data->d_size) : bytes_of("", 0);
}

struct bytes elf_section_bytes(const struct elf_section *section)
{
    return bytes_of_data(elf_rawdata(section->handle, NULL));
}

struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name)
{
    struct elf_section section;
    return elf_file_find_section(file, name, &section) ? elf_section_bytes(&section)
                                                       : bytes_of_data(NULL);
}
