cmake_minimum_required(VERSION 3.20)
project(names C)
enable_testing()

add_executable(test_names test_names.c names.c)
add_test(NAME nobody COMMAND test_names)
add_test(NAME one COMMAND test_names Ada)
add_test(NAME two COMMAND test_names Ada Grace)
