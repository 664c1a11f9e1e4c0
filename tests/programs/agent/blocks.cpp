// Uses an allocator's own functions beside malloc and new. With no argument it is correct. "lose"
// loses 55, 66 and 77 bytes, "twice" frees a block twice, and "heap" destroys a heap of mimalloc's.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <thread>

#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#define own_allocate(size) mallocx(size, MALLOCX_ALIGN(64) | MALLOCX_ZERO)
#define own_resize(block, size) rallocx(block, size, MALLOCX_ALIGN(64))
#define own_size(block) sallocx(block, 0)
#define own_free(block) dallocx(block, 0)
#elif defined(MIMALLOC)
#include <mimalloc.h>
#define own_allocate(size) mi_zalloc_aligned(size, 64)
#define own_resize(block, size) mi_realloc_aligned(block, size, 64)
#define own_size(block) mi_usable_size(block)
#define own_free(block) mi_free(block)
#elif defined(TCMALLOC)
#include <gperftools/tcmalloc.h>
#define own_allocate(size) tc_calloc(1, size)
#define own_resize(block, size) tc_realloc(block, size)
#define own_size(block) tc_malloc_size(block)
#define own_free(block) tc_free(block)
#else
#define own_allocate(size) calloc(1, size)
#define own_resize(block, size) realloc(block, size)
#define own_size(block) malloc_usable_size(block)
#define own_free(block) free(block)
#endif

void **volatile root;
void *volatile sink;

static void expect(bool is_true)
{
    if (!is_true)
        abort();
}

static void work()
{
    for (size_t size = 1; size < 300000; size = size * 3 + 1) {
        char *block = static_cast<char *>(own_allocate(size));
        expect(!block[size - 1] && own_size(block) >= size);
        block[0] = 'x';
        block = static_cast<char *>(own_resize(block, 2 * size));
        expect(block[0] == 'x');
        free(block);
        own_free(sink = malloc(size));
        own_free(sink = strdup("text"));
        sink = new std::string(size, 'y');
        delete static_cast<std::string *>(sink);
    }
}

__attribute__((noinline)) static void lose()
{
    sink = own_allocate(55);
    sink = malloc(66);
    sink = new char[77];
    sink = nullptr;
}

static void run_out()
{
    volatile size_t too_much = ~size_t{0} / 4;
    expect(!(sink = new (std::nothrow) char[too_much]));
#ifndef MIMALLOC // Debian's is built as C, and aborts.
    try {
        sink = new char[too_much];
        expect(false);
    } catch (const std::bad_alloc &) {
    }
#endif
}

int main(int count, char **words)
{
    std::string mode = count > 1 ? words[1] : "";
    root = static_cast<void **>(own_allocate(64));
    root[0] = malloc(100);
    // The last word that the allocator allows lies past what was asked for.
    void **roomy = static_cast<void **>(root[1] = malloc(33));
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = malloc(44);
    std::thread(work).join();
    work();
    if (mode == "fail")
        run_out();
    if (mode == "lose" || mode == "fail")
        std::thread(lose).join();
    if (mode == "twice") {
        own_free(sink = own_allocate(24));
        own_free(sink);
    }
#ifdef MIMALLOC
    if (mode == "heap") {
        mi_heap_t *heap = mi_heap_new();
        free(sink = mi_heap_malloc(heap, 10));
        for (int i = 0; i < 100; i++)
            sink = mi_heap_malloc(heap, 20);
        mi_heap_destroy(heap);
    }
#endif
    sink = nullptr;
    puts("done");
}
