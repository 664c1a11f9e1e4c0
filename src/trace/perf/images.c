/* Tables are copied out of their file, which may be written over while they are in use. */
#include "trace/perf/images.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/elf/compressed.h"
#include "symbols/elf/go.h"
#include "symbols/elf/search.h"
#include "symbols/module_file.h"
#include "trace/perf/loaded_file.h"
#include "trace/perf/space.h"

#include <sys/mman.h>

#define DELETED " (deleted)"

enum {
    MOST_HELD_FILES = 256
};

void perf_images_deinit(struct perf_images *images)
{
    for (size_t i = 0; i < images->held.count; i++)
        close(images->held.items[i]);
    ARRAY_DEINIT(&images->held);
    map_deinit(&images->images);
    map_deinit(&images->modules);
    arena_deinit(&images->arena);
}

/* Older versions of perf pad every id to 20 bytes. */
static bool is_same_build(struct bytes recorded, struct bytes found)
{
    while (recorded.size > found.size && !recorded.data[recorded.size - 1])
        recorded.size--;
    found.size = MIN(found.size, PERF_BUILD_ID_MAX);
    return bytes_equal(recorded, found);
}

/* With no build id, it must have the inode, unless that is 0. */
static struct elf_file *open_checked(const struct perf_image *image, const char *path,
                                     uint64_t inode)
{
    AUTO_ELF_FILE struct elf_file *file = elf_file_open(path);
    if (!file)
        return NULL;
    bool is_it = image->build_id.size ? is_same_build(image->build_id, file->build_id)
                                      : !inode || inode == file->status.st_ino;
    return is_it ? TAKE_POINTER(file) : NULL;
}

/* A running process leads to files that are deleted, or in a container of its own. */
static struct elf_file *open_live(const struct perf_image *image, const struct perf_record *record)
{
    const struct perf_mapping *mapping = &record->mapping;
    /* An overlay's file has another number than the kernel gives, so a path in use is trusted. */
    uint64_t if_deleted = strcmp(mapping->path, image->path) ? mapping->inode : 0;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "/proc/%u/", record->pid);
    size_t folder = path.size;
    buffer_printf(&path, "root%s", image->path);
    struct elf_file *file = open_checked(image, buffer_string(&path), if_deleted);
    file = file ? file : open_checked(image, image->path, if_deleted);
    path.size = folder;
    buffer_printf(&path, "map_files/%jx-%jx", (uintmax_t)mapping->start,
                  (uintmax_t)(mapping->start + mapping->size));
    file = file ? file : open_checked(image, buffer_string(&path), mapping->inode);
    path.size = folder;
    buffer_append_string(&path, "exe");
    return file ? file : open_checked(image, buffer_string(&path), mapping->inode);
}

static struct elf_file *open_loaded(const struct perf_image *image,
                                    const struct perf_record *record)
{
    AUTO_ELF_FILE struct elf_file *file =
        elf_file_from_process(record->pid, image->path, record->mapping.inode);
    /* With no build id, a reader could not tell it from the file that is at its path now. */
    bool is_it = file && file->build_id.size &&
                 (!image->build_id.size || is_same_build(image->build_id, file->build_id));
    return is_it ? TAKE_POINTER(file) : NULL;
}

static bool copy_bytes(struct arena *arena, struct bytes *bytes)
{
    return !bytes->size || (bytes->data = arena_copy(arena, bytes->data, bytes->size)) != NULL;
}

static pk_error *keep_tables(struct arena *arena, struct pk_tables *tables)
{
    TRY_ALLOC(copy_bytes(arena, &tables->frames) && copy_bytes(arena, &tables->index));
    size_t count = pk_tables_index_needs(tables);
    if (count) {
        struct pk_index_entry *index = ARENA_NEW(arena, struct pk_index_entry, count);
        TRY_ALLOC(index);
        pk_tables_build_index(tables, index, count);
    }
    return NULL;
}

static pk_error *copy_tables(struct arena *arena, struct bytes content, struct pk_tables *tables)
{
    return pk_tables_from_file(tables, content) ? keep_tables(arena, tables) : NULL;
}

struct symbol_search *perf_images_search(struct perf_images *images)
{
    images->nearby.is_recording = images->is_live;
    images->nearby.has_given_up_on_servers = true;
    return images->search ? images->search : &images->nearby;
}

static struct code_module identity_of(const struct perf_image *image)
{
    return (struct code_module){.name = basename(image->path),
                                .path = image->path,
                                .build_id = image->build_id,
                                .kind = image->kind};
}

