cmake_minimum_required(VERSION 3.18)
project(user CXX)
find_package(MPI REQUIRED)

add_executable(user user.cpp)
target_link_libraries(user ${SITE} MPI::MPI_CXX)
