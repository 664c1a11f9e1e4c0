/* The length of an x86-64 instruction, and where it holds an address relative to itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pk_x86_instruction {
    uint8_t length;   /* 0 if the bytes are no instruction */
    uint8_t relative; /* where its distance from its own end lies, or 0 */
    bool is_branch;   /* that distance is its last 1 or 4 bytes, and is to code */
    bool has_operand; /* a ModRM byte, which is `operand` */
    uint8_t operand;
    uint16_t opcode; /* with 0x100 for the map of 0x0f, and so on */
};

struct pk_x86_instruction pk_x86_decode(const uint8_t *code) __attribute__((visibility("hidden")));
/* The address that an instruction with a `relative` names. */
const uint8_t *pk_x86_target(const uint8_t *at, struct pk_x86_instruction instruction)
    __attribute__((visibility("hidden")));
