/* Types that the writing and the reading API share. */
#ifndef PIKES_TYPES_H
#define PIKES_TYPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PIKES_API extern "C" __attribute__((visibility("default")))
#else
#define PIKES_API extern __attribute__((visibility("default")))
#endif

/*
 * Binding a function at its first call needs kilobytes of a stack that may be small. Where there is
 * no attribute against that, taking the function's address has the loader bind it at the start.
 */
#if defined(__GNUC__) && !defined(__clang__)
#define PIKES_NO_PLT_ __attribute__((noplt))
#define PIKES_BIND_NOW_(function) (void)0
#else
#define PIKES_NO_PLT_
#define PIKES_BIND_NOW_(function) __asm__ __volatile__("" : : "r"(&(function)))
#endif

/* Laid out as the Windows GUID. */
struct pikes_guid {
    uint32_t data1;
    uint16_t data2;
    uint16_t data3;
    uint8_t data4[8];
};

/* What sessions filter on. Laid out as the Windows EVENT_DESCRIPTOR. */
struct pikes_descriptor {
    uint16_t id;
    uint8_t version;
    uint8_t channel;
    uint8_t level;
    uint8_t opcode;
    uint16_t task;
    uint64_t keywords;
};

enum pikes_level {
    PIKES_ALWAYS = 0,
    PIKES_CRITICAL = 1,
    PIKES_ERROR = 2,
    PIKES_WARNING = 3,
    PIKES_INFO = 4,
    PIKES_VERBOSE = 5
};

/* The most bytes that one event's fields may take. */
#define PIKES_MAX_PAYLOAD 65535

#endif
