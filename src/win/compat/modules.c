/* LoadLibrary and GetProcAddress. Every system library stands for all of pikes' functions. */
#include "win/common/text.h"
#include "win/compat/last_error.h"

#include <pikes/win/ip2string.h>

#include <ctype.h>
#include <dlfcn.h>
#include <strings.h>

static struct pikes_win_module {
    const char *name;
} modules[] = {{"advapi32"}, {"kernel32"}, {"ntdll"}, {"ole32"}, {"sechost"}, {"shell32"}, {"tdh"}};

/* These are only in the headers. */
static const struct {
    const char *name;
    FARPROC address;
} inline_functions[] = {
    {"RtlIpv4AddressToStringA", (FARPROC)RtlIpv4AddressToStringA},
    {"RtlIpv4AddressToStringW", (FARPROC)RtlIpv4AddressToStringW},
    {"RtlIpv6AddressToStringA", (FARPROC)RtlIpv6AddressToStringA},
    {"RtlIpv6AddressToStringW", (FARPROC)RtlIpv6AddressToStringW},
};

HMODULE LoadLibraryA(LPCSTR Name)
{
    for (size_t i = 0; Name && i < COUNT_OF(modules); i++) {
        size_t size = strlen(modules[i].name);
        if (strncasecmp(Name, modules[i].name, size) == 0 &&
            (!Name[size] || strcasecmp(Name + size, ".dll") == 0))
            return &modules[i];
    }
    SetLastError(ERROR_MOD_NOT_FOUND);
    return NULL;
}

HMODULE LoadLibraryW(LPCWSTR Name)
{
    AUTO_BUFFER struct buffer text = {0};
    return LoadLibraryA(caller_text(&text, Name, SIZE_MAX, true));
}

/* A program that calls a provider's functions only by name has not been linked with libpikes. */
static void *find_exported(const char *name)
{
    static const char *const libraries[] = {"libpikes-read.so.0", "libpikes.so.0"};
    Dl_info self;
    void *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(libraries) && dladdr(modules, &self); i++) {
        char path[PATH_MAX];
        const char *slash = strrchr(self.dli_fname, '/');
        snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
                 self.dli_fname, libraries[i]);
        void *library = dlopen(path, RTLD_NOW);
        found = library ? dlsym(library, name) : NULL;
    }
    return found;
}

FARPROC GetProcAddress(HMODULE Module, LPCSTR Name)
{
    /* A small number is an ordinal. Names in lower case would be found in libc. */
    bool is_name = Module && (uintptr_t)Name > UINT16_MAX && isupper((unsigned char)*Name);
    for (size_t i = 0; is_name && i < COUNT_OF(inline_functions); i++) {
        if (strcmp(Name, inline_functions[i].name) == 0)
            return inline_functions[i].address;
    }
    void *found = is_name ? find_exported(Name) : NULL;
    if (!found)
        SetLastError(ERROR_PROC_NOT_FOUND);
    return (FARPROC)found;
}
