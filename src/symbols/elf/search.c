/* Tries the places that gdb and the distributions agree on, and the same under --symbols. */
#include "symbols/elf/search.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"
#include "symbols/elf/file.h"
#include "symbols/module_file.h"
#include "symbols/module_symbols.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/*
 * Fetches files by build id from the servers in DEBUGINFOD_URLS, and from nowhere if it is unset.
 * Loads libdebuginfod on first use: with libcurl, it takes longer to load than most commands run.
 */
enum served_file {
    SERVED_DEBUGINFO,
    SERVED_EXECUTABLE
};

#define LIBRARY "libdebuginfod.so.1"
#define FIND(library, function) ((__typeof__(&(function)))dlsym(library, #function))

/* A server that does not answer would otherwise cost its timeout for each module. */
static void give_up(struct symbol_search *search, const char *cause)
{
    search->has_given_up_on_servers = true;
    warning_send(&search->warnings, "cannot use DEBUGINFOD_URLS: %s", cause);
}

/* NULL if no server has it. The caller checks its build id. */
static struct elf_file *debuginfod_fetch(enum served_file kind, struct bytes build_id,
                                         struct symbol_search *search)
{
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !build_id.size || search->has_given_up_on_servers)
        return NULL;
    /* It stays loaded, as libcurl needs. */
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library) {
        give_up(search, LIBRARY " is not installed");
        return NULL;
    }
    debuginfod_client *client = FIND(library, debuginfod_begin)();
    if (!client)
        return NULL;
    AUTO_FREE char *path = NULL;
    int fd = (kind == SERVED_DEBUGINFO ? FIND(library, debuginfod_find_debuginfo)
                                       : FIND(library, debuginfod_find_executable))(
        client, build_id.data, (int)build_id.size, &path);
    FIND(library, debuginfod_end)(client);
    if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
        give_up(search, strerror(-fd));
    return fd < 0 ? NULL : elf_file_adopt(fd, path ? path : "");
}

enum wanted_file {
    WANTED_BINARY,
    WANTED_DEBUG
};

struct quest {
    enum wanted_file wanted;
    struct code_module identity;
    uint32_t checksum;      /* of a debug file, if there is no build id */
    struct elf_file *found; /* the best so far */
    bool is_over;
};

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".zdebug_info");
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
    uint8_t block[1 << 15];
    uint32_t checksum = 0;
    size_t got = sizeof block;
    for (uint64_t offset = 0; got == sizeof block; offset += got) {
        got = 0;
        error_destroy(file_read_at(file->fd, "", offset, block, sizeof block, &got));
        checksum = libdeflate_crc32(checksum, block, got);
    }
    return checksum == wanted;
}

static bool is_right_build(const struct quest *quest, const struct elf_file *file)
{
    if (quest->wanted == WANTED_DEBUG && !quest->identity.build_id.size)
        return has_checksum(file, quest->checksum);
    return elf_file_is_module(file, &quest->identity);
}

/* A debug file keeps the headers of the code's sections, but not their content. */
static bool has_code(const struct elf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if ((section.header.sh_flags & SHF_EXECINSTR) && section.header.sh_type == SHT_NOBITS)
            return false;
    return true;
}

/* A file with only a symbol table will do until one with DWARF turns up. */
static void offer(struct quest *quest, struct elf_file *candidate)
{
    AUTO_ELF_FILE struct elf_file *file = candidate;
    if (!file || !is_right_build(quest, file))
        return;
    quest->is_over = quest->wanted == WANTED_BINARY
                         ? has_code(file)
                         : elf_file_has_dwarf(file) || elf_file_has_section(file, ".debug_str");
    if (!quest->is_over &&
        (quest->wanted == WANTED_BINARY || quest->found || !elf_file_has_section(file, ".symtab")))
        return;
    elf_file_destroy(&quest->found);
    quest->found = TAKE_POINTER(file);
}

static PRINTF(2, 3) void try_path(struct quest *quest, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (!quest->is_over && size > 0 && size < PATH_MAX)
        offer(quest, elf_file_open(path));
}

/* A tree of .build-id links, perf's cache, or a copy of debuginfod's cache. */
static void try_build_id(struct quest *quest, const char *folder)
{
    AUTO_BUFFER struct buffer text = {0};
    append_hex_bytes(&text, quest->identity.build_id);
    const char *id = buffer_string(&text);
    if (!*id)
        return;
    bool is_debug = quest->wanted == WANTED_DEBUG;
    try_path(quest, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, is_debug ? ".debug" : "");
    try_path(quest, "%s/.build-id/%.2s/%s/%s", folder, id, id + 2,
             quest->identity.kind == MODULE_VDSO ? "vdso" : "elf");
    if (is_debug)
        try_path(quest, "%s/.build-id/%.2s/%s/debug", folder, id, id + 2);
    try_path(quest, "%s/%s/%s", folder, id, is_debug ? "debuginfo" : "executable");
}

