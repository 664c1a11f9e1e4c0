// Loses blocks of distinct sizes in the ways that valgrind's suppressions tell apart.
#include <cstdlib>
#include <cstring>

static void *volatile block;
static char *volatile inside;

namespace shop
{
struct Cart {
    Cart()
    {
        block = new char[11];
    }
    void add(int)
    {
        block = new char[12];
    }
    void add(const char *)
    {
        block = new char[13];
    }
};

template <class T> void fill(T)
{
    block = malloc(14);
}

static void restock()
{
    block = calloc(1, 15);
}
} // namespace shop

extern "C" void copy_name()
{
    block = strdup("fifteen letters");
}

extern "C" void keep_middle()
{
    inside = static_cast<char *>(malloc(17));
    inside = inside + 1;
}

extern "C" void open_shop()
{
    shop::Cart cart;
    cart.add(1);
    cart.add("tea");
    shop::fill(1.5);
    shop::restock();
    copy_name();
}

static void wipe_stack()
{
    volatile char room[4096] = {};
}

int main(int argc, char **)
{
    open_shop();
    keep_middle();
    block = nullptr;
    wipe_stack();
    if (argc > 1) {
        char *name = static_cast<char *>(malloc(4));
        free(name);
        free(name);
    }
}
