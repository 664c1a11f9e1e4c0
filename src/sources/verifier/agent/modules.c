/*
 * The executable and its libraries: which are loaded, and which of them are verified. The loader's
 * lock is never taken: its holder may be waiting for a lock that the program holds around malloc,
 * and in the child of a fork it may be held for ever.
 */
#include "runtime/loader.h"
#include "runtime/side_call.h"
#include "sources/verifier/agent/pool/pool.h"
#include "sources/verifier/agent/sync/sync.h"
#include "wire/hash.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

struct known_module {
    struct pk_verifier_module module;
    uint64_t identity;
    bool needs_unload_checks;
};

enum {
    FIRST_KNOWN = 32
};

#define KNOWN ((struct pk_table_shape){sizeof(struct known_module), FIRST_KNOWN})

static struct known_module first_known[FIRST_KNOWN];

/* Private, so that a child has them. */
static struct {
    struct latch latch; /* for any change */
    struct table list;
    uint32_t count;
    uint64_t listed;  /* a hash of the loader's list, when it was last read */
    uint32_t closing; /* calls of dlclose that are under way */
} known = {.list = {{(char *)first_known}}, .count = 1};

static __thread uint32_t own_closing;
struct pk_verifier_module verifier_unknown_module;

static struct known_module *known_numbered(unsigned number)
{
    struct known_module *found =
        number < LOAD_ACQUIRE(&known.count) ? table_find(&known.list, KNOWN, number) : NULL;
    return found ? found : first_known;
}

static const struct {
    const char *prefix;
    enum pk_module_role role;
} roles[] = {
    {"libc.so", PK_MODULE_RUNTIME},
    {"libstdc++.so", PK_MODULE_RUNTIME},
    {"libc++.so", PK_MODULE_RUNTIME},
    {"libc++abi.so", PK_MODULE_RUNTIME},
    {"libgcc_s.so", PK_MODULE_RUNTIME},
    {"libpthread.so", PK_MODULE_RUNTIME},
    {"libdl.so", PK_MODULE_RUNTIME},
    {"librt.so", PK_MODULE_RUNTIME},
    {"linux-vdso.so", PK_MODULE_RUNTIME},
    {"ld-linux", PK_MODULE_LOADER},
    /* The files that those names led to before glibc 2.34. */
    {"libc-2.", PK_MODULE_RUNTIME},
    {"libpthread-2.", PK_MODULE_RUNTIME},
    {"libdl-2.", PK_MODULE_RUNTIME},
    {"librt-2.", PK_MODULE_RUNTIME},
    {"ld-2.", PK_MODULE_LOADER},
    {"libpikes-verifier.so", PK_MODULE_AGENT},
};

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *verifier_module_name(unsigned module)
{
    return last_part(known_numbered(module)->module.path);
}

uint64_t modules_identity(unsigned module)
{
    return known_numbered(module)->identity;
}

static bool is_chosen(const char *path)
{
    for (uint32_t i = 0; i < verifier.settings.module_count; i++) {
        if (pk_module_matches(verifier.settings.modules[i], path))
            return true;
    }
    return !verifier.settings.module_count;
}

static void read_build_id(struct pk_verifier_module *module, const uint8_t *at, size_t size)
{
    for (const uint8_t *end = at + size; at + sizeof(ElfW(Nhdr)) <= end;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const uint8_t *content = at + sizeof *note + ((note->n_namesz + 3) & ~3u);
        at = content + ((note->n_descsz + 3) & ~3u);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            note->n_descsz <= sizeof module->build_id) {
            module->build_id_size = (uint8_t)note->n_descsz;
            memcpy(module->build_id, content, note->n_descsz);
        }
    }
}

