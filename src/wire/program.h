/* Foresees whether the loader will put the interposer in a program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* AddressSanitizer would refuse to start behind another library without this in ASAN_OPTIONS. */
#define PK_ASAN_OPTION "verify_asan_link_order=0"

enum pk_obstacle {
    PK_OBSTACLE_NONE,
    PK_OBSTACLE_ABSENT,  /* there is no such file, so the exec will fail */
    PK_OBSTACLE_NOT_RUN, /* the loader only describes it, as for ldd */
    PK_OBSTACLE_STATIC,
    PK_OBSTACLE_32_BIT,
    PK_OBSTACLE_MACHINE,
    PK_OBSTACLE_MUSL,
    PK_OBSTACLE_SET_UID,
    PK_OBSTACLE_SET_GID,
    PK_OBSTACLE_USER,
    PK_OBSTACLE_NAMESPACE,
    PK_OBSTACLE_LIBRARY,
    PK_OBSTACLE_NESTED,
    PK_OBSTACLE_ROOM,
    PK_OBSTACLES
};

/* Whether the library in LD_PRELOAD would make the loader complain, fail or say something else. */
static inline bool pk_obstacle_forbids_preload(enum pk_obstacle obstacle)
{
    return obstacle == PK_OBSTACLE_NOT_RUN || obstacle == PK_OBSTACLE_32_BIT ||
           obstacle == PK_OBSTACLE_MACHINE || obstacle == PK_OBSTACLE_MUSL ||
           obstacle == PK_OBSTACLE_USER || obstacle == PK_OBSTACLE_NAMESPACE ||
           obstacle == PK_OBSTACLE_LIBRARY;
}

struct pk_program {
    int folder; /* as for openat */
    const char *path;
    char *const *words; /* may be NULL */
    uid_t user;         /* who runs it */
    gid_t group;
    char interpreter[256];
};

/*
 * A script is judged by its interpreter, and "ld.so PROGRAM" by the program: `path` becomes that of
 * the file that decided. It allocates nothing, leaves errno alone, and takes 2 kB of stack.
 */
enum pk_obstacle pk_program_inspect(struct pk_program *program);

/* Copies a value of LD_PRELOAD without pikes' libraries, a colon before each. Returns the NUL. */
char *pk_copy_other_preloads(char *to, const char *list);
