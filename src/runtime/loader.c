/*
 * dl_iterate_phdr takes a lock, which a signal handler or the child of a fork may never get. From
 * 2.35 glibc has _dl_find_object. With any other libc, the kernel's list of mappings is read.
 */
#include "runtime/loader.h"

#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/stack_bounds.h"
#include "wire/maps.h"

#include <dlfcn.h>
#include <sys/auxv.h>

enum {
    SMALLEST_PAGE = 4096,
    REMEMBERED_RANGES = 256,
};

/* musl has none. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
extern struct r_debug _r_debug __attribute__((weak));

/* Tools that edit a file may move its program headers to the end, at the same offset in memory. */
static bool has_headers(const Elf64_Ehdr *header)
{
    uint64_t start = (uintptr_t)header + header->e_phoff,
             size = header->e_phnum * sizeof(Elf64_Phdr);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || !size || size > SMALLEST_PAGE)
        return false;
    return header->e_phoff <= SMALLEST_PAGE - size ||
           (pk_is_readable(start) && pk_is_readable(start + size - sizeof start));
}

struct pk_image_extent pk_image_extent(struct pk_image image)
{
    const Elf64_Ehdr *header = image.header;
    struct pk_image_extent extent = {0};
    if (!has_headers(header))
        return extent;
    const Elf64_Phdr *segments = pk_image_segments(image);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (!extent.size)
            extent.bias = (uintptr_t)header - (segment->p_vaddr - segment->p_offset);
        extent.size = segment->p_vaddr + segment->p_memsz + extent.bias - (uintptr_t)header;
    }
    return extent;
}

static struct pk_image image_at(uint64_t header)
{
    return (struct pk_image){(const Elf64_Ehdr *)header, ""};
}

static bool holds(struct pk_image image, uint64_t address)
{
    return image.header && address - (uintptr_t)image.header < pk_image_extent(image).size;
}

/* The program's headers are in its first page. */
static struct pk_image program_image(void)
{
    return image_at(getauxval(AT_PHDR) & -(uint64_t)SMALLEST_PAGE);
}

static bool is_loaded_at(uint64_t header, uint64_t address)
{
    return header && address >= header && pk_is_readable(header) &&
           holds(image_at(header), address);
}

static NOINLINE bool find_in_mappings(uint64_t address, struct pk_image *out)
{
    /* Reading the mappings takes long, so the last answer near each address is tried first. */
    static uint64_t answers[REMEMBERED_RANGES];
    uint64_t *answer = &answers[(address >> 16) % REMEMBERED_RANGES];
    uint64_t header = LOAD_RELAXED(answer);
    if (!is_loaded_at(header, address)) {
        struct pk_mapping *mapping = pk_region_map(sizeof *mapping);
        if (!mapping)
            return false;
        header = pk_mapping_find(address, mapping) ? mapping->file_start : 0;
        pk_region_unmap(mapping, sizeof *mapping);
        if (!is_loaded_at(header, address))
            return false;
        STORE_RELAXED(answer, header);
    }
    *out = image_at(header);
    return true;
}

/* struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    const void *start, *end;
    const struct link_map *module;
    uint64_t rest[12];
};

int pk_find_object(uint64_t address, struct found_object *out) __asm__("_dl_find_object")
    __attribute__((weak, visibility("default")));

static bool find_library(uint64_t address, struct pk_image *out)
{
    struct found_object found;
    if (!pk_find_object)
        return find_in_mappings(address, out);
    if (pk_find_object(address, &found) != 0)
        return false;
    *out = (struct pk_image){found.start, found.module->l_name};
    return true;
}

/* A static program's loader does not know these, and for a program with gaps it gives one piece. */
static bool find_kernel_image(uint64_t address, struct pk_image *out)
{
    static uint64_t starts[2], sizes[2];
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (!LOAD_ACQUIRE(&sizes[i])) {
            struct pk_image image = i ? image_at(getauxval(AT_SYSINFO_EHDR)) : program_image();
            STORE_RELAXED(&starts[i], (uintptr_t)image.header);
            STORE_RELEASE(&sizes[i], image.header ? pk_image_extent(image).size : 0);
        }
        uint64_t start = LOAD_RELAXED(&starts[i]);
        *out = image_at(start);
        if (address - start < LOAD_RELAXED(&sizes[i]))
            return true;
    }
    return false;
}

bool pk_loader_find(uint64_t address, struct pk_image *out)
{
    return find_kernel_image(address, out) || find_library(address, out);
}

/*
 * The loader lists itself among the libraries that the program started with, so the list up to it
 * never changes, and may be read without the lock.
 */
bool pk_loader_is_permanent(struct pk_image image)
{
    struct pk_image same;
    if (find_kernel_image((uintptr_t)image.header, &same))
        return true;
    uint64_t loader = getauxval(AT_BASE), bias = pk_image_extent(image).bias;
    for (const struct link_map *map = &_r_debug && loader ? _r_debug.r_map : NULL; map;
         map = map->l_next) {
        if (map->l_addr == bias || map->l_addr == loader)
            return map->l_addr == bias;
    }
    return false;
}
