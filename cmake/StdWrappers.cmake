# Windows code annotates parameters with the macros __in and __out, which libstdc++ uses as names.
# So each of its headers that can reach such a name gets a wrapper beside windows.h.

set(std_headers
  algorithm any array atomic barrier bit bitset ccomplex charconv chrono climits cmath codecvt
  compare complex concepts condition_variable coroutine ctgmath deque exception execution expected
  filesystem flat_map flat_set format forward_list fstream functional future generator
  inplace_vector iomanip ios iosfwd iostream istream iterator latch list locale map mdspan memory
  memory_resource mutex numeric optional ostream print queue random ranges regex scoped_allocator
  semaphore set shared_mutex span spanstream sstream stack stacktrace stdexcept stop_token
  streambuf string string_view strstream syncstream system_error text_encoding thread tuple
  typeindex unordered_map unordered_set utility valarray variant vector
  ext/algorithm ext/functional ext/hash_map ext/hash_set ext/memory ext/numeric
  ext/pb_ds/assoc_container.hpp ext/pb_ds/priority_queue.hpp ext/random ext/rope ext/slist
  ext/vstring.h parallel/algorithm parallel/numeric tr1/functional tr1/memory tr1/regex tr1/tuple
  tr1/unordered_map tr1/unordered_set tr1/utility tr1/array ext/rb_tree
  experimental/algorithm experimental/internet experimental/net experimental/simd)

set(std_wrappers ${PROJECT_BINARY_DIR}/std-wrappers)
foreach(header ${std_headers})
  configure_file(${package_sources}/std_wrapper.in ${std_wrappers}/${header} @ONLY)
endforeach()
target_include_directories(pikes_etw INTERFACE $<BUILD_INTERFACE:${std_wrappers}>)
install(DIRECTORY ${std_wrappers}/ DESTINATION include/pikes/win)
