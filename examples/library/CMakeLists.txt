cmake_minimum_required(VERSION 3.20)
project(hottest C)

find_package(csprof 0.1 REQUIRED)

add_executable(hottest hottest.c)
target_link_libraries(hottest PRIVATE csprof::shared)

add_executable(hottest-static hottest.c)
target_link_libraries(hottest-static PRIVATE csprof::static)
