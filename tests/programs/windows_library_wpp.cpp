// A Windows library with the annotations that the WPP preprocessor would give it.
#define SOURCE L"12345678-0001-0002-0304-05060708090a shop // SRC=driver.cpp MJ= MN="

enum STATE {
    Idle,
    Busy = 70000,
    Failed = -2
};

namespace shop
{
enum ACCESS {
    Read = 1,
    Write = 2,
    Erase = 4
};
} // namespace shop

extern "C" volatile int sink;
volatile int sink;

static __forceinline void check(int size)
{
    sink = size;
    __annotation(L"TMF:", SOURCE, L"#typev  driver_cpp20 11 \"%0size %10!u!\n\" //   LEVEL=IO",
                 L"{", L"size, ItemLong -- 10", L"}", L"PUBLIC_TMF:");
    sink = size + 1;
}

extern "C" __declspec(dllexport) void start(STATE state, shop::ACCESS access)
{
    __annotation(L"TMC:", L"12345678-0001-0002-0304-05060708090b", L"Shop", L"POWER", L"IO");
    check(state);
    __annotation(L"TMF:", SOURCE,
                 L"#typev  driver_cpp31 10 \"%0[%!FUNC!] %10!s! %11!s!\" //   "
                 L"LEVEL=TRACE_LEVEL_ERROR FLAGS=POWER",
                 L"{", L"state, ItemEnum(STATE) -- 10", L"access, ItemFlagsEnum(ACCESS) -- 11",
                 L"}");
    sink = access;
}
