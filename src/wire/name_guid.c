/* The GUID of a provider's name, as .NET's EventSource and TraceLogging derive it. */
#include <pikes/provider.h>

/* SHA-1, written out because this library may use nothing but libc. */
struct sha1 {
    uint32_t state[5];
    uint32_t block[16];
    uint64_t size;
};

static uint32_t rotate(uint32_t value, unsigned bits)
{
    return value << bits | value >> (32 - bits);
}

static uint32_t sha1_mix(unsigned round, uint32_t b, uint32_t c, uint32_t d)
{
    switch (round / 20) {
    case 0:
        return ((b & c) | (~b & d)) + 0x5a827999;
    case 1:
        return (b ^ c ^ d) + 0x6ed9eba1;
    case 2:
        return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
    default:
        return (b ^ c ^ d) + 0xca62c1d6;
    }
}

static void sha1_add(struct sha1 *hash, uint8_t byte)
{
    uint32_t *w = hash->block;
    w[hash->size / 4 % 16] = w[hash->size / 4 % 16] << 8 | byte;
    if (++hash->size % 64)
        return;
    uint32_t v[5];
    memcpy(v, hash->state, sizeof v);
    for (unsigned i = 0; i < 80; i++) {
        if (i >= 16)
            w[i % 16] = rotate(w[(i - 3) % 16] ^ w[(i - 8) % 16] ^ w[(i - 14) % 16] ^ w[i % 16], 1);
        uint32_t next = rotate(v[0], 5) + sha1_mix(i, v[1], v[2], v[3]) + v[4] + w[i % 16];
        v[4] = v[3];
        v[3] = v[2];
        v[2] = rotate(v[1], 30);
        v[1] = v[0];
        v[0] = next;
    }
    for (unsigned i = 0; i < 5; i++)
        hash->state[i] += v[i];
}

static void sha1_finish(struct sha1 *hash)
{
    uint64_t bits = hash->size * 8;
    sha1_add(hash, 0x80);
    while (hash->size % 64 != 56)
        sha1_add(hash, 0);
    for (int shift = 56; shift >= 0; shift -= 8)
        sha1_add(hash, (uint8_t)(bits >> shift));
}

static void add_utf16(struct sha1 *hash, uint32_t unit)
{
    sha1_add(hash, (uint8_t)(unit >> 8));
    sha1_add(hash, (uint8_t)unit);
}

static uint32_t take_character(const uint8_t **at)
{
    uint32_t character = *(*at)++;
    if (character < 0xc0)
        return character;
    unsigned following = character >= 0xf0 ? 3 : character >= 0xe0 ? 2 : 1;
    character &= 0x3fu >> following;
    for (; following && (**at & 0xc0) == 0x80; following--)
        character = character << 6 | (*(*at)++ & 0x3f);
    return character;
}

/* Only ASCII letters are made upper case, so that the result does not depend on a locale. */
void pikes_guid_from_name(const char *name, struct pikes_guid *guid)
{
    static const uint8_t namespace[] = {0x48, 0x2c, 0x2d, 0xb2, 0xc3, 0x90, 0x47, 0xc8,
                                        0x87, 0xf8, 0x1a, 0x15, 0xbf, 0xc1, 0x30, 0xfb};
    struct sha1 hash = {{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}};
    for (size_t i = 0; i < sizeof namespace; i++)
        sha1_add(&hash, namespace[i]);
    for (const uint8_t *at = (const uint8_t *)name; *at;) {
        uint32_t character = take_character(&at);
        if (character >= 'a' && character <= 'z')
            character -= 'a' - 'A';
        if (character > 0xffff) {
            add_utf16(&hash, 0xd800 + ((character - 0x10000) >> 10));
            character = 0xdc00 + (character & 0x3ff);
        }
        add_utf16(&hash, character);
    }
    sha1_finish(&hash);

    uint8_t bytes[sizeof *guid];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(hash.state[i / 4] >> (24 - 8 * (i % 4)));
    bytes[7] = (bytes[7] & 0x0f) | 0x50;
    memcpy(guid, bytes, sizeof bytes);
}
