/* Go starts programs by system calls of its own, which no hook sees. */
#include "agent/agent.h"
#include "agent/patch/symbols.h"
#include "wire/process_log.h"

#include <string.h>
#include <sys/auxv.h>

/* Go's linker keeps only the functions that are used, and their names even in a stripped file. */
static bool has_function(const char *name)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++) {
        const void *start = (const void *)(pk_first_module()->l_addr + segments[i].p_vaddr);
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_R &&
            memmem(start, segments[i].p_filesz, name, strlen(name)))
            return true;
    }
    return false;
}

static void started(void)
{
    if (!pk_is_joined() && pk_module_exports(pk_first_module(), "_cgo_topofstack") &&
        has_function("syscall.forkAndExecInChild"))
        pk_agent_unobserved(PK_SOURCES_OF_CHILDREN,
                            "it is a Go program that can start others without the C library, "
                            "so not all of those can be followed");
}

PK_AGENT(go) = {.started = started};