/* Go has a .debug_frame too, but only its own table tells where it changes stacks. */
static pk_error *copy_other_tables(struct perf_images *images, struct elf_file *binary,
                                   struct perf_image *image)
{
    struct arena *arena = &images->arena;
    struct pk_go_table go;
    if (elf_file_find_go_table(binary, &go)) {
        TRY_ALLOC(copy_bytes(arena, &go.content) &&
                  (image->tables.go = arena_copy(arena, &go, sizeof go)));
        return NULL;
    }
    struct code_module module = identity_of(image);
    bool is_whole = elf_file_has_dwarf(binary) || elf_file_has_section(binary, ".debug_frame");
    AUTO_ELF_FILE struct elf_file *debug =
        is_whole ? NULL : search_debug_file(perf_images_search(images), &module, binary);
    struct elf_file *file = debug ? debug : binary;
    struct elf_section section;
    if (!image->segment_count || !elf_file_find_section(file, ".debug_frame", &section) ||
        !elf_section_expand(file, &section))
        return NULL;
    struct pk_tables tables =
        pk_tables_of_debug_frame(elf_section_bytes(&section), image->segments[0].address);
    TRY(keep_tables(arena, &tables));
    TRY_ALLOC(image->tables.debug = arena_copy(arena, &tables, sizeof tables));
    return NULL;
}

static pk_error *describe(struct arena *arena, const struct elf_file *file,
                          struct perf_image *image)
{
    struct perf_segment *segments = ARENA_NEW(arena, struct perf_segment, file->header.e_phnum + 1);
    image->segments = segments;
    image->build_id = file->build_id;
    TRY_ALLOC(segments && copy_bytes(arena, &image->build_id));
    for (int i = 0; i < file->header.e_phnum; i++) {
        GElf_Phdr part;
        if (gelf_getphdr(file->elf, i, &part) && part.p_type == PT_LOAD && part.p_flags & PF_X)
            segments[image->segment_count++] =
                (struct perf_segment){part.p_offset, part.p_filesz, part.p_vaddr};
    }
    return NULL;
}

static pk_error *load_file(struct arena *arena, const struct elf_file *file,
                           struct perf_image *image)
{
    TRY(describe(arena, file, image));
    image->stamp = image->build_id.size ? 0 : module_stamp_of(&file->status);
    size_t size = (size_t)file->status.st_size;
    void *content = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    if (content == MAP_FAILED)
        return NULL;
    pk_error *error = copy_tables(arena, bytes_of(content, size), &image->tables);
    munmap(content, size);
    return error;
}

/* Every 64-bit process under one kernel has the same. */
static pk_error *load_own_vdso(struct arena *arena, struct perf_image *image)
{
    struct bytes content = module_vdso_image(NULL);
    AUTO_ELF_FILE struct elf_file *file = content.size ? elf_file_from_copy(content) : NULL;
    if (!file || (image->build_id.size && !is_same_build(image->build_id, file->build_id)))
        return NULL;
    TRY(describe(arena, file, image));
    return copy_tables(arena, content, &image->tables);
}

/* `record` is the mapping's if its process may be running, or else NULL. */
static pk_error *load(struct perf_images *images, struct perf_image *image,
                      const struct perf_record *record)
{
    image->is_loaded = true;
    if (image->kind == MODULE_VDSO)
        TRY(load_own_vdso(&images->arena, image));
    if (image->kind == MODULE_KERNEL || image->kind == MODULE_JIT || image->segments)
        return NULL;
    AUTO_ELF_FILE struct elf_file *file = NULL;
    if (image->kind == MODULE_ELF)
        file = record ? open_live(image, record) : open_checked(image, image->path, 0);
    /* Only a build id tells that a file at another path is the right one. */
    struct code_module module = identity_of(image);
    if (!file && image->build_id.size)
        file = search_binary(perf_images_search(images), &module);
    if (!file && record && image->kind == MODULE_ELF)
        file = open_loaded(image, record);
    /* A library can be loaded from shared memory too, but then it has a build id or a file. */
    if (!file && !image->build_id.size &&
        (starts_with(image->path, "/memfd:") || starts_with(image->path, "/dev/shm/")))
        image->kind = MODULE_JIT;
    if (!file)
        return NULL;
    TRY(load_file(&images->arena, file, image));
    TRY(copy_other_tables(images, file, image));
    /* Its names may not be needed until it has been replaced. module_file_open then finds this. */
    if (record && file->fd >= 0 && images->held.count < MOST_HELD_FILES &&
        ARRAY_PUSH(&images->held, file->fd))
        take_descriptor(&file->fd);
    return NULL;
}

