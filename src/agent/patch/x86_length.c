/* Measures instructions by a table of what follows each opcode. */
#include "agent/patch/x86_length.h"

#include "base/bytes.h"

#include <stddef.h>

/*
 * . nothing           m ModRM            b 1 byte      w 2 bytes      e 3 bytes      o 8 bytes
 * z 2 or 4 bytes      v 2, 4 or 8        M m and b     Z m and z      g, G: M, Z for `test`, else m
 * j, J a distance of 1, 4 bytes          p a prefix    r REX          V VEX or EVEX  x invalid
 * 1, 2, 3: the opcode is the next byte, in that map
 */
/* clang-format off */
static const char shapes[2][257] = {
    "mmmmbzxxmmmmbzx1" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xxVmppppzZbM...." "jjjjjjjjjjjjjjjj"
    "MZxMmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "MMw.VVMZe.w..bx." "mmmmxxx.mmmmmmmm" "jjjjbbbbJJxj...." "p.pp..gG......mm",

    "mmmmx.....x.xm.M" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.2x3xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "MMMMmmm.mmxxmmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mMmxx...mMmmm" "mmmmmmmmmmMmmmmm"
    "mmMmMMMm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm",
};
/* clang-format on */

enum {
    LONGEST = 15
};

static char shape_of(unsigned map, uint8_t opcode)
{
    if (map < 2)
        return shapes[map][opcode];
    return map == 3 ? 'M' : 'm';
}

/* Reads the opcode, and gives its shape. */
static char read_opcode(const uint8_t **at, uint16_t *opcode)
{
    unsigned map = 0;
    char shape = shapes[0][**at];
    if (shape == 'V') {
        const uint8_t *prefix = *at;
        map = *prefix == 0xc5 ? 1 : prefix[1] & 7;
        *at += *prefix == 0xc5 ? 2 : *prefix == 0xc4 ? 3 : 4;
        /* EVEX has conversions where the older map has other things. */
        shape = map == 1 && (**at & 0xfe) == 0x7a ? 'm' : shape_of(map, **at);
    }
    while (shape >= '1' && shape <= '3') {
        map = (unsigned)(shape - '0');
        shape = shape_of(map, *++*at);
    }
    *opcode = (uint16_t)(map << 8 | *(*at)++);
    return shape;
}

static const uint8_t *read_operand(const uint8_t *code, const uint8_t *at,
                                   struct pk_x86_instruction *out)
{
    out->has_operand = true;
    out->operand = *at++;
    unsigned mode = out->operand >> 6, base = out->operand & 7;
    if (mode == 3)
        return at;
    if (mode == 0 && base == 5)
        out->relative = (uint8_t)(at - code);
    if (base == 4)
        base = *at++ & 7;
    return at + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

struct pk_x86_instruction pk_x86_decode(const uint8_t *code)
{
    struct pk_x86_instruction out = {0};
    const uint8_t *at = code;
    bool is_narrow = false, is_wide = false;
    for (; at < code + LONGEST && (shapes[0][*at] == 'p' || shapes[0][*at] == 'r'); at++) {
        is_narrow |= *at == 0x66;
        is_wide = (*at & 0xf8) == 0x48;
    }
    char shape = read_opcode(&at, &out.opcode);
    if (shape == 'g' || shape == 'G')
        shape = (char)(*at & 0x30 ? 'm' : shape == 'g' ? 'M' : 'Z');
    if (shape == 'm' || shape == 'M' || shape == 'Z')
        at = read_operand(code, at, &out);
    if ((out.is_branch = shape == 'j' || shape == 'J'))
        out.relative = (uint8_t)(at - code);

    size_t usual = is_narrow && !is_wide ? 2 : 4;
    switch (shape) {
    case '.':
    case 'm':
        break;
    case 'b':
    case 'j':
    case 'M':
        at += 1;
        break;
    case 'w':
        at += 2;
        break;
    case 'e':
        at += 3;
        break;
    case 'J':
        at += 4;
        break;
    case 'o':
        at += 8;
        break;
    case 'v':
        at += is_wide ? 8 : usual;
        break;
    case 'z':
    case 'Z':
        at += usual;
        break;
    default:
        return (struct pk_x86_instruction){0};
    }
    out.length = at - code <= LONGEST ? (uint8_t)(at - code) : 0;
    return out;
}

const uint8_t *pk_x86_target(const uint8_t *at, struct pk_x86_instruction instruction)
{
    const uint8_t *distance = at + instruction.relative;
    bool is_short = instruction.is_branch && instruction.length - instruction.relative == 1;
    return at + instruction.length + (is_short ? (int8_t)*distance : (int32_t)load_u32(distance));
}
