/*
 * Nobody says when a library is unloaded. So each look-up asks the loader what is there now, and
 * compares a fingerprint to tell it from what was there before.
 */
#include "runtime/modules.h"

#include "base/macros.h"
#include "runtime/loader.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "wire/hash.h"
#include "wire/maps.h"
#include "wire/syscall.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    BUCKETS = 1024,
    PATH_BYTES = 4 << 20,
    FIRST_PAGE = 4096,
    /* A name is hashed up to its last bytes only, since each capture through a plug-in does it. */
    NAME_TAIL = 24,
};

static struct catalog {
    uint32_t used;
    uint32_t paths_used;
    uint32_t buckets[BUCKETS];
    PK_PIECES(struct pk_loaded, PK_MODULES, 128) modules;
    PK_PIECES(char, PATH_BYTES, 32 << 10) paths;
} * catalog;

static const Elf64_Phdr *segment_holding(struct pk_image image, uint64_t address, uint64_t size)
{
    const Elf64_Phdr *segment = pk_image_segments(image), *end = segment + image.header->e_phnum;
    for (; segment < end; segment++) {
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && offset <= segment->p_filesz &&
            size <= segment->p_filesz - offset)
            return segment;
    }
    return NULL;
}

static void read_notes(struct pk_loaded *loaded, uint64_t at, uint64_t end, uint64_t alignment)
{
    struct pk_module *module = &loaded->module;
    while (at + sizeof(Elf64_Nhdr) <= end) {
        Elf64_Nhdr note;
        memcpy(&note, (const void *)at, sizeof note);
        uint64_t name = at + sizeof note, id = (name + note.n_namesz + alignment - 1) & -alignment;
        at = (id + note.n_descsz + alignment - 1) & -alignment;
        if (id + note.n_descsz > end || note.n_type != NT_GNU_BUILD_ID ||
            note.n_descsz > sizeof module->build_id ||
            !bytes_equal(bytes_of((const void *)name, note.n_namesz), bytes_of("GNU", 4)))
            continue;
        module->build_id_size = (uint8_t)note.n_descsz;
        memcpy(module->build_id, (const void *)id, note.n_descsz);
        if (id - module->base <= FIRST_PAGE - sizeof(uint64_t))
            loaded->build_id_offset = (uint32_t)(id - module->base);
    }
}

static void read_segments(struct pk_loaded *loaded, struct pk_image image)
{
    uint64_t bias = loaded->module.bias;
    const Elf64_Phdr *segment = pk_image_segments(image), *end = segment + image.header->e_phnum;
    for (; segment < end; segment++) {
        const Elf64_Phdr *load = segment_holding(image, segment->p_vaddr, segment->p_filesz);
        uint64_t start = bias + segment->p_vaddr;
        if (load && segment->p_type == PT_NOTE)
            read_notes(loaded, start, start + segment->p_filesz, segment->p_align == 8 ? 8 : 4);
        if (load && segment->p_type == PT_GNU_EH_FRAME)
            pk_tables_from_segment(&loaded->tables,
                                   bytes_of((const void *)(bias + load->p_vaddr), load->p_filesz),
                                   load->p_vaddr, segment->p_vaddr);
    }
    loaded->tables.entry_point = image.header->e_entry;
}

/* The path may lead to another build by now. */
static bool is_same_build(const struct pk_loaded *loaded, struct pk_image image, struct bytes file)
{
    const uint8_t *mapped = (const uint8_t *)image.header;
    size_t size = image.header->e_phoff + image.header->e_phnum * sizeof(Elf64_Phdr);
    size_t id = loaded->build_id_offset;
    return file.size >= MAX(size, id + sizeof(uint64_t)) &&
           !memcmp(file.data, mapped, MIN(size, FIRST_PAGE)) &&
           load_u64(file.data + id) == load_u64(mapped + id);
}

static void build_index(struct pk_tables *tables)
{
    size_t count = pk_tables_index_needs(tables);
    struct pk_index_entry *index = count ? pk_region_map(count * sizeof *index) : NULL;
    if (index)
        pk_tables_build_index(tables, index, count);
}

/* Only section headers tell of .debug_frame, which is not loaded, and of a static .eh_frame. */
static void read_sections(struct pk_loaded *loaded, struct pk_image image, struct bytes file)
{
    uint64_t address = 0, bias = loaded->module.bias;
    struct bytes frames = pk_file_section(file, ".eh_frame", &address);
    if (!loaded->tables.frames.size && segment_holding(image, address, frames.size)) {
        loaded->tables.frames_address = address;
        loaded->tables.frames = bytes_of((const void *)(bias + address), frames.size);
    }
    frames = pk_file_section(file, ".debug_frame", &address);
    struct pk_tables *debug = frames.size ? pk_region_map(sizeof *debug + frames.size) : NULL;
    if (!debug)
        return;
    frames.data = memcpy(debug + 1, frames.data, frames.size);
    *debug = pk_tables_of_debug_frame(frames, loaded->module.base - bias);
    build_index(debug);
    loaded->tables.debug = debug;
}

