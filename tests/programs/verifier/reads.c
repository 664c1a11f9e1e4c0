/*
 * Direct reads beside a block. "one SIZE OFFSET OTHERS" reads one byte with so many other blocks
 * alive, half of them made before it and half after. In "alike" they all come from one stack, and
 * "threaded" starts a thread first. "each OFFSET" reads beside blocks of sizes 1 to 64.
 */
#include "planted.h"

#include <pthread.h>

static APART char *filled(size_t size)
{
    return memset(opaque(malloc(size)), 1, size);
}

static APART void make_others(long count)
{
    static char *volatile last;
    for (long i = 0; i < count; i++) {
        char **other = (char **)(void *)filled(8 + (size_t)i % 57);
        *other = last;
        last = (char *)other;
    }
}

static APART int peek(const char *at)
{
    return *(const volatile char *)at;
}

static int one(void)
{
    make_others(numbers[2] / 2);
    char *block = filled((size_t)numbers[0]);
    make_others(numbers[2] / 2);
    peek(block + numbers[1]);
    free(block);
    return 0;
}

/* The sizes are in a table, or the compiler would give the faulty one a call of its own. */
static int alike(void)
{
    static volatile size_t sizes[100001];
    static char *volatile blocks[100001];
    long others = numbers[2] % 100001;
    for (long i = 0; i <= others; i++)
        sizes[i] = i == others / 2 ? (size_t)numbers[0] : 8 + (size_t)i % 57;
    for (long i = 0; i <= others; i++)
        blocks[i] = filled(sizes[i]);
    return peek(blocks[others / 2] + numbers[1]) == -1;
}

static void *idle(void *nothing)
{
    return nothing;
}

static int threaded(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, idle, NULL) || pthread_join(thread, NULL) || one();
}

/* Each size has a stack of its own, and so a finding. */
static APART int from_size(long size)
{
    char *block = filled((size_t)size);
    int sum = size < 64 ? from_size(size + 1) : 0;
    /* A multiple of 16 ends at a guard page, which would end the program. */
    sum += peek(block + (numbers[0] < 0 ? -1 : size - (size % 16 == 0)));
    free(block);
    return sum;
}

static int each(void)
{
    return from_size(1) == -1;
}

static int of_doubles(void)
{
    double *values = (double *)(void *)filled(3 * sizeof *values), sum = 0;
    for (long i = 0; i <= 3 - is_fixed + numbers[0]; i++)
        sum += values[i];
    free(values);
    return sum < -1;
}

static int across_the_end(void)
{
    char *block = filled(13);
    unsigned word;
    memcpy(&word, block + 10 - is_fixed, sizeof word);
    free(opaque(block));
    return word == 0;
}

/* ---- A parser of JSON that looks one byte too far after a number at the end of its input ---- */

struct parser {
    const char *at, *end;
    long sum;
};

static int takes(struct parser *parser, char wanted)
{
    while (parser->at < parser->end && *parser->at == ' ')
        parser->at++;
    int is_there = parser->at < parser->end && *parser->at == wanted;
    parser->at += is_there;
    return is_there;
}

static APART int parse_number(struct parser *parser)
{
    const char *start = parser->at;
    long number = 0;
    while ((!is_fixed || parser->at < parser->end) && *parser->at >= '0' && *parser->at <= '9')
        number = number * 10 + (*parser->at++ - '0');
    parser->sum += number;
    return parser->at > start;
}

static int parse_value(struct parser *parser)
{
    if (takes(parser, '"')) {
        while (parser->at < parser->end && *parser->at != '"')
            parser->at++;
        return takes(parser, '"');
    }
    int is_object = takes(parser, '{');
    if (!is_object && !takes(parser, '['))
        return parse_number(parser);
    do {
        if (!parse_value(parser))
            return 0;
    } while (takes(parser, ',') || (is_object && takes(parser, ':')));
    return takes(parser, is_object ? '}' : ']');
}

/* The input is cut off after a number. */
static int json(void)
{
    static const char item[] = "{\"id\": 12, \"tags\": [\"a\", 7]}, ";
    size_t count = numbers[0] ? (size_t)numbers[0] : 100, size = count * (sizeof item - 1) + 3;
    char *text = opaque(malloc(size));
    text[0] = '[';
    for (size_t i = 0; i < count; i++)
        memcpy(text + 1 + i * (sizeof item - 1), item, sizeof item - 1);
    text[size - 2] = text[size - 1] = '4';
    struct parser parser = {text, text + size, 0};
    parse_value(&parser);
    printf("%ld\n", parser.sum);
    free(text);
    return 0;
}

int main(int count, char **words)
{
    static const struct planted cases[] = {
        {"doubles", "overrun", of_doubles},
        {"across-the-end", "overrun", across_the_end},
        {"json", "overrun", json},
        {NULL, NULL, NULL},
    };
    /* These need numbers, so they are not listed. */
    static const struct planted tools[] = {{"one", "", one},
                                           {"alike", "", alike},
                                           {"threaded", "", threaded},
                                           {"each", "", each},
                                           {NULL, NULL, NULL}};
    int status = run_planted(cases, count, words);
    return status == 2 ? run_planted(tools, count, words) : status;
}
