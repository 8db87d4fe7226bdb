cmake_minimum_required(VERSION 3.16)
project(departments C CXX)
find_package(Sinter 0.1 REQUIRED)

add_executable(shared departments.cpp)
target_compile_features(shared PRIVATE cxx_std_17)
target_link_libraries(shared PRIVATE Sinter::sinter)

add_executable(static departments.c)
target_link_libraries(static PRIVATE Sinter::static)
