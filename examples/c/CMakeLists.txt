cmake_minimum_required(VERSION 3.18)
project(thalweg_example LANGUAGES C)

find_package(thalweg 0.1 REQUIRED)
add_executable(fit fit.c)
target_link_libraries(fit PRIVATE thalweg::thalweg)
