/* Reads an instruction's bytes in hex from each line, and prints its length and relative target. */
#include "agent/patch/x86_length.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        uint8_t code[32] = {0};
        char *at = line;
        for (size_t i = 0; i < 16; i++)
            code[i] = (uint8_t)strtoul(at, &at, 16);
        struct pk_x86_instruction found = pk_x86_decode(code);
        int32_t distance = 0;
        if (found.relative)
            memcpy(&distance, code + found.relative, sizeof distance);
        if (found.is_branch && found.length - found.relative == 1)
            distance = (int8_t)distance; /* NOLINT(bugprone-signed-char-misuse) */
        printf("%d %d\n", found.length, distance);
    }
}
