/* Where a process that is exiting waits for the recorder to scan it: a System V segment. */
#pragma once

#include <stdint.h>

/* The segment's id, a colon, and its key in hex. */
#define PK_HEAP_VARIABLE "PIKES_HEAP"

enum {
    PK_SCAN_TICKETS = 1000,
    PK_HEAP_LARGEST_WINDOW = 1 << 30,
};

struct pk_scan_queue {
    uint64_t key;      /* random, since an id may come to name another segment */
    uint64_t recorder; /* an owner word; 0 once no more scans will be made */
    uint32_t session;  /* the recorder's index in the registry */
    uint32_t window;   /* the SIZE of --heap=SIZE, or 0 */
    uint32_t tickets;  /* the last one taken */
    /* Futexes. A ticket is stored at its remainder when its scan is done. */
    uint32_t served[PK_SCAN_TICKETS];
    /* Likewise, and earlier, if the process is to hold its own threads and then ask again. */
    uint32_t sent_back[PK_SCAN_TICKETS];
};
