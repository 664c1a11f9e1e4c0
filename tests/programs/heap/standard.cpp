// Leaks, or frees twice, from deep inside the standard library.
#include <memory>
#include <vector>

static void leak_a_shared_object()
{
    alignas(std::shared_ptr<long>) static char room[sizeof(std::shared_ptr<long>)];
    new (room) std::shared_ptr<long>(std::make_shared<long>(7)); // the planted line
    new (room) std::shared_ptr<long>();
}

static void own_twice()
{
    auto *number = new long(7);
    std::unique_ptr<long> first(number), second(number);
    first.reset();
    second.reset(); // freed again
}

int main(int count, char **)
{
    if (count > 1)
        own_twice();
    else
        leak_a_shared_object();
}
