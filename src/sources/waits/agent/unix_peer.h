/* Asks the kernel for the other end of a Unix socket, as ss does. */
#pragma once

#include <stdint.h>

/* Both are inodes. 0 if the peer is gone or not yet accepted, or if that may not be asked. */
uint64_t pk_unix_peer(uint64_t inode) __attribute__((visibility("hidden")));