/* Under each --symbols path, which may be the file itself, its folder or a copy of the root. */
static void try_given_paths(struct quest *quest, struct symbol_search *search, const char *path)
{
    for (size_t i = 0; i < search->path_count; i++) {
        const char *given = search->paths[i];
        if (quest->identity.build_id.size || !strcmp(basename(given), basename(path)))
            try_path(quest, "%s", given);
        try_build_id(quest, given);
        try_path(quest, "%s/%s", given, basename(path));
        try_path(quest, "%s/%s", given, path);
    }
}

/* perf keeps a copy of each file that it has found samples in. */
static void try_perf_cache(struct quest *quest)
{
    char folder[PATH_MAX];
    const char *home = secure_getenv("HOME");
    if (home && snprintf(folder, sizeof folder, "%s/.debug", home) < PATH_MAX)
        try_build_id(quest, folder);
}

static void try_servers(struct quest *quest, struct symbol_search *search)
{
    enum served_file kind = quest->wanted == WANTED_DEBUG ? SERVED_DEBUGINFO : SERVED_EXECUTABLE;
    if (!quest->is_over)
        offer(quest, debuginfod_fetch(kind, quest->identity.build_id, search));
}

struct elf_file *search_binary(struct symbol_search *search, const struct code_module *module)
{
    struct quest quest = {WANTED_BINARY, *module};
    if (module->kind != MODULE_VDSO)
        try_path(&quest, "%s", module->path);
    else if (module->build_id.size || search->is_recording)
        offer(&quest, elf_file_from_copy(module_vdso_image(NULL)));
    try_given_paths(&quest, search, module->path);
    try_perf_cache(&quest);
    try_servers(&quest, search);
    return quest.found;
}

/* With links resolved, because relative names start from where the file really is. */
static char *real_folder(const char *path)
{
    char *folder = realpath(path, NULL);
    if (!folder)
        folder = strdup(path);
    char *slash = folder ? strrchr(folder, '/') : NULL;
    if (slash)
        *slash = 0;
    return folder;
}

static void try_debug_link(struct quest *quest, struct symbol_search *search,
                           const char *binary_path, const char *link)
{
    AUTO_FREE char *folder = real_folder(binary_path);
    AUTO_FREE char *beside = NULL;
    if (!folder || asprintf(&beside, "%s/%s", folder, link) < 0)
        return;
    try_path(quest, "%s", beside);
    try_path(quest, "%s/.debug/%s", folder, link);
    try_path(quest, SYSTEM_DEBUG_FOLDER "%s", beside);
    try_given_paths(quest, search, beside);
}

struct elf_file *search_debug_file(struct symbol_search *search, const struct code_module *module,
                                   const struct elf_file *binary)
{
    struct quest quest = {WANTED_DEBUG, {.build_id = binary ? binary->build_id : module->build_id}};
    const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &quest.checksum) : NULL;
    try_build_id(&quest, SYSTEM_DEBUG_FOLDER);
    if (link && !quest.is_over)
        try_debug_link(&quest, search, binary->path, link);
    if (quest.is_over || !quest.identity.build_id.size)
        return quest.found;
    char usual_name[NAME_MAX + 1];
    snprintf(usual_name, sizeof usual_name, "%s.debug", module->name);
    try_debug_link(&quest, search, module->path, usual_name);
    try_given_paths(&quest, search, module->path);
    try_perf_cache(&quest);
    try_servers(&quest, search);
    return quest.found;
}

struct elf_file *search_shared_debug_file(struct symbol_search *search,
                                          const struct elf_file *debug)
{
    /* A path, and after its NUL a build id. */
    struct bytes link = elf_file_section_bytes(debug, ".gnu_debugaltlink");
    const char *path = (const char *)link.data;
    size_t path_size = strnlen(path, link.size) + 1;
    if (path_size >= link.size)
        return NULL;
    struct quest quest = {WANTED_DEBUG,
                          {.build_id = bytes_of(path + path_size, link.size - path_size)}};
    AUTO_FREE char *folder = real_folder(debug->path);
    try_path(&quest, "%s/%s", path[0] == '/' || !folder ? "" : folder, path);
    try_build_id(&quest, SYSTEM_DEBUG_FOLDER);
    try_given_paths(&quest, search, path);
    if (!strncmp(path, SYSTEM_DEBUG_FOLDER "/", sizeof SYSTEM_DEBUG_FOLDER))
        try_given_paths(&quest, search, path + sizeof SYSTEM_DEBUG_FOLDER);
    try_servers(&quest, search);
    return quest.found;
}
