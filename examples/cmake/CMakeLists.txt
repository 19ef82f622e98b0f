#   cmake -S examples/cmake -B out -DCMAKE_BUILD_TYPE=Release
#   cmake --build out --target queries-train
#   cmake --build out
cmake_minimum_required(VERSION 3.20)
project(queries C)

add_executable(queries ../queries.c)

find_package(csprof REQUIRED)
csprof_optimize(queries COMMAND queries 3000)
