/* What each system call takes and does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(hidden)

enum pk_call_kind {
    PK_CALL_OTHER,
    PK_CALL_READS, /* the result of these two is a count of bytes, unless an argument is `n` */
    PK_CALL_WRITES,
    PK_CALL_FLUSHES,
    PK_CALL_OPENS, /* the result is a new descriptor */
    PK_CALL_MAPS,  /* the result is an address */
    PK_CALL_ENDS,  /* it does not return */
};

/*
 * An argument is one letter:
 *   f  the descriptor that the call is about    g  the descriptor that it copies from
 *   d  a folder's descriptor, for the next      p  the path that the call is about
 *   t  another text                             a  a socket address, with its size next
 *   A  room for one, with its size's address    m  a msghdr       n  an array of mmsghdr
 *   i  int     l  long     u  size     x  address or bits         o  mode
 *   O  flags of open       P  protection        M  flags of mmap  s  signal
 *   F  futex operation     W  whence            c  fcntl command  D, T  a socket's domain, type
 *   R  flags of recv
 */
struct pk_signature {
    char name[24];
    int16_t on_x86_64; /* its number, or -1 */
    int16_t on_aarch64;
    char arguments[7];
    uint8_t kind;
};

extern const struct pk_signature pk_signatures[], pk_unknown_signature;
extern const size_t pk_signature_count;

static inline long pk_signature_number(const struct pk_signature *signature)
{
#ifdef __x86_64__
    return signature->on_x86_64;
#else
    return signature->on_aarch64;
#endif
}

/* These give pk_unknown_signature if there is none. */
const struct pk_signature *pk_signature_numbered(long number);
const struct pk_signature *pk_signature_named(const char *name);

static inline bool pk_signature_starts_task(const struct pk_signature *signature)
{
    return strstr(signature->name, "clone") || strstr(signature->name, "fork");
}

/* The position of the first such argument, or -1. */
static inline int pk_signature_find(const struct pk_signature *signature, char letter)
{
    for (int i = 0; signature->arguments[i]; i++) {
        if (signature->arguments[i] == letter)
            return i;
    }
    return -1;
}

#pragma GCC visibility pop
