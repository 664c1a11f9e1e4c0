// Leaks the buffer of a stream, which an operator of the standard library allocates.
#include <sstream>

int main()
{
    alignas(std::ostringstream) static char room[sizeof(std::ostringstream)];
    *new (room) std::ostringstream << "more text than fits in a string itself";
    new (room) std::ostringstream;
}