/* A name that is relative to the working directory would not find the file later. */
static void read_path(struct pk_verifier_module *module, const char *name)
{
    char *path = module->path;
    size_t room = sizeof module->path - 1, used = 0;
    bool may_ask = !pk_is_sandboxed();
    /* Under "ld.so PROGRAM" the process's own file is the loader. */
    bool is_own_file = !*name && getauxval(AT_BASE);
    const struct pk_module *mapped =
        may_ask && (*name || is_own_file) ? NULL : pk_module_at(module->base);
    name = mapped ? mapped->path : name;
    if (is_own_file && may_ask && readlink("/proc/self/exe", path, room) > 0)
        return;
    name = *name ? name : (const char *)getauxval(AT_EXECFN);
    if (*name != '/' && strchr(name, '/') && may_ask && syscall(SYS_getcwd, path, room) > 0) {
        used = strlen(path);
        path[used++] = '/';
        name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    }
    strncpy(path + used, name, room - used);
}

static void describe(struct pk_verifier_module *module, struct pk_image image)
{
    uint64_t start = UINT64_MAX, end = 0;
    *module = (struct pk_verifier_module){.bias = pk_image_extent(image).bias};
    for (size_t i = 0; i < image.header->e_phnum; i++) {
        const ElfW(Phdr) *segment = &pk_image_segments(image)[i];
        uint64_t address = module->bias + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            read_build_id(module, (const uint8_t *)address, segment->p_memsz);
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, address & -(uint64_t)verifier.page_size);
            end = MAX(end, address + segment->p_memsz);
            module->data = MAX(module->data, address);
        }
    }
    module->base = MIN(start, end);
    module->size = end - module->base;
}

static void classify(struct pk_verifier_module *module)
{
    const char *name = last_part(module->path);
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strncmp(name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            module->role = (uint8_t)roles[i].role;
    }
    module->is_verified = module->role == PK_MODULE_PROGRAM && is_chosen(module->path);
}

static bool is_same(const struct pk_verifier_module *old, const struct pk_verifier_module *new,
                    const char *name)
{
    bool is_same_build = !memcmp(old->build_id, new->build_id, sizeof old->build_id);
    return is_same_build && old->base == new->base && old->size == new->size &&
           (!*name || strcmp(last_part(old->path), last_part(name)) == 0);
}

static void set_unloaded(unsigned number, bool is_unloaded)
{
    known_numbered(number)->module.is_unloaded = verifier_module((uint16_t)number)->is_unloaded =
        is_unloaded;
    if (is_unloaded)
        STORE(&known_numbered(number)->needs_unload_checks, true);
}

static bool share(unsigned number, const struct pk_verifier_module *module)
{
    struct pk_verifier_module *shared = verifier_reach(PK_TABLE_MODULES, number);
    if (!shared)
        return false;
    *shared = *module;
    /* Pairs with the tool's load. */
    STORE_RELEASE(&verifier.process->module_count, number + 1);
    return true;
}

static void add(const struct pk_verifier_module *module, const char *name)
{
    uint32_t number = known.count;
    struct known_module *new =
        number < PK_VERIFIER_MODULES ? table_reach(&known.list, KNOWN, number) : NULL;
    if (new) {
        new->module = *module;
        read_path(&new->module, name);
        classify(&new->module);
        name = last_part(new->module.path);
        new->identity = pk_hash_bytes(0, name, strlen(name));
    }
    if (new &&share(number, &new->module))
        STORE_RELEASE(&known.count,
                      number + 1); /* pairs with the loads of those without the latch */
    else
        verifier_note_gap(PK_GAP_MODULES);
}

/* Of the module that is at the address now. Any other that was there has been unloaded. */
static void note_module_at(uintptr_t address)
{
    struct pk_image image;
    if (!pk_loader_find(address, &image) || !pk_image_extent(image).size)
        return;
    const char *name =
        (uintptr_t)image.header == getauxval(AT_SYSINFO_EHDR) ? "linux-vdso.so.1" : image.name;
    /* An old libc does not say what it is called. */
    if (!*name && (uintptr_t)image.header != (getauxval(AT_PHDR) & -verifier.page_size))
        name = pk_module_at(address) ? pk_module_at(address)->path : name;
    struct pk_verifier_module module;
    describe(&module, image);
    bool is_known = false;
    for (unsigned number = 1; number < known.count; number++) {
        const struct pk_verifier_module *old = &known_numbered(number)->module;
        if (old->base >= module.base + module.size || module.base >= old->base + old->size)
            continue;
        bool is_it = !is_known && is_same(old, &module, name);
        if (old->is_unloaded == is_it)
            set_unloaded(number, !is_it);
        is_known |= is_it;
    }
    if (!is_known)
        add(&module, name);
}

