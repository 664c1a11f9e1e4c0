/* The programs of a trace as a tree, and the chain of them that decided how long it all took. */
#pragma once

#include "query/table/inside.h"
#include "sources/processes/events.h"

struct program {
    union cell row[ROW_OWN];
    const char *command; /* NULL if it is not known */
    struct pk_program_start start;
    struct pk_program_end end;
    int64_t end_time;
    bool has_end;

    struct program *parent; /* that started it, or that it replaced; or NULL */
    struct program *last_child;
    struct program *earlier_sibling;
    struct row_cause cause;
    uint32_t depth;
    uint32_t children;
    int64_t process_end;  /* with the programs that replaced it */
    int64_t critical;     /* its own time on the critical path */
    int64_t needed_until; /* 0 unless it is on that path */
};

typedef ARRAY(struct program *) program_list;

/* Each comes after its parent, and has its `end_time`. False if memory ran out. */
bool programs_find_critical_path(const program_list *programs);