/* False if it is not the module's file. */
static bool read_file(struct pk_loaded *loaded, struct pk_image image, const char *path)
{
    struct stat status = {0};
    int file = pk_open_to_read(path);
    if (file < 0)
        return false;
    PK_SYSCALL(SYS_fstat, file, &status);
    size_t size = (size_t)status.st_size;
    void *content = (void *)PK_SYSCALL(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, file);
    pk_close(file);
    bool is_mapped = !pk_syscall_failed((long)content);
    bool is_it = !is_mapped || is_same_build(loaded, image, bytes_of(content, size));
    /* Another build's time must not pass for this one's, nor may 0, which trusts any file. */
    if (!loaded->module.build_id_size)
        loaded->module.stamp = (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                               (uint64_t)status.st_mtim.tv_nsec - !is_it;
    if (is_mapped && is_it)
        read_sections(loaded, image, bytes_of(content, size));
    if (is_mapped)
        pk_region_unmap(content, size);
    return is_it;
}

static const char *keep_path(const char *path)
{
    uint32_t size = (uint32_t)strlen(path) + 1, at;
    size_t piece = PK_PIECE_ITEMS(catalog->paths);
    do {
        if (size > piece || !pk_region_take(&catalog->paths_used, size, PATH_BYTES, &at))
            return "";
    } while (at % piece + size > piece);
    char *room = PK_ITEM_MAP(catalog->paths, at);
    return room ? memcpy(room, path, size) : "";
}

/* The kernel's name is absolute and has no links in it, as in the samples that it takes. */
static const char *find_path(struct pk_image image)
{
    struct pk_mapping *mapping = pk_region_map(sizeof *mapping);
    const char *path = image.name[0] ? image.name : (const char *)getauxval(AT_EXECFN);
    if (mapping && pk_mapping_find((uintptr_t)image.header, mapping) && mapping->path[0])
        path = mapping->path;
    path = keep_path(path ? path : "");
    if (mapping)
        pk_region_unmap(mapping, sizeof *mapping);
    return path;
}

static uint64_t fingerprint(const struct pk_loaded *like, struct pk_image image)
{
    size_t size = strlen(image.name), tail = MIN(size, NAME_TAIL);
    uint64_t hash = pk_hash_bytes(size, image.name + size - tail, tail);
    if (like->build_id_offset)
        return hash ^ load_u64((const char *)image.header + like->build_id_offset);
    size_t headers = image.header->e_phoff + image.header->e_phnum * sizeof(Elf64_Phdr);
    return pk_hash_bytes(hash, image.header, MIN(headers, FIRST_PAGE));
}

static void describe(struct pk_loaded *loaded, struct pk_image image, struct pk_image_extent extent)
{
    struct pk_module *module = &loaded->module;
    module->base = (uintptr_t)image.header;
    module->size = extent.size;
    module->bias = extent.bias;
    module->is_vdso = module->base == getauxval(AT_SYSINFO_EHDR);
    module->path = module->is_vdso ? "[vdso]" : find_path(image);
    read_segments(loaded, image);
    if (!module->is_vdso && !read_file(loaded, image, module->path) && !image.name[0])
        read_file(loaded, image, "/proc/self/exe");
    build_index(&loaded->tables);
    loaded->is_permanent = pk_loader_is_permanent(image);
    loaded->fingerprint = fingerprint(loaded, image);
}

static const struct pk_loaded *search(uint32_t number, struct pk_image image)
{
    for (const struct pk_loaded *loaded; number; number = loaded->next) {
        loaded = PK_ITEM(catalog->modules, number);
        if (loaded->module.base == (uintptr_t)image.header &&
            (loaded->is_permanent || loaded->fingerprint == fingerprint(loaded, image)))
            return loaded;
    }
    return NULL;
}

static const struct pk_loaded *add(uint32_t *bucket, struct pk_image image)
{
    uint32_t number;
    struct pk_image_extent extent = pk_image_extent(image);
    if (!extent.size || !pk_region_take(&catalog->used, 1, PK_MODULES - 1, &number))
        return NULL;
    number++;
    struct pk_loaded *loaded = PK_ITEM_MAP(catalog->modules, number);
    if (!loaded)
        return NULL;
    loaded->module.number = number;
    describe(loaded, image, extent);
    for (;;) {
        loaded->next = LOAD_ACQUIRE(bucket);
        const struct pk_loaded *rival = search(loaded->next, image);
        /* The swap pairs with the loads of the bucket. */
        if (rival || SWAP_IF(bucket, loaded->next, number))
            return rival ? rival : loaded;
    }
}

struct lookup {
    struct pk_image image;
    uint32_t *bucket;
    const struct pk_loaded *added;
};

static void add_aside(void *argument)
{
    struct lookup *lookup = argument;
    lookup->added = add(lookup->bucket, lookup->image);
}

const struct pk_loaded *pk_loaded_at(uint64_t address)
{
    struct lookup lookup;
    if (!PK_REGION(catalog) || !pk_loader_find(address, &lookup.image))
        return NULL;
    lookup.bucket = &catalog->buckets[pk_hash_word(0, (uintptr_t)lookup.image.header) % BUCKETS];
    const struct pk_loaded *known = search(LOAD_ACQUIRE(lookup.bucket), lookup.image);
    if (known)
        return known;
    pk_side_call(add_aside, &lookup);
    return lookup.added;
}

const struct pk_module *pk_module_at(uint64_t address)
{
    int saved_errno = errno;
    const struct pk_loaded *loaded = pk_loaded_at(address);
    errno = saved_errno;
    return loaded ? &loaded->module : NULL;
}

const struct pk_module *pk_module_numbered(uint32_t number)
{
    return number ? &PK_ITEM(LOAD_ACQUIRE(&catalog)->modules, number)->module : NULL;
}
