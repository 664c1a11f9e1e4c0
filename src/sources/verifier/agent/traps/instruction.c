/* Tells from an x86-64 instruction's first bytes what kind of access a step of it makes. */
#include "sources/verifier/agent/traps/traps.h"

enum {
    REPEAT = 0xf3,
    REPEAT_UNEQUAL = 0xf2,
    SHORT_OPERAND = 0x66,
    SHORT_ADDRESS = 0x67,
    TWO_BYTE = 0x0f,
    VEX_2 = 0xc5,
    VEX_3 = 0xc4,
    EVEX = 0x62,
};

static bool is_prefix(uint8_t byte)
{
    bool is_segment = (byte & 0xe7) == 0x26 || (byte & 0xfe) == 0x64;
    return is_segment || byte == SHORT_OPERAND || byte == SHORT_ADDRESS || byte == 0xf0 ||
           byte == REPEAT || byte == REPEAT_UNEQUAL;
}

/* With the prefix f3 or f2, these take one float or one double. */
static bool has_scalar_form(uint8_t opcode)
{
    return opcode == 0x10 || opcode == 0x11 || opcode == 0x2a || opcode == 0x2c || opcode == 0x2d ||
           opcode == 0xc2 || (opcode >= 0x51 && opcode <= 0x5f && opcode != 0x5b);
}

/* Of an opcode that follows 0f, or stands for such a one. */
static bool takes_one_float(uint8_t opcode, bool has_scalar_prefix)
{
    return opcode == 0x2e || opcode == 0x2f || (has_scalar_prefix && has_scalar_form(opcode));
}

static bool is_vex_scalar(const uint8_t *code)
{
    unsigned map = code[0] == VEX_2 ? 1 : code[1] & 7;
    uint8_t prefix = code[code[0] == VEX_2 ? 1 : 2] & 3;
    uint8_t opcode = code[code[0] == VEX_2 ? 2 : code[0] == VEX_3 ? 3 : 4];
    bool is_fused = map == 2 && opcode >= 0x99 && opcode <= 0xbf && (opcode & 9) == 9;
    return is_fused || (map == 1 && takes_one_float(opcode, prefix >= 2));
}

static struct access_kind two_byte_access(uint8_t opcode, bool has_scalar_prefix)
{
    bool is_conditional_move = (opcode & 0xf0) == 0x40;
    bool is_integer = is_conditional_move || (opcode >= 0x90 && opcode <= 0xc1);
    return (struct access_kind){.is_vector =
                                    !is_integer && !takes_one_float(opcode, has_scalar_prefix)};
}

struct access_kind instruction_access(const uint8_t *code)
{
    uint8_t repeat = 0, width = 4;
    bool has_plain_address = true;
    for (; is_prefix(*code); code++) {
        if (*code == SHORT_OPERAND)
            width = 2;
        else if (*code == REPEAT || *code == REPEAT_UNEQUAL)
            repeat = *code;
        else
            has_plain_address = false;
    }
    if ((*code & 0xf0) == 0x40) /* REX */
        width = *code++ & 8 ? 8 : width;
    switch (*code) {
    case VEX_2:
    case VEX_3:
    case EVEX:
        return (struct access_kind){.is_vector = !is_vex_scalar(code)};
    case TWO_BYTE:
        return two_byte_access(code[1], repeat);
    case 0xa4: /* movs */
    case 0xa5:
    case 0xaa: /* stos */
    case 0xab:
        width = *code & 1 ? width : 1;
        return (struct access_kind){.repeated = repeat == REPEAT && has_plain_address ? width : 0,
                                    .is_copy = *code <= 0xa5};
    default:
        return (struct access_kind){0};
    }
}
