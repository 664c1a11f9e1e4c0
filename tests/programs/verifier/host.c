/* Loads ./libplugin.so, and unloads it. */
#define _GNU_SOURCE
#include "planted.h"

#include <dlfcn.h>
#include <locale.h>

static void call(void *plugin, const char *name)
{
    void (*function)(void);
    *(void **)&function = dlsym(plugin, name);
    function();
}

static APART int unload(void)
{
    void *plugin = dlopen("./libplugin.so", RTLD_NOW | (numbers[1] ? RTLD_DEEPBIND : 0));
    if (!plugin)
        return 1;
    call(plugin, "plugin_start");
    if (is_fixed)
        call(plugin, "plugin_stop");
    dlclose(plugin);
    /* A fault of the host's own, which --module can leave out. */
    char *block = opaque(malloc(5));
    block[numbers[0]] = 0;
    free(opaque(block));
    return 0;
}

static int leave_open(void)
{
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    if (!plugin || !setlocale(LC_ALL, "C.UTF-8"))
        return 1;
    call(plugin, "plugin_start");
    return 0;
}

int main(int count, char **words)
{
    static const struct planted cases[] = {
        {"unload", "leak-at-unload", unload}, {"leave-open", "", leave_open}, {NULL, NULL, NULL}};
    return run_planted(cases, count, words);
}
