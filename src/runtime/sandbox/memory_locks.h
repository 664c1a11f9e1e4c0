/*
 * mlockall and munlockall as if pikes were not in the process. The kernel would lock pikes'
 * mappings too, and refuse if the whole address space is larger than RLIMIT_MEMLOCK.
 */
#pragma once

/* Like libc's, these return -1 and set errno on failure. */
int pk_lock_all(int flags);
int pk_unlock_all(void);