unsigned modules_of_frame(const struct pk_stack_node *frame)
{
    if (!frame->module)
        return 0;
    uintptr_t address = frame->address - frame->is_return;
    unsigned number = modules_find(address);
    const struct pk_verifier_module *module = &known_numbered(number)->module;
    if (number && !module->is_unloaded && module->bias == frame->module->bias)
        return number;
    latch_enter(&known.latch);
    note_module_at(address);
    latch_exit(&known.latch);
    return modules_find(address);
}

/*
 * Without its lock the loader's list is safe to read as long as nothing leaves it. dlclose waits
 * for the latch, and what libc unloads by itself cannot be freed while the allocator's lock is
 * held.
 */
static void read_loaders_list(void)
{
    uint64_t listed = 0;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        listed = pk_hash_word(pk_hash_word(listed, (uintptr_t)map), (uintptr_t)map->l_ld);
    if (listed == known.listed)
        return;
    bool is_whole = true;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct pk_image image;
        if (pk_loader_find((uintptr_t)map->l_ld, &image))
            note_module_at((uintptr_t)map->l_ld);
        else
            is_whole = false; /* it is still being loaded */
    }
    known.listed = is_whole ? listed : 0;
}

static void refresh(void *unused)
{
    (void)unused;
    latch_enter(&known.latch);
    if (LOAD(&known.closing) == own_closing)
        read_loaders_list();
    for (unsigned number = 1; number < known.count; number++) {
        const struct pk_verifier_module *module = &known_numbered(number)->module;
        struct pk_image image;
        if (!module->is_unloaded &&
            !(pk_loader_find(module->base, &image) && (uintptr_t)image.header == module->base))
            set_unloaded(number, true);
    }
    latch_exit(&known.latch);
}

void modules_refresh(void)
{
    verifier_thread.has_loaded = false;
    if (pk_is_libc_freed || !pool_lock())
        return;
    pk_side_call(refresh, NULL);
    pool_unlock();
    for (unsigned number = 1; number < LOAD_ACQUIRE(&known.count); number++) {
        struct known_module *gone = known_numbered(number);
        if (!LOAD_RELAXED(&gone->needs_unload_checks) ||
            !EXCHANGE(&gone->needs_unload_checks, false))
            continue;
        if (sync_module_unloaded)
            sync_module_unloaded(gone->module.base, gone->module.size);
        if (gone->module.is_verified && verifier_checks(PK_CHECK_TRACKING))
            pool_module_unloaded(number, verifier_stack());
    }
}

bool modules_start(void)
{
    known.latch.state = 0;
    /* `closing` stays: in a child, the list is as another thread's dlclose has left it. */
    for (unsigned number = 0; number < known.count; number++) {
        if (!share(number, &known_numbered(number)->module)) {
            verifier_note_gap(PK_GAP_ADDRESSES);
            return false;
        }
    }
    return true;
}

unsigned modules_find(uintptr_t address)
{
    unsigned found = 0;
    for (unsigned number = LOAD_ACQUIRE(&known.count); --number;) {
        const struct pk_verifier_module *module = &known_numbered(number)->module;
        if (address - module->base >= module->size)
            continue;
        if (!module->is_unloaded)
            return number;
        found = found ? found : number;
    }
    return found;
}

/* The library's destructors run inside the real call, and are checked like any other code. */
PK_HOOK int dlclose(void *handle)
{
    __typeof__(dlclose) *next = PK_NEXT(dlclose);
    if (!verifier_enter(ANY_CHECK))
        return next(handle);
    own_closing++;
    ADD(&known.closing, 1);
    modules_refresh();
    verifier_leave();
    int result = next(handle);
    __atomic_fetch_sub(&known.closing, 1, __ATOMIC_SEQ_CST);
    own_closing--;
    if (verifier_enter(ANY_CHECK)) {
        modules_refresh();
        verifier_leave();
    }
    return result;
}