static enum module_kind kind_of(const struct perf_record *record)
{
    const char *path = record->mapping.path;
    if (perf_record_is_in_kernel(record))
        return MODULE_KERNEL;
    if (strcmp(path, "[vdso]") == 0)
        return MODULE_VDSO;
    bool is_memory = *path != '/' || starts_with(path, "//anon") ||
                     starts_with(path, "/dev/zero") || starts_with(path, "/anon_hugepage") ||
                     starts_with(path, "/SYSV");
    return is_memory ? MODULE_JIT : MODULE_ELF;
}

static struct bytes plain_path(const char *path)
{
    size_t size = strlen(path), mark = strlen(DELETED);
    /* perf adds the name of the symbol that the kernel's mapping starts at. */
    if (starts_with(path, PERF_KERNEL_PATH))
        return bytes_of_string(PERF_KERNEL_PATH);
    return bytes_of(path, size > mark && !strcmp(path + size - mark, DELETED) ? size - mark : size);
}

pk_error *perf_images_add(struct perf_images *images, const struct perf_record *record,
                          struct perf_image **out)
{
    struct bytes path = plain_path(record->mapping.path);
    struct perf_image image = {kind_of(record), NULL, record->mapping.build_id,
                               (uint32_t)images->images.count + 1};
    const struct bytes *listed = images->build_ids ? map_get(images->build_ids, path) : NULL;
    if (listed && !image.build_id.size)
        image.build_id = *listed;

    AUTO_BUFFER struct buffer key = {0};
    buffer_append_sized(&key, path);
    buffer_append_sized(&key, image.build_id);
    buffer_append_varint(&key, record->mapping.inode);
    buffer_append_varint(&key, image.kind);
    TRY(buffer_check(&key));
    if ((*out = map_get(&images->images, buffer_bytes(&key))) != NULL)
        return NULL;
    TRY_ALLOC((image.path = arena_copy(&images->arena, path.data, path.size)) &&
              copy_bytes(&images->arena, &image.build_id) &&
              (*out = arena_copy(&images->arena, &image, sizeof image)) &&
              map_put(&images->images, buffer_bytes(&key), *out));
    return images->is_live ? load(images, *out, record) : NULL;
}

/* Without its file, a guess: most segments have the address of their offset. */
static uint64_t bias_of(const struct perf_region *region)
{
    const struct perf_image *image = region->image;
    uint64_t first = region->start - region->origin, past = region->end - region->origin;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct perf_segment *segment = &image->segments[i];
        if (segment->offset < past && first < segment->offset + segment->size)
            return region->origin + segment->offset - segment->address;
    }
    return region->origin;
}

pk_error *perf_images_place(struct perf_images *images, uint32_t pid, struct perf_region *region)
{
    struct perf_image *image = region->image;
    if (!image->is_loaded)
        TRY(load(images, image, NULL));
    struct perf_module module = {{.path = image->path,
                                  .base = region->start,
                                  .size = region->end - region->start,
                                  .build_id = image->build_id,
                                  .stamp = image->stamp,
                                  .kind = image->kind},
                                 image};
    if (image->kind == MODULE_JIT)
        module.description = (struct code_module){.path = "[jit]", .pid = pid, .kind = MODULE_JIT};
    else if (image->kind != MODULE_KERNEL)
        module.description.bias = bias_of(region);
    const struct code_module *made = &module.description;
    const uint64_t key[] = {image->number, made->base, made->size, made->bias, made->pid};
    if ((region->module = map_get(&images->modules, MAP_KEY(key))) != NULL)
        return NULL;
    region->module = arena_copy(&images->arena, &module, sizeof module);
    TRY_ALLOC(region->module && map_put(&images->modules, MAP_KEY(key), region->module));
    return NULL;
}

pk_error *perf_images_vary(struct perf_images *images, const char *dump_path, uint64_t version,
                           struct perf_module **module)
{
    const uint64_t key[] = {(*module)->description.pid, (uintptr_t)dump_path, version};
    struct perf_module varied = {.description = (*module)->description, .image = (*module)->image};
    if ((*module = map_get(&images->modules, MAP_KEY(key))) != NULL)
        return NULL;
    varied.description.debug_name = dump_path;
    varied.description.stamp = version;
    TRY_ALLOC((*module = arena_copy(&images->arena, &varied, sizeof varied)) &&
              map_put(&images->modules, MAP_KEY(key), *module));
    return NULL;
}

bool perf_region_read(const struct perf_region *region, uint64_t address, void *to, size_t size)
{
    struct stat status;
    AUTO_CLOSE int fd =
        region->image->segments ? regular_file_open(region->image->path, &status) : -1;
    return fd >= 0 && pread(fd, to, size, (off_t)(address - region->origin)) == (ssize_t)size;
}
